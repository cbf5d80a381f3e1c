-- The native back end: Linux namespaces, with no root and no daemon.

local command = require("pcsh.exec.command")
local layout = require("pcsh.backends.native.layout")
local sites = require("pcsh.backends.native.site")
local workers = require("pcsh.exec.worker")

local M = { enforces = "all" }

M.images = setmetatable({}, {
  __index = function(_, name)
    return require("pcsh.image.backend")[name]
  end,
})

local SOCKET = "keeper.sock"

local function keeper()
  return require("pcsh.backends.native.keeper")
end

---@param cgroup? pcsh.Cgroup
local function memory_kills(cgroup)
  return cgroup and require("pcsh.backends.native.cgroup").memory_kills(cgroup) or 0
end

---@param plan pcsh.Plan
---@param outcome pcsh.WorkerOutcome
local function lacks_listener(plan, outcome)
  return not plan.unbrokered and outcome.step[1] == "trap" and outcome.errno == "EBUSY"
end

---Mounts the run's view in a worker that has a base, and runs the command there.
---@param worker pcsh.Worker
---@param site pcsh.Site
---@param cgroup? pcsh.Cgroup
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
local function run_in(worker, site, cgroup, plan, context)
  local sandbox <close>, refusal =
    require("pcsh.backends.native.sandbox").set_up(worker, site, plan, context)
  refusal = refusal or require("pcsh.net").after_mounts(worker, plan)
  if not sandbox or refusal then
    return nil, refusal
  end
  local steps, kills_before = {}, memory_kills(cgroup)
  require("pcsh.backends.native.launch").add(steps, plan, site)
  local outcome = command.run(worker, steps, context.io or {}, function(number, kind, ...)
    if kind == "rules" then
      return require("pcsh.backends.native.sandbox").send_rules(sandbox, number)
    elseif kind == "net" then
      return require("pcsh.net.answers").give(sandbox, number, ...)
    end
    require("pcsh.backends.native.answers").give(sandbox, number, kind, ...)
  end)
  if outcome.lingers then
    -- From here on there is nobody to ask for them.
    require("pcsh.backends.native.sandbox").send_rules(sandbox, 0)
    require("pcsh.net.answers").start_relay(sandbox)
  end
  if outcome.step and outcome.step[1] == "id_map" then
    return require("pcsh.backends.native.diagnose").no_namespaces("the id map", outcome.reason)
  elseif command.never_started(outcome) and lacks_listener(plan, outcome) then
    return require("pcsh.backends.native.unbrokered").refuse()
  elseif command.never_started(outcome) then
    return require("pcsh.backends.native.diagnose").failed_step(outcome)
  end
  local result = command.result(outcome, plan.timeout_ms)
  result.blocked = sandbox.blocked
  result.problem = result.problem or not result.ok and sandbox.unreachable or nil
  if not result.ok and not result.timed_out and memory_kills(cgroup) > kills_before then
    local limit = require("pcsh.units").format_size(plan.limits.memory)
    result.out_of_memory = true
    result.problem = ("out of memory: the limit is %s; use a larger --size or --memory"):format(
      limit
    )
  end
  return result
end

---@param plan pcsh.Plan
---@param context pcsh.Context
local function run_ephemeral(plan, context)
  local site <close>, refusal = sites.ephemeral(plan.image, context, plan.timeout_ms)
  if not site then
    return nil, refusal
  end
  local options = { require_limits = plan.policy.require_limits }
  local booted <close>, unbooted =
    require("pcsh.backends.native.boot").start(site, plan.limits, options, context)
  if not booted then
    return nil, unbooted
  end
  return run_in(booted.worker, site, booted.cgroup, plan, context)
end

---@param machine pcsh.Machine
---@param context pcsh.Context
---@param require_limits? boolean
---@return pcsh.Worker?
---@return pcsh.Failure?
local function start_and_connect(machine, context, require_limits)
  local lock <close>, refusal = require("pcsh.store").lock(machine)
  if not lock then
    return nil, refusal
  end
  local worker = workers.connect(machine.folder, SOCKET)
  if worker then
    return worker
  end
  local site, ok, problem
  site, refusal = sites.of_machine(machine, true)
  if site then
    -- A keeper that doesn't answer is dying, or has lost its socket.
    ok, refusal = keeper().stop(machine)
  end
  if site and ok then
    ok, refusal = keeper().start(machine, site, SOCKET, require_limits, context)
  end
  if not ok then
    return nil, refusal
  end
  worker, problem = workers.connect(machine.folder, SOCKET)
  if not worker then
    return require("pcsh.failure")(
      "host_error",
      "cannot reach machine %q: %s",
      machine.key,
      problem
    )
  end
  return worker
end

---@param machine pcsh.Machine
---@param plan pcsh.Plan
---@param context pcsh.Context
local function run_in_machine(machine, plan, context)
  local connected, refusal = workers.connect(machine.folder, SOCKET), nil
  if not connected then
    connected, refusal = start_and_connect(machine, context, plan.policy.require_limits)
  end
  local worker <close> = connected
  if not worker then
    return nil, refusal
  end
  worker:send(layout.join(machine.folder))
  local site
  site, refusal = sites.of_machine(machine)
  if not site then
    return nil, refusal
  end
  return run_in(worker, site, plan.limits.memory and keeper().cgroup(machine), plan, context)
end

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.run(plan, context)
  if plan.policy.warnings[1] then
    require("pcsh.policy.warnings").give_once(plan.policy.warnings, context.note)
  end
  local result, refusal
  if plan.machine then
    result, refusal = run_in_machine(plan.machine, plan, context)
  else
    result, refusal = run_ephemeral(plan, context)
  end
  if refusal and refusal.code == "no_listener" and plan.policy.weaker_isolation then
    plan.unbrokered = true
    return M.run(plan, context)
  end
  return result, refusal
end

---@param record pcsh.Record
---@param save fun(): pcsh.Machine?, pcsh.Failure?
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.create(record, save, context)
  local image <close>, refusal = sites.open_image(record.image, context)
  if refusal then
    return nil, refusal
  end
  record.image_id = image and image.id
  return save()
end

---@param machine pcsh.Machine
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.start(machine, context)
  local worker <close>, refusal = start_and_connect(machine, context)
  return worker and true, refusal
end

---@param machine pcsh.Machine
function M.stop(machine)
  return keeper().stop(machine)
end

---@param machine pcsh.Machine
function M.state(machine)
  return keeper().state(machine)
end

---@return pcsh.BackendStatus
function M.status()
  return require("pcsh.backends.native.status")(M.run)
end

return M
