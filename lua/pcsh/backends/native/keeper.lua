-- Starts and stops the process that keeps a machine running.

local uv = require("luv")
local boot = require("pcsh.backends.native.boot")
local defaults = require("pcsh.policy.defaults")
local diagnose = require("pcsh.backends.native.diagnose")
local document = require("pcsh.document")
local failure = require("pcsh.failure")
local home_layers = require("pcsh.backends.native.home_layers")
local host = require("pcsh.host")
local launch = require("pcsh.backends.native.launch")
local layout = require("pcsh.backends.native.layout")
local leases = require("pcsh.backends.native.leases")
local signals = require("pcsh.exec.signals")
local sites = require("pcsh.backends.native.site")
local task = require("pcsh.task")
local winding_down = require("pcsh.backends.native.winding_down")
local workers = require("pcsh.exec.worker")

local M = {}

local LOCK, RUNTIME, RUNTIME_VERSION = "/keeper.lock", "/runtime.json", 1
local UNLOCK_WAIT_MS, KILL_WAIT_MS = 5 * 1000, 120 * 1000

---@param machine pcsh.Machine
---@return { status: string, pid?: integer }
function M.state(machine)
  local pid = host.find_keeper(machine.folder .. LOCK)
  return { status = pid == 0 and "stopped" or "running", pid = pid > 0 and pid or nil }
end

---A keeper that is told to stop closes its socket before it ends any run.
---@param machine pcsh.Machine
---@return boolean
function M.is_listening(machine)
  local worker <close> = workers.connect(machine.folder, layout.KEEPER_SOCKET)
    or workers.connect(machine.folder, layout.SOCKET_ASIDE)
  return worker ~= nil
end

---@param machine pcsh.Machine
---@return pcsh.Cgroup?
function M.cgroup(machine)
  return (document.read(machine.folder .. RUNTIME, RUNTIME_VERSION) or {}).cgroup
end

---The caller holds the machine's lock. Ends every process: TERM, then KILL.
---Also clears up after a keeper that was killed.
---@param machine pcsh.Machine
---@param context? pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.stop(machine, context)
  local lock, pid = machine.folder .. LOCK, M.state(machine).pid
  local before = pid and winding_down.before_term(pid)
  local process = host.signal_keeper(lock, signals.TERM)
  if process then
    local waited_ms = winding_down.await(process, pid, before)
    if waited_ms then
      if context and pid and before then
        winding_down.tell_of_kill(pid, before, waited_ms, context)
      end
      local again = host.signal_keeper(lock, signals.KILL)
      if again then
        uv.fs_close(again)
      end
      task.await_ready({ process }, "r", KILL_WAIT_MS)
    end
    uv.fs_close(process)
  end
  local stopped = task.retry(UNLOCK_WAIT_MS, function()
    return host.find_keeper(lock) == 0
  end)
  if not stopped then
    local message = "machine %q did not stop; if it was started in another container, stop it there"
    return failure("host_error", message, machine.key)
  elseif not host.file_kind(lock) and M.is_listening(machine) then
    local message = "machine %q can't be stopped, since %s was deleted; kill its pcsh-keeper"
    return failure("host_error", message, machine.key, lock)
  end
  require("pcsh.policy.grants").end_session(machine)
  local cgroup = M.cgroup(machine)
  if cgroup then
    local cgroups = require("pcsh.backends.native.cgroup")
    local release = process and cgroups.release or cgroups.release_if_left
    release(cgroup)
    uv.fs_unlink(machine.folder .. RUNTIME)
  end
  return true
end

---By the sticky bit, the broker tells a folder that stands in for the host's from a machine's own.
---@param machine pcsh.Machine
---@param context pcsh.Context
local function warn_of_lost_modes(machine, context)
  local trial, sticky = machine.folder .. "/trial", tonumber("1000", 8)
  uv.fs_mkdir(trial, sticky | tonumber("700", 8))
  local info = uv.fs_stat(trial)
  uv.fs_rmdir(trial)
  if info and info.mode & sticky == 0 then
    local places = require("pcsh.places")
    local message = "warning: %s doesn't keep modes, so a write that is meant for the host may stay"
      .. " in the machine; %s"
    context.note(require("pcsh.text").format(message, places.data(), places.data_advice()))
  end
end

---@param machine pcsh.Machine
---@param site pcsh.Site
---@param require_limits? boolean
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function start(machine, site, require_limits, context)
  local record = assert(machine.record)
  local options = { first = { "lock", machine.folder .. LOCK }, require_limits = require_limits }
  local booted <close>, refusal = boot.start(site, record, options, context)
  if not booted then
    return nil, refusal
  end
  if booted.cgroup then
    local saved
    saved, refusal =
      document.write(machine.folder .. RUNTIME, RUNTIME_VERSION, { cgroup = booted.cgroup })
    if not saved then
      return nil, refusal
    end
  end
  warn_of_lost_modes(machine, context)
  home_layers.prepare_home()
  uv.fs_mkdir(machine.folder .. leases.FOLDER, tonumber("700", 8))
  local steps = {}
  for _, name in ipairs(defaults.layered) do
    home_layers.add(steps, site, name)
  end
  -- The keeper finds the machine's processes by their numbers inside.
  steps[#steps + 1] = { "root" }
  steps[#steps + 1] = { "bind", layout.ROOT .. "/proc", "/proc" }
  steps[#steps + 1] =
    { "keep", machine.folder, layout.KEEPER_SOCKET, table.unpack(launch.capabilities(site)) }
  local outcome = booted.worker:run(steps)
  if outcome.status ~= 0 then
    return diagnose.failed_step(outcome)
  end
  booted.cgroup = nil
  return true
end

---@param machine pcsh.Machine
---@return pcsh.Worker?
---@return pcsh.Failure?
---@return boolean? is_gone whether no keeper listens, rather than this caller being kept from it
local function call(machine)
  local worker, problem, errno = workers.connect(machine.folder, layout.KEEPER_SOCKET)
  if worker then
    return worker
  end
  local refusal = failure.new("host_error", "cannot reach machine %q: %s", machine.key, problem)
  return nil, refusal, errno == "ENOENT" or errno == "ECONNREFUSED"
end

---Gives a worker of the machine, and starts the machine if need be.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@param require_limits? boolean
---@return pcsh.Worker?
---@return pcsh.Failure?
function M.connect(machine, context, require_limits)
  local lock <close>, refusal = require("pcsh.store").lock(machine, true)
  refusal = refusal or require("pcsh.store").refuse_if_replaced(machine)
  if not lock or refusal then
    return nil, refusal
  end
  local folder = machine.folder .. "/"
  -- A restart that was interrupted has left the socket of a busy machine aside.
  local worker, unreached, is_gone = call(machine)
  if is_gone and uv.fs_rename(folder .. layout.SOCKET_ASIDE, folder .. layout.KEEPER_SOCKET) then
    worker, unreached, is_gone = call(machine)
  end
  if not is_gone then
    return worker, unreached
  end
  local site, ok
  site, refusal = sites.of_machine(machine, true)
  if not site then
    return nil, refusal
  end
  local function restart()
    -- A keeper that doesn't answer is dying, or has lost its socket.
    local stopped, unstopped = M.stop(machine, context)
    if not stopped then
      return nil, unstopped
    end
    return start(machine, site, require_limits, context)
  end
  ok, refusal = restart()
  if refusal and refusal.cause == "lock_taken" then
    -- The worker of a pcsh that was killed got to the keeper's lock only now.
    ok, refusal = restart()
  end
  if not ok then
    return nil, refusal
  end
  worker, unreached = call(machine)
  return worker, unreached
end

return M
