-- Finds the folders of a process's cgroups.

local files = require("pcsh.files")
local host = require("pcsh.host")
local mount_table = require("pcsh.mount_table")
local path = require("pcsh.path")

local M = {}

---@class pcsh.OwnCgroups
---@field memory? string in version 1
---@field cpu? string in version 1
---@field pids? string in version 1
---@field unified? string in version 2

---@param list string
---@return string[]
local function controllers(list)
  local found = {}
  for name in list:gmatch("[^,]+") do
    found[#found + 1] = (name == "memory" or name == "cpu" or name == "pids") and name or nil
  end
  return found
end

---@param memberships string as in /proc/PID/cgroup
---@param mounts string as in /proc/PID/mountinfo
---@return pcsh.OwnCgroups
function M.parse(memberships, mounts)
  local groups, folders = {}, {}
  for list, group in memberships:gmatch("%d+:([^:\n]*):([^\n]*)") do
    for _, name in ipairs(list == "" and { "unified" } or controllers(list)) do
      -- One that starts with /.. is outside this cgroup namespace, and so has no folder here.
      groups[name] = not path.within(group, "/..") and group or nil
    end
  end
  for _, mount in ipairs(mount_table.parse(mounts, { cgroup = true, cgroup2 = true })) do
    local names = mount.type == "cgroup2" and { "unified" } or controllers(mount.options)
    for _, name in ipairs(names) do
      if groups[name] and path.within(groups[name], mount.root) then
        folders[name] = path.absolute(path.relative(groups[name], mount.root), mount.point)
      end
    end
  end
  return folders
end

---@param pid integer|"self"
---@return pcsh.OwnCgroups
function M.find(pid)
  local memberships = files.read("/proc/" .. pid .. "/cgroup") or ""
  return M.parse(memberships, mount_table.read_own())
end

---A version 2 cgroup that holds processes can't pass controllers down, unless it is the root. Then
---the one that was delegated is its parent.
---@param own pcsh.OwnCgroups
---@return string? folder where a new cgroup gets the memory controller
function M.with_controllers(own)
  for _, folder in ipairs(own.unified and { own.unified, (path.split(own.unified)) } or {}) do
    local control = folder .. "/cgroup.subtree_control"
    if host.write_control(control, "+memory") then
      host.write_control(control, "+cpu")
      host.write_control(control, "+pids")
      return folder
    end
  end
end

return M
