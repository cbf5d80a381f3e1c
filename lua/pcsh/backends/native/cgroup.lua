-- Holds a sandbox to its size, in a cgroup of its own.

local uv = require("luv")
local files = require("pcsh.files")
local host = require("pcsh.host")
local hierarchy = require("pcsh.backends.native.cgroup_hierarchy")
local path = require("pcsh.path")

local M = {}

local PERIOD_US = 100000
local NEW_FOLDER = tonumber("755", 8)
local INSIDE, V1_EVENTS = "/sys/fs/cgroup", "memory.oom_control"

---@class pcsh.Cgroup
---@field folders string[] those that pcsh made, and must remove
---@field events? string the file that counts kills for lack of memory
---@field processes? string the folder in which each run gets its limit on processes
---@field how string
---@field problem? string what is not enforced, and the fix

---Removes a cgroup with those of its runs. The kernel keeps any that holds a process.
---@param folder string
local function remove(folder)
  for _, name in ipairs(files.list(folder)) do
    if name:find("^run%-") then
      uv.fs_rmdir(folder .. "/" .. name)
    end
  end
  uv.fs_rmdir(folder)
end

---Its name holds the number of its sandbox's first process.
---@param folder string
local function remove_if_left(folder)
  local owner = folder:match("/pcsh%-(%d+)$")
  -- A zombie has no mounts either.
  if owner and select(3, uv.fs_readlink("/proc/" .. owner .. "/ns/mnt")) == "ENOENT" then
    remove(folder)
  end
end

---Makes a cgroup for `pid`, and removes any that a killed pcsh left beside it.
---@param cgroup pcsh.Cgroup
---@param parent string
---@param pid integer
---@return string?
local function make(cgroup, parent, pid)
  for _, name in ipairs(files.list(parent)) do
    remove_if_left(parent .. "/" .. name)
  end
  local folder = parent .. "/pcsh-" .. pid
  local made, _, errno = uv.fs_mkdir(folder, NEW_FOLDER)
  if made or errno == "EEXIST" then
    cgroup.folders[#cgroup.folders + 1] = folder
    return folder
  end
end

---@param folder string
---@param name string
---@param value string|integer
local function set(folder, name, value)
  return host.write_control(folder .. "/" .. name, tostring(value))
end

---@param cgroup pcsh.Cgroup
---@param own pcsh.OwnCgroups
---@param pid integer
---@param limits pcsh.Limits
---@return boolean? memory
---@return boolean? cpus
local function confine_v1(cgroup, own, pid, limits)
  local memory, cpus
  local folder = limits.memory and make(cgroup, own.memory, pid)
  if folder and set(folder, "memory.limit_in_bytes", limits.memory) then
    if not set(folder, "memory.memsw.limit_in_bytes", limits.memory) then
      set(folder, "memory.swappiness", 0)
    end
    memory, cgroup.events = set(folder, "cgroup.procs", pid), folder .. "/" .. V1_EVENTS
  end
  folder = limits.cpus and own.cpu and make(cgroup, own.cpu, pid)
  if folder then
    -- EINVAL: a parent's quota is tighter already.
    local ok, _, errno = set(folder, "cpu.cfs_quota_us", limits.cpus * PERIOD_US)
    cpus = (ok or errno == "EINVAL") and set(folder, "cgroup.procs", pid)
  end
  cgroup.processes = own.pids and make(cgroup, own.pids, pid)
  return memory, cpus
end

---@param cgroup pcsh.Cgroup
---@param own pcsh.OwnCgroups
---@param pid integer
---@param limits pcsh.Limits
---@return boolean? memory
---@return boolean? cpus
local function confine_v2(cgroup, own, pid, limits)
  local folder
  if host.file_kind("/run/systemd/system") then
    cgroup.how = "cgroup v2, in a systemd scope"
    folder = require("pcsh.backends.native.systemd_scope").start(pid, limits)
  else
    local parent = hierarchy.with_controllers(own)
    folder = parent and make(cgroup, parent, pid)
    if folder and limits.memory then
      set(folder, "memory.max", limits.memory)
      set(folder, "memory.swap.max", 0)
    end
    if folder and limits.cpus then
      set(folder, "cpu.max", limits.cpus * PERIOD_US .. " " .. PERIOD_US)
    end
    folder = folder and set(folder, "cgroup.procs", pid) and folder
  end
  if not folder then
    return nil, nil
  end
  cgroup.events = folder .. "/memory.events"
  cgroup.processes = set(folder, "cgroup.subtree_control", "+pids") and folder or nil
  local function is_limited(name)
    return (files.read(folder .. "/" .. name) or ""):find("^%d") ~= nil
  end
  return is_limited("memory.max"), is_limited("cpu.max")
end

---@param pid integer a sandbox's first process, before it has forked
---@param limits pcsh.Limits
---@return pcsh.Cgroup
---@return string? problem what is not enforced, and the fix
function M.confine(pid, limits)
  local own = hierarchy.find("self")
  local cgroup = { folders = {}, how = own.memory and "cgroup v1" or "cgroup v2" }
  local memory, cpus = (own.memory and confine_v1 or confine_v2)(cgroup, own, pid, limits)
  local missing = {}
  missing[#missing + 1] = limits.memory and not memory and "memory" or nil
  missing[#missing + 1] = limits.cpus and not cpus and "CPUs" or nil
  missing[#missing + 1] = not cgroup.processes and "processes" or nil
  if #missing == 0 then
    return cgroup
  end
  local fix = own.memory and "with cgroup v1 run pcsh as root, or boot with cgroup v2"
    or (memory and "delegate the controllers (`Delegate=cpu memory pids` for user@.service)")
    or "run pcsh in a systemd login session, with the package dbus-user-session"
  local problem = "the size is not enforced (%s): there is no cgroup that this user may limit; %s"
  cgroup.problem = problem:format(table.concat(missing, ", "), fix)
  return cgroup, cgroup.problem
end

---Shows the sandbox its own cgroup, from which Node and Java learn how large a heap may be.
---@param cgroup pcsh.Cgroup
---@return pcsh.Step[]
function M.mounts(cgroup)
  if not cgroup.events then
    return {}
  end
  local folder, name = path.split(cgroup.events)
  if name == V1_EVENTS then
    return {
      { "?filesystem", "tmpfs", INSIDE, "mode=555", "nr_inodes=2" },
      { "?bind", folder, INSIDE .. "/memory", "ro", "noexec" },
    }
  end
  return { { "?bind", folder, INSIDE, "ro", "noexec" } }
end

---@param cgroup? pcsh.Cgroup
---@return integer
function M.memory_kills(cgroup)
  local events = cgroup and cgroup.events and files.read(cgroup.events) or ""
  return math.tointeger(tonumber(events:match("oom_kill (%d+)"))) or 0
end

---@param cgroup pcsh.Cgroup one whose processes have all ended
function M.release(cgroup)
  for _, folder in ipairs(cgroup.folders) do
    remove(folder)
  end
end

---@param cgroup pcsh.Cgroup from an old record, so that another sandbox may have its name by now
function M.release_if_left(cgroup)
  for _, folder in ipairs(cgroup.folders) do
    remove_if_left(folder)
  end
end

return M
