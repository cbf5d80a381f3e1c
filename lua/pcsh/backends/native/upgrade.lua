-- A machine that another version of pcsh started runs nothing for this one.

local uv = require("luv")
local files = require("pcsh.files")
local keepers = require("pcsh.backends.native.keeper")
local task = require("pcsh.task")

local M = {}

---The worker that has just failed takes a moment to go.
local SETTLE_MS = 300

---@param pid integer
local function runs_this_program(pid)
  local ours, theirs = uv.fs_stat("/proc/self/exe"), uv.fs_stat(("/proc/%d/exe"):format(pid))
  return ours and theirs and ours.dev == theirs.dev and ours.ino == theirs.ino
end

---@param pid integer a keeper's, which is the ancestor of all in its machine
local function becomes_idle(pid)
  return task.retry(SETTLE_MS, function()
    return files.read(("/proc/%d/task/%d/children"):format(pid, pid)) == ""
  end)
end

---Stops such a machine if nothing runs in it, so that the next run starts it afresh.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return boolean whether a run is worth another try
function M.make_way(machine, context)
  local lock <close> = require("pcsh.store").lock(machine)
  local state = keepers.state(machine)
  if not lock or not state.pid then
    return state.status == "stopped"
  elseif runs_this_program(state.pid) then
    -- Another run has got here first.
    return true
  elseif not becomes_idle(state.pid) or not keepers.stop(machine) then
    return false
  end
  context.note("restarting the idle machine, since another version of pcsh started it")
  return true
end

return M
