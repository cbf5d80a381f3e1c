-- A login, as HTTP's Basic scheme and Docker's config spell it.

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---@param bytes string
---@return string
return function(bytes)
  return (
    bytes:gsub("..?.?", function(group)
      local bits, text = string.unpack(">I3", group .. "\0\0"), ""
      for index = 0, #group do
        local digit = (bits >> 18 - 6 * index & 63) + 1
        text = text .. DIGITS:sub(digit, digit)
      end
      return text .. ("="):rep(3 - #group)
    end)
  )
end
