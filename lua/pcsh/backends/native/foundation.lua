-- The mounts that a sandbox has whatever runs in it. A machine's keeper holds them for all runs.

local defaults = require("pcsh.policy.defaults")
local home_layers = require("pcsh.backends.native.home_layers")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")

local M = {}

---As a step's top, it has an image's link or file make way. A command could repoint a link, and the
---broker opens what it finds in /proc.
local REAL_FOLDER = "/"

---Files in /dev outlast their run, and a machine that they fill has no room to delete them in. So
---with a limit, /dev/shm gets all but this much of it, and the stage, which holds /dev, a part.
local KEPT_FROM_SHM, STAGE_SIZE = 128 << 20, 32 << 20

---@param site pcsh.Site
---@param limits? pcsh.Limits
---@return integer?
local function machines_memory(site, limits)
  return site.lasting and limits and limits.memory or nil
end

---@param steps pcsh.Step[]
---@param memory? integer a machine's limit
local function add_devices(steps, memory)
  steps[#steps + 1] = { "bind", layout.STAGE .. "/dev", "/dev", REAL_FOLDER }
  for _, name in ipairs(defaults.devices) do
    -- Read-only, so that root can't change the host's modes. Writing to a device still works.
    steps[#steps + 1] = { "bind", "/dev/" .. name, "/dev/" .. name, "dev", "ro" }
  end
  local size = memory and "size=" .. memory - KEPT_FROM_SHM
  steps[#steps + 1] = size and { "filesystem", "tmpfs", "/dev/shm", "mode=1777", size }
    or { "bind", layout.STAGE .. "/shm", "/dev/shm" }
  steps[#steps + 1] = { "filesystem", "devpts", "/dev/pts", "dev", "ptmxmode=0666", "mode=0620" }
end

---@param steps pcsh.Step[]
local function add_kernel_folders(steps)
  local covers = host.uid == 0 and require("pcsh.backends.native.kernel_covers")
  steps[#steps + 1] = { "filesystem", "proc", "/proc", "noexec", REAL_FOLDER }
  if covers then
    covers.add_for_proc(steps)
  end
  steps[#steps + 1] = { "?filesystem", "sysfs", "/sys", "ro", "noexec", REAL_FOLDER }
  if covers then
    covers.add_for_sys(steps)
  end
end

---@param steps pcsh.Step[]
---@param site pcsh.Site
local function add_host_root(steps, site)
  steps[#steps + 1] = { "root", layout.ROOT, "mount" }
  steps[#steps + 1] = { "?mkdir", "700", site.own .. "/home" }
  steps[#steps + 1] = { "?mkdir", "1777", site.own .. "/tmp" }
  steps[#steps + 1] = { "bind", site.own .. "/tmp", "/tmp" }
  steps[#steps + 1] = { "link", "/tmp", "/var", "lock" }
  -- A link would put what is shared in the one at the other's path.
  steps[#steps + 1] = { "bind", site.own .. "/tmp", "/var/tmp" }
end

---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param layers string[]
local function add_image_root(steps, site, layers)
  local upper, work = site.upper .. "/upper", site.upper .. "/work"
  steps[#steps + 1] = { "?mkdir", "755", upper, work }
  local options = site.lasting and "userxattr" or "userxattr,volatile"
  steps[#steps + 1] = { "overlay", options, layout.ROOT, upper, work, table.unpack(layers) }
  steps[#steps + 1] = { "root", layout.ROOT }
  steps[#steps + 1] = { "folder", "/tmp", "1777" }
  -- This replaces a link that leads nowhere, as a machine's own into the project does by now.
  local is_new = not site.lasting or not host.file_kind(upper)
  steps[#steps + 1] = is_new and site.image.workdir and { "?folder", site.image.workdir, "755" }
    or nil
  for _, volume in ipairs(is_new and site.image.volumes or {}) do
    steps[#steps + 1] = { "?folder", volume, "755" }
  end
  -- An ephemeral run has it among the image's mount points.
  steps[#steps + 1] = site.lasting and is_new and { "?link", "../proc/self/mounts", "/etc", "mtab" }
    or nil
end

---What needs no image, and so can be made before the request has been read.
---@param site pcsh.Site
---@param limits? pcsh.Limits
---@return pcsh.Step[]
function M.stage(site, limits)
  local hosts = "127.0.0.1 localhost\n127.0.1.1 %s\n::1 localhost ip6-localhost ip6-loopback\n"
  local steps = {
    { "hostname", site.name },
    { "stage", layout.STAGE, machines_memory(site, limits) and STAGE_SIZE },
    { "mkdir", "755", "root", "graft", "sockets", "dev" },
    { "mkdir", "1777", "shm" },
    { "mkdir", layout.PLACEHOLDER_MODE, "empty" },
    { "write", layout.EMPTY_FILE, "1000", "" },
    { "write", layout.HOSTS, "644", hosts:format(site.name) },
    { "resolver", layout.RESOLV_CONF },
    home_layers.folders(site.own),
  }
  for name, target in pairs(defaults.device_links) do
    steps[#steps + 1] = { "symlink", target, "dev/" .. name }
  end
  return steps
end

---@param site pcsh.Site
---@param limits? pcsh.Limits
---@return pcsh.Step[]
function M.root(site, limits)
  local steps = {}
  if site.image then
    add_image_root(steps, site, site.image.layers)
  else
    add_host_root(steps, site)
  end
  add_devices(steps, machines_memory(site, limits))
  add_kernel_folders(steps)
  return steps
end

return M
