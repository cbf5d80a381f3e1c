-- A machine that has become outdated runs nothing until it is started afresh.

local uv = require("luv")
local defaults = require("pcsh.policy.defaults")
local files = require("pcsh.files")
local home_layers = require("pcsh.backends.native.home_layers")
local keepers = require("pcsh.backends.native.keeper")
local layout = require("pcsh.backends.native.layout")
local places = require("pcsh.places")
local task = require("pcsh.task")
local workers = require("pcsh.exec.worker")

local M = {}

---The workers of the runs that it refuses take a moment to go, and longer on a busy host.
local SETTLE_MS = 2000

---@param pid integer
local function runs_this_program(_, pid)
  local ours, theirs = uv.fs_stat("/proc/self/exe"), uv.fs_stat(("/proc/%d/exe"):format(pid))
  return ours and theirs and ours.dev == theirs.dev and ours.ino == theirs.ino
end

---@param machine pcsh.Machine
---@param steps pcsh.Step[]
local function passes(machine, steps)
  steps[#steps + 1] = { "exit" }
  local worker <close> = workers.connect(machine.folder, layout.KEEPER_SOCKET)
  return worker and worker:run(steps).status == 0
end

---@param machine pcsh.Machine
local function has_present_folders(machine)
  local steps = {}
  for index, name in ipairs(defaults.layered) do
    steps[index] = home_layers.check(name, (places.in_home(name)))
  end
  return passes(machine, steps)
end

local CAUSES = {
  other_version = {
    is_mended = runs_this_program,
    since = "another version of pcsh started it",
  },
  other_folders = {
    is_mended = has_present_folders,
    since = "~/.config, ~/.local, ~/.cache or a folder in one is another now",
  },
  other_mounts = {
    is_mended = function(machine, _, refusal)
      return passes(machine, { refusal.step })
    end,
    since = "the host's mounts have changed",
  },
}

---@param pid integer a keeper's, which is the ancestor of all in its machine
local function becomes_idle(pid)
  return task.retry(SETTLE_MS, function()
    return files.read(("/proc/%d/task/%d/children"):format(pid, pid)) == ""
  end)
end

---A run that is in the keeper's queue when that stops would be cut off. So later runs find no
---socket and wait for the machine's lock, and one last call shows that the earlier ones are served.
---@param machine pcsh.Machine
---@param pid integer its keeper's
---@return boolean is_idle if not, the machine is open again
local function close_if_idle(machine, pid)
  local socket = machine.folder .. "/" .. layout.KEEPER_SOCKET
  local aside = machine.folder .. "/" .. layout.SOCKET_ASIDE
  uv.fs_rename(socket, aside)
  local last = workers.connect(machine.folder, layout.SOCKET_ASIDE)
  if last then
    last:run({ { "exit" } })
    last:close()
  end
  -- The runs from the queue have yet to be refused, and one from another project may not be.
  if not becomes_idle(pid) then
    uv.fs_rename(aside, socket)
    return false
  end
  uv.fs_unlink(aside)
  return true
end

---Stops such a machine if nothing runs in it, so that the next run starts it afresh.
---@param machine pcsh.Machine
---@param refusal pcsh.Failure of a run
---@param context pcsh.Context
---@return boolean whether a run is worth another try
function M.mends(machine, refusal, context)
  local cause = CAUSES[refusal.cause]
  if not cause then
    -- The next try waits for the stop, and starts the machine afresh.
    return refusal.cause == "stopping"
  end
  local lock <close> = require("pcsh.store").lock(machine, true)
  local state = keepers.state(machine)
  if not lock or not state.pid then
    return state.status == "stopped"
  elseif cause.is_mended(machine, state.pid, refusal) then
    -- Another run has got here first.
    return true
  elseif
    not (becomes_idle(state.pid) and close_if_idle(machine, state.pid) and keepers.stop(machine))
  then
    return false
  end
  context.note("restarting the idle machine, since " .. cause.since)
  return true
end

return M
