-- Keeps a rule from opening more than it names, by a link, a wildcard or a folder of sockets.

local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local links = require("pcsh.links")
local lures = require("pcsh.policy.lures")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@param reach pcsh.Reach
---@param named string
---@param real string
---@return boolean
function M.is_led_astray(reach, named, real)
  reach.stores = reach.stores or require("pcsh.policy.stores").all()
  return lures.leads_astray(named, real, reach.stores)
end

---Where a path that doesn't exist would be made.
---@param reach pcsh.Reach
---@param target string
---@param origin pcsh.Origin
---@return string? real nothing if a link on its way may not be followed
function M.place_to_make(reach, target, origin)
  local followed = links.follow(target)
  if followed == target then
    return target
  end
  local folder = path.split(target)
  while not host.file_kind(folder) do
    folder = path.split(folder)
  end
  local real = not origin.literal and links.resolve(folder, reach.untrusted)
  local is_safe = real
    and path.join(real, path.relative(target, folder)) == followed
    and not M.is_led_astray(reach, folder, real)
    and not M.is_led_astray(reach, target, followed)
  return is_safe and followed or nil
end

---A wildcard passes over pcsh's own files, and over the secrets that it doesn't name.
---@param reach pcsh.Reach
---@param glob string
---@param match string
---@return boolean
function M.is_passed_over(reach, glob, match)
  local real = host.real_path(match) or match
  local home = places.real_home()
  if defaults.never_shared[real] or path.within(home, real) then
    -- A link that leads there must not refuse every run.
    return defaults.never_shared[real] and real ~= match or false
  end
  for hidden, reason in pairs(reach.hidden) do
    local is_secret = reason.origin.rank == 0 and not path.within(home, hidden)
    local name = reason.rule:gsub("^~", "") .. "/"
    if is_secret and path.within(real, hidden) and not (glob .. "/"):find(name, 1, true) then
      return true
    end
  end
  return path.within_any(real, reach.state) ~= nil or M.is_led_astray(reach, glob, real)
end

---A rule for a credential store's sockets must not show its keys, nor one for home's all of home.
---@param reach pcsh.Reach
---@param target string
---@return string[] targets
function M.for_sockets(reach, target)
  local real, sockets = host.real_path(target) or target, {}
  local kind = host.file_kind(real)
  if kind ~= "folder" then
    return { kind ~= "file" and target or nil }
  elseif real ~= places.real_home() and not M.is_led_astray(reach, "/", real) then
    return { target }
  end
  for _, name in ipairs(require("pcsh.files").list(real)) do
    sockets[#sockets + 1] = host.file_kind(real .. "/" .. name) == "other" and target .. "/" .. name
      or nil
  end
  return sockets
end

return M
