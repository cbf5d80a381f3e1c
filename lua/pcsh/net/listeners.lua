-- Whether anything listens on a port of the host's loopback, found without connecting to it.

local addresses = require("pcsh.net.addresses")

local M = {}

local LISTENING = "0A"
local ANY_V6 = ("\0"):rep(16)
local ANY_V4 = assert(addresses.parse("0.0.0.0"))

---@param hex string words of 32 bits, each in the processor's order
---@return pcsh.Address
local function address_of(hex)
  local bytes = hex:gsub("%x%x%x%x%x%x%x%x", function(word)
    return string.pack("=I4", tonumber(word, 16))
  end)
  return #bytes == 4 and ANY_V4:sub(1, 12) .. bytes or bytes
end

---@param name string
---@param address pcsh.Address
---@param port integer
local function lists(name, address, port)
  local file <close> = io.open("/proc/net/" .. name)
  local wanted = ("%04X"):format(port)
  -- The listeners come first.
  for line in file and file:lines() or function() end do
    local hex, its_port, state = line:match("^%s*%d+: (%x+):(%x+) %S+ (%x+)")
    local bound = state == LISTENING and its_port == wanted and address_of(hex)
    if bound == address or bound == ANY_V6 or bound == ANY_V4 and addresses.is_v4(address) then
      return true
    elseif state and state ~= LISTENING then
      return false
    end
  end
  return false
end

---What a run and its machine publish, in a form that JSON keeps.
---@class pcsh.Published
---@field ports table<string, true> those of the run's that have the same number inside
---@field folder? string the machine's

---The host's listener is then pcsh's own, and leads back to where nothing listens yet.
---@param target pcsh.NetTarget
---@param published pcsh.Published
local function is_published(target, published)
  local port = assert(target.port)
  return require("pcsh.net.rules").describe(target) == "localhost:" .. port
    and (
      published.ports[tostring(port)]
      or published.folder ~= nil and require("pcsh.net.publish").is_up(published.folder, port)
    )
end

---Such a connection is simply refused, as it would be on the host, and is nothing to ask about:
---most often a program is waiting for its own server to come up.
---@param target pcsh.NetTarget
---@param published pcsh.Published
---@return boolean
function M.is_vacant(target, published)
  if is_published(target, published) then
    return true
  end
  local address, port = target.address, assert(target.port)
  return address ~= nil
    and addresses.kind(address) == "loopback"
    and not (addresses.is_v4(address) and lists("tcp", address, port))
    and not lists("tcp6", address, port)
end

return M
