-- Where a sandbox's parts lie on its stage, and its own layers over the host's folders.

local uv = require("pcsh.late_uv")
local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local places = require("pcsh.places")

local M = {}

---A tmpfs on which the root is put together. Its place is one that every host has, and that no
---sandbox takes from the host.
M.STAGE = "/dev/pts"
M.ROOT = M.STAGE .. "/root"
M.EMPTY_FOLDER, M.EMPTY_FILE = M.STAGE .. "/empty", M.STAGE .. "/nothing"
M.HOSTS, M.RESOLV_CONF = M.STAGE .. "/hosts", M.STAGE .. "/resolv.conf"
---Where a grant is put together, and where the broker notes the sandbox's sockets.
M.GRAFT, M.SOCKETS = M.STAGE .. "/graft", M.STAGE .. "/sockets"

---In a machine's folder.
M.KEEPER_SOCKET = "keeper.sock"

---@class pcsh.Site
---@field name string the sandbox's host name
---@field own string the folder of the sandbox's own files
---@field image? pcsh.Image absent on `host`
---@field upper? string the folder of an image's changes
---@field scratch? pcsh.Scratch holds an ephemeral run's changes to its image
---@field scratch_step? pcsh.Step has that removed even if pcsh is killed
---@field lasting boolean whether it is a machine
---@field laid? table<string, true> the layers that an ephemeral run has so far

---What every ephemeral run's site has.
---@return pcsh.Site
function M.ephemeral_site()
  return { name = "sandbox", own = M.STAGE, lasting = false, laid = {} }
end

---@param own string the folder of the sandbox's own files
---@param name string such as ".config"
---@return string folder where the sandbox's version of it is mounted
function M.layer(own, name)
  return own .. "/own" .. name
end

---A machine's layers are laid only when it starts, and only over folders that exist.
function M.prepare_home()
  require("pcsh.files").make_folder(places.home() .. "/.config")
end

---Lays the sandbox's own folder over the host's. Where the file system can't do that, the sandbox
---has its own folder alone.
---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param name string
function M.add_layer(steps, site, name)
  local upper, work = M.layer(site.own, name), site.own .. "/work" .. name
  local lower = select(2, places.home()) .. "/" .. name
  lower = host.file_kind(lower) == "folder" and lower or uv.fs_realpath(lower)
  steps[#steps + 1] = { "?mkdir", "700", upper, work }
  steps[#steps + 1] = lower and { "?overlay", "userxattr", upper, upper, work, lower }
end

---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param name string
function M.need_layer(steps, site, name)
  if site.laid and not site.laid[name] then
    site.laid[name] = true
    M.add_layer(steps, site, name)
  end
end

---Those that the rules name outright, for the worker to lay while Lua works out the rest.
---@param site pcsh.Site
---@param policy { allow_read: string[] }
---@return pcsh.Step[]
function M.likely_layers(site, policy)
  local steps = {}
  for _, name in ipairs(defaults.layered) do
    for _, rule in ipairs(policy.allow_read) do
      if rule == "~/" .. name and host.file_kind(places.home() .. "/" .. name) then
        M.need_layer(steps, site, name)
      end
    end
  end
  return steps
end

---What a run in a machine does first, while Lua plans the rest.
---@param own string the machine's folder
---@return pcsh.Step[]
function M.join(own)
  local steps = { { "unshare", "mount" }, { "root", M.ROOT } }
  for _, name in ipairs(defaults.layered) do
    steps[#steps + 1] = { "?refresh", M.layer(own, name) }
  end
  return steps
end

return M
