-- Asks systemd for a cgroup. Only it can move a process out of a login session.

local exec = require("pcsh.exec")
local files = require("pcsh.files")
local hierarchy = require("pcsh.backends.native.cgroup_hierarchy")
local host = require("pcsh.host")
local task = require("pcsh.task")

local M = {}

local WAIT_MS = 10 * 1000
local NO_LIMIT = "18446744073709551615"

---@param unit string
---@param pid integer
---@param limits pcsh.Limits
---@return string[]
local function call(unit, pid, limits)
  local properties = {
    { "PIDs", "au", 1, pid },
    { "CollectMode", "s", "inactive-or-failed" },
    -- Otherwise systemd stops the whole scope when one process is killed for lack of memory.
    { "Delegate", "b", "true" },
    -- Each run has a limit of its own, and systemd's default would be shared by a machine's.
    { "TasksMax", "t", NO_LIMIT },
  }
  if limits.memory then
    properties[#properties + 1] = { "MemoryMax", "t", limits.memory }
    properties[#properties + 1] = { "MemorySwapMax", "t", 0 }
  end
  if limits.cpus then
    properties[#properties + 1] = { "CPUQuotaPerSecUSec", "t", limits.cpus * 1000 * 1000 }
  end
  -- stylua: ignore
  local argv = {
    require("pcsh.programs").find("busctl") or "/usr/bin/busctl",
    host.uid == 0 and "--system" or "--user", "call",
    "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
    "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", tostring(#properties),
  }
  for _, property in ipairs(properties) do
    for _, word in ipairs(property) do
      argv[#argv + 1] = tostring(word)
    end
  end
  argv[#argv + 1] = "0"
  return argv
end

---@param pid integer
---@param limits pcsh.Limits
---@return string? folder of the scope, once the process is in it; systemd removes it
function M.start(pid, limits)
  local unit = "pcsh-" .. files.unique_name() .. ".scope"
  local result = exec.run({
    command = call(unit, pid, limits),
    -- The caller's variables are missing under cron or sudo, and may name a bus without systemd.
    env = { XDG_RUNTIME_DIR = "/run/user/" .. host.uid },
    timeout = WAIT_MS / 1000,
  })
  return result
      and result.ok
      and task.retry(WAIT_MS, function()
        local folder = hierarchy.find(pid).unified
        return folder and folder:sub(-#unit) == unit and folder or nil
      end)
    or nil
end

return M
