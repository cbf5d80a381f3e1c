-- IP addresses and ranges.

local M = {}

---Sixteen bytes. An IPv4 address is in its mapped form, so that it has only one spelling.
---@alias pcsh.Address string

---@class pcsh.Range
---@field address pcsh.Address
---@field bits integer how many of the 128 count

local MAPPED = ("\0"):rep(10) .. "\255\255"

M.LOOPBACK_V4, M.LOOPBACK_V6 = MAPPED .. "\127\0\0\1", ("\0"):rep(15) .. "\1"

---Only the plain form: programs disagree about 010.1.1.1 and 127.1.
---@param text string
---@return string? bytes
local function parse_v4(text)
  local parts = { text:match("^(%d%d?%d?)%.(%d%d?%d?)%.(%d%d?%d?)%.(%d%d?%d?)$") }
  for _, part in ipairs(parts) do
    if tonumber(part) > 255 or part:find("^0.") then
      return nil
    end
  end
  return parts[1] and string.pack("BBBB", table.unpack(parts))
end

---@param text string groups with single colons between them, or nothing
---@param is_last boolean whether it may end in an IPv4 address
---@return string? bytes
local function parse_groups(text, is_last)
  local bytes = ""
  for group, after in (text == "" and "" or text .. ":"):gmatch("([^:]*):()") do
    local more = group:find("^%x%x?%x?%x?$") and string.pack(">I2", tonumber(group, 16))
      or is_last and after > #text + 1 and parse_v4(group)
    if not more then
      return nil
    end
    bytes = bytes .. more
  end
  return bytes
end

---@param text string
---@return pcsh.Address?
function M.parse(text)
  if not text:find(":", 1, true) then
    local bytes = parse_v4(text)
    return bytes and MAPPED .. bytes
  end
  local before, after = text:match("^(.-)::(.*)$")
  local head = #text <= 45 and parse_groups(before or text, not before)
  local tail = head and parse_groups(after or "", true)
  if not head or not tail or (before and #head + #tail > 14) or (not before and #head ~= 16) then
    return nil
  end
  return head .. ("\0"):rep(16 - #head - #tail) .. tail
end

---@param address pcsh.Address
---@return boolean
function M.is_v4(address)
  return address:sub(1, 12) == MAPPED
end

---@param address pcsh.Address
---@return string
function M.text(address)
  if M.is_v4(address) then
    return ("%d.%d.%d.%d"):format(address:byte(13, 16))
  end
  local text = (":%x"):rep(8):format(string.unpack(">" .. ("I2"):rep(8), address)) .. ":"
  for zeros = 8, 2, -1 do
    local first, last = text:find((":0"):rep(zeros) .. ":", 1, true)
    if first then
      return text:sub(2, first - 1) .. "::" .. text:sub(last + 1, -2)
    end
  end
  return text:sub(2, -2)
end

---@param text string an address, with or without /BITS
---@return pcsh.Range?
function M.range(text)
  local start, digits = text:match("^(.*)/(%d%d?%d?)$")
  local address = M.parse(start or text)
  local bits = not start and 128 or tonumber(digits) + (start:find(":", 1, true) and 0 or 96)
  local fits = address and bits <= 128 and (bits >= 96 or not M.is_v4(address))
  return fits and { address = address, bits = bits } or nil
end

---An IPv6 range, even ::/0, holds no IPv4 address.
---@param range pcsh.Range
---@param address pcsh.Address
---@return boolean
function M.holds(range, address)
  local whole, spare = range.bits // 8, 8 - range.bits % 8
  return address:sub(1, whole) == range.address:sub(1, whole)
    and (spare == 8 or (address:byte(whole + 1) ~ range.address:byte(whole + 1)) >> spare == 0)
    and (range.bits >= 96 or not M.is_v4(address))
end

---@alias pcsh.AddressKind "loopback"|"link-local"|"metadata"|"multicast"|"private"|"public"

---The first that holds an address says what it is.
---@type [pcsh.AddressKind, string][]
-- stylua: ignore
local KINDS = {
  { "loopback", "127.0.0.0/8 0.0.0.0/8 ::/127" },
  { "link-local", "169.254.0.0/16 fe80::/10" },
  -- Where clouds that don't use a link-local address hand out a server's credentials.
  { "metadata", "100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::/32 fd20:ce::254" },
  { "metadata", "fd00:c1::a9fe:a9fe fd00:a9fe:a9fe::1 fd00:42::42" },
  { "multicast", "224.0.0.0/4 255.255.255.255 ff00::/8" },
  { "private", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15" },
  { "private", "240.0.0.0/4 fc00::/7 fec0::/10 ::/96 64:ff9b:1::/48 ::ffff:0:0:0/96" },
}
---@type { kind: pcsh.AddressKind, range: pcsh.Range }[]?
local kinds

---@param address pcsh.Address
---@return boolean
function M.is_loopback(address)
  return address == M.LOOPBACK_V6 or M.is_v4(address) and address:byte(13) == 127
end

---Linux connects 0.0.0.0 and :: to loopback.
---@param address pcsh.Address
---@return pcsh.Address
function M.as_dialled(address)
  if address:find("^\0*$", M.is_v4(address) and 13 or 1) then
    return M.is_v4(address) and M.LOOPBACK_V4 or M.LOOPBACK_V6
  end
  return address
end

local NAT64 = "\0\100\255\155" .. ("\0"):rep(8)

---The IPv4 address that a NAT64 gateway would pass it on to, or else the address itself.
---@param address pcsh.Address
---@return pcsh.Address
function M.untranslated(address)
  return address:sub(1, 12) == NAT64 and MAPPED .. address:sub(13) or address
end

---@param address pcsh.Address
---@return pcsh.AddressKind
function M.kind(address)
  if not kinds then
    kinds = {}
    for _, row in ipairs(KINDS) do
      for text in row[2]:gmatch("%S+") do
        kinds[#kinds + 1] = { kind = row[1], range = assert(M.range(text)) }
      end
    end
  end
  address = M.untranslated(address)
  for _, entry in ipairs(kinds) do
    if M.holds(entry.range, address) then
      return entry.kind
    end
  end
  return "public"
end

return M
