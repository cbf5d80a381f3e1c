-- The mounts that a sandbox has whatever runs in it. A machine's keeper holds them for all runs.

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

---The sticky bit tells the broker that a folder, or an empty file, stands in for something hidden.
local PLACEHOLDER_MODE = "1755"

---In a machine's folder.
M.KEEPER_SOCKET = "keeper.sock"

local DEVICES = { "null", "zero", "full", "random", "urandom", "tty" }
local DEVICE_LINKS = {
  fd = "/proc/self/fd",
  stdin = "/proc/self/fd/0",
  stdout = "/proc/self/fd/1",
  stderr = "/proc/self/fd/2",
  ptmx = "pts/ptmx",
}
---Root's commands could change the host through these, even with no capabilities.
local PROC_CONTROLS = { "sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "asound" }
local PROC_SECRETS = { "kcore", "keys", "timer_list", "kpagecount", "kpageflags", "vmallocinfo" }

---@class pcsh.Site
---@field name string the sandbox's host name
---@field own string the folder of the sandbox's own files
---@field image? pcsh.Image absent on `host`
---@field upper? string the folder of an image's changes
---@field scratch? pcsh.Scratch holds an ephemeral run's changes to its image
---@field scratch_step? pcsh.Step has that removed even if pcsh is killed
---@field lasting boolean whether it is a machine
---@field laid? table<string, true> the layers that an ephemeral run has so far

---@param steps pcsh.Step[]
local function add_devices(steps)
  steps[#steps + 1] = { "mkdir", "755", "dev" }
  steps[#steps + 1] = { "mkdir", "1777", "shm" }
  for name, target in pairs(DEVICE_LINKS) do
    steps[#steps + 1] = { "symlink", target, "dev/" .. name }
  end
  steps[#steps + 1] = { "bind", M.STAGE .. "/dev", "/dev" }
  for _, name in ipairs(DEVICES) do
    -- Read-only, so that root can't change the host's modes. Writing to a device still works.
    steps[#steps + 1] = { "bind", "/dev/" .. name, "/dev/" .. name, "dev", "ro" }
  end
  steps[#steps + 1] = { "bind", M.STAGE .. "/shm", "/dev/shm" }
  steps[#steps + 1] = { "filesystem", "devpts", "/dev/pts", "dev", "ptmxmode=0666", "mode=0620" }
end

---@param steps pcsh.Step[]
local function add_proc(steps)
  steps[#steps + 1] = { "filesystem", "proc", "/proc", "noexec" }
  if host.uid == 0 then
    for _, name in ipairs(PROC_CONTROLS) do
      steps[#steps + 1] = { "pin", name, "ro" }
    end
    for _, name in ipairs(PROC_SECRETS) do
      steps[#steps + 1] = { "hide", name, M.EMPTY_FOLDER, M.EMPTY_FILE }
    end
  end
end

---@param steps pcsh.Step[]
---@param site pcsh.Site
local function add_host_root(steps, site)
  steps[#steps + 1] = { "root", M.ROOT, "mount" }
  steps[#steps + 1] = { "?mkdir", "700", site.own .. "/home" }
  steps[#steps + 1] = { "?mkdir", "1777", site.own .. "/tmp" }
  steps[#steps + 1] = { "bind", site.own .. "/tmp", "/tmp" }
  steps[#steps + 1] = { "link", "/tmp", "/var", "tmp" }
  steps[#steps + 1] = { "link", "/tmp", "/var", "lock" }
end

---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param layers string[]
local function add_image_root(steps, site, layers)
  local upper, work = site.upper .. "/upper", site.upper .. "/work"
  steps[#steps + 1] = { "?mkdir", "755", upper, work }
  local options = site.lasting and "userxattr" or "userxattr,volatile"
  steps[#steps + 1] = { "overlay", options, M.ROOT, upper, work, table.unpack(layers) }
  steps[#steps + 1] = { "root", M.ROOT }
  steps[#steps + 1] = { "folder", "/tmp", "1777" }
  steps[#steps + 1] = site.image.workdir and { "?folder", site.image.workdir, "755" }
end

---What every ephemeral run's site has.
---@return pcsh.Site
function M.ephemeral_site()
  return { name = "sandbox", own = M.STAGE, lasting = false, laid = {} }
end

---@param site pcsh.Site
---@return pcsh.Step[]
function M.stage(site)
  local hosts = "127.0.0.1 localhost\n127.0.1.1 %s\n::1 localhost ip6-localhost ip6-loopback\n"
  return {
    { "hostname", site.name },
    { "stage", M.STAGE },
    { "mkdir", "755", "root", "graft", "sockets" },
    { "mkdir", PLACEHOLDER_MODE, "empty" },
    { "write", M.EMPTY_FILE, "1000", "" },
    { "write", M.HOSTS, "644", hosts:format(site.name) },
  }
end

---@param site pcsh.Site
---@return pcsh.Step[]
function M.root(site)
  local steps = {}
  if site.image then
    add_image_root(steps, site, site.image.layers)
  else
    add_host_root(steps, site)
  end
  add_devices(steps)
  add_proc(steps)
  steps[#steps + 1] = { "resolver", M.RESOLV_CONF }
  steps[#steps + 1] = { "?filesystem", "sysfs", "/sys", "ro", "noexec" }
  return steps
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
