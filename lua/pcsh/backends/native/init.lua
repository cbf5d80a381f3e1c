-- The native back end: Linux namespaces, with no root and no daemon.

local layout = require("pcsh.backends.native.layout")
local sites = require("pcsh.backends.native.site")
local workers = require("pcsh.exec.worker")

local M = { enforces = "all" }

M.images = setmetatable({}, {
  __index = function(_, name)
    return require("pcsh.image.backend")[name]
  end,
})

local function keeper()
  return require("pcsh.backends.native.keeper")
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
  return require("pcsh.backends.native.run")(booted.worker, site, booted.cgroup, plan, context)
end

---@param machine pcsh.Machine
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.Worker?
---@return pcsh.Failure?
local function join(machine, plan, context)
  ---@type pcsh.Worker?, pcsh.Failure?
  local worker, refusal = workers.connect(machine.folder, layout.KEEPER_SOCKET), nil
  if not worker then
    worker, refusal = keeper().connect(machine, context, plan.policy.require_limits)
  end
  if worker then
    worker:send(layout.JOIN)
  end
  return worker, refusal
end

---@param machine pcsh.Machine
---@param plan pcsh.Plan
---@param context pcsh.Context
local function run_in_machine(machine, plan, context)
  local joined, laid = require("pcsh.backends.native.early_call").take(machine.folder)
  local site, refusal
  if not joined then
    joined, refusal = join(machine, plan, context)
  end
  local worker <close> = joined
  if not worker then
    return nil, refusal
  end
  site, refusal = sites.of_machine(machine)
  if not site then
    return nil, refusal
  end
  site.laid = laid or site.laid
  local has_size = plan.limits.memory or plan.limits.cpus
  local cgroup = has_size and keeper().cgroup(machine)
  local problem = cgroup and cgroup.problem or has_size and not cgroup and "its record is lost"
  if problem and plan.policy.require_limits then
    local message = "the policy requires limits, and the machine has none until `pcsh stop %s`: %s"
    local name = require("pcsh.machines").id(machine.key)
    return require("pcsh.failure")("cannot_limit", message, name, problem)
  end
  local result, failure = require("pcsh.backends.native.run")(worker, site, cgroup, plan, context)
  -- A step of a setup that traps TERM can exit with 0.
  local is_in_doubt = result and (result.signal or plan.for_setup) and not result.problem
  if result and is_in_doubt and not keeper().is_listening(machine) then
    result.ok, result.problem = false, "the machine was stopped while the command ran"
  end
  return result, failure
end

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.run(plan, context)
  local result, refusal
  if plan.machine then
    result, refusal = run_in_machine(plan.machine, plan, context)
    if
      refusal and require("pcsh.backends.native.restart").mends(plan.machine, refusal, context)
    then
      result, refusal = run_in_machine(plan.machine, plan, context)
    end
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
  local worker <close>, refusal = keeper().connect(machine, context)
  return worker and true, refusal
end

---@param machine pcsh.Machine
---@param context? pcsh.Context
function M.stop(machine, context)
  return keeper().stop(machine, context)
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
