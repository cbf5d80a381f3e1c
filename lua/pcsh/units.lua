-- Sizes and durations, as people type them.

local M = {}

local SIZE_UNITS = { [""] = 1, k = 1 << 10, m = 1 << 20, g = 1 << 30, t = 1 << 40 }
local MILLISECONDS = { ms = 1, [""] = 1000, s = 1000, m = 60 * 1000, h = 60 * 60 * 1000 }
local LARGEST, FLOAT_ERROR = 1 << 50, 1e-6

---@param amount? number
---@param unit? integer
---@return integer?
local function scale(amount, unit)
  local scaled = amount and unit and (amount + 0.0) * unit
  if not (scaled and scaled >= 0 and scaled <= LARGEST) then
    return nil
  end
  -- Up, since 0 means no limit. But 1.1 * 1000 is a hair over 1100 only by a float's error.
  return math.ceil(scaled >= 1 and scaled - FLOAT_ERROR or scaled)
end

---@param size string|number such as "512M" or "1.5GiB"; with no unit, bytes
---@return integer? bytes
function M.parse_size(size)
  if type(size) == "number" then
    return scale(size, 1)
  end
  local amount, unit, suffix = size:lower():match("^%s*([%d.]+) ?([kmgt]?)(%a*)%s*$")
  if suffix == "" or suffix == "b" or (unit ~= "" and (suffix == "ib" or suffix == "i")) then
    return scale(tonumber(amount), SIZE_UNITS[unit])
  end
end

---@param duration string|number such as "500ms" or "5m"; with no unit, seconds
---@return integer? milliseconds
function M.parse_duration(duration)
  if type(duration) == "number" then
    return scale(duration, 1000)
  end
  local amount, unit = duration:lower():match("^%s*([%d.]+) ?(%a*)%s*$")
  return amount and scale(tonumber(amount), MILLISECONDS[unit])
end

---Rounds down, so that a size just short of a floor never reads as the floor.
---@param bytes integer
---@return string
function M.format_size(bytes)
  for _, unit in ipairs({ "t", "g", "m", "k" }) do
    if bytes >= SIZE_UNITS[unit] then
      local tenths = bytes * 10 // SIZE_UNITS[unit]
      return (("%.1f"):format(tenths / 10):gsub("%.0$", "")) .. unit:upper()
    end
  end
  return bytes .. " bytes"
end

---@param milliseconds integer
---@return string
function M.format_duration(milliseconds)
  return milliseconds % 1000 == 0 and (milliseconds // 1000 .. "s") or (milliseconds .. "ms")
end

return M
