local backends = require("pcsh.backends")
local plans = require("pcsh.plans")

---Warns as each plan is made, since a warning may be why a step of a setup then fails.
---@param context pcsh.Context
---@param plan? pcsh.Plan
---@param refusal? pcsh.Failure
---@return pcsh.Plan?
---@return pcsh.Failure?
local function warned(context, plan, refusal)
  if plan and plan.policy.warnings[1] then
    require("pcsh.policy.warnings").give_once(plan.policy.warnings, context.note)
  end
  return plan, refusal
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Failure?
local function plan_ephemeral(request, context)
  local plan, refusal = plans.draft(request, nil, context)
  if not plan then
    return nil, refusal
  end
  if request.tier or request.cpus or request.memory then
    local limits, unfit = require("pcsh.tiers").limits(request)
    if not limits then
      return nil, unfit
    end
    plan.limits = limits
  end
  if context.from_model then
    local approved, unapproved = require("pcsh.image.approval").check(request, context)
    if not approved then
      return nil, unapproved
    end
  end
  return warned(context, plans.with_policy(plan, request, nil, request.backend or backends.DEFAULT))
end

---@param request pcsh.Request|table
---@param machine? pcsh.Machine absent to try the plan before a defined machine is made
---@param definition? pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Failure?
local function plan_in(request, machine, definition, context)
  local plan, refusal = plans.draft(request, definition, context)
  if not plan then
    return nil, refusal
  end
  local record = machine and machine.record or definition or {}
  local name = record.backend or backends.DEFAULT
  if request.backend and request.backend ~= name then
    local message = "machine %q runs on the back end %q; use --image for a run on %q"
    return require("pcsh.failure")("bad_request", message, record.name, name, request.backend)
  end
  plan.machine, plan.in_machine, plan.image = machine, true, record.image
  plan.limits = machine and { cpus = record.cpus, memory = record.memory } or {}
  refusal = select(2, plans.with_policy(plan, request, definition, name))
  if not refusal and plan.policy.require_limits and machine and definition then
    refusal = require("pcsh.defined").refuse_if_larger(machine, definition)
  end
  return warned(context, not refusal and plan or nil, refusal)
end

---A defined machine is made on first use, but not for a run that would be refused.
---@param key string
---@param request pcsh.Request
---@param definition? pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
local function make_machine(key, request, definition, context)
  if not definition then
    return require("pcsh.namesakes").unknown(key)
  end
  local plan, refusal = plan_in(request, nil, definition, context)
  if not plan then
    return nil, refusal
  end
  return require("pcsh.defined.first_use").create(key, definition, context)
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Failure?
local function plan_machine(request, context)
  local machines = require("pcsh.machines")
  local key, machine, definition, refusal = machines.resolve(request.machine)
  if not machine and not refusal then
    machine, refusal = make_machine(key, request, definition, context)
  end
  if machine then
    refusal = machines.unusable(machine, definition)
  end
  if not machine or refusal then
    return nil, refusal
  elseif request.tier or request.cpus or request.memory then
    context.note("a machine's size is fixed when it is created, so the size options are ignored")
  end
  if definition and definition.origin ~= "builtin" then
    -- Flags cover the run alone, and not the machine's set-up.
    local setup = { timeout = request.timeout, no_ask = request.no_ask }
    local ready, unready = require("pcsh.defined").bring_up_to_date(machine, definition, context, {
      make_plan = function()
        return plan_in(setup, machine, definition, context)
      end,
      has_own_rules = (next(request.filesystem or {}) or next(request.network or {})) ~= nil,
    })
    if not ready then
      return nil, unready
    end
  end
  return plan_in(request, machine, definition, context)
end

---@type pcsh.Action
return {
  run = function(request, context)
    local plan, unplanned = (request.image and plan_ephemeral or plan_machine)(request, context)
    if unplanned and unplanned.cause == "left_by_another" then
      -- That run may only have been cancelled. If not, this one learns why the setup fails.
      plan, unplanned = plan_machine(request, context)
    end
    if not plan then
      return nil, unplanned
    elseif not plan.project and not plan.workdir then
      local unless = plan.image ~= "host" and ", unless its image has a WorkingDir" or ""
      local note = "this folder is not a project, so the command starts in the sandbox's own home"
      context.note(note .. unless)
    end
    local result, refusal = plan.backend.run(plan, context)
    if not result then
      return nil, refusal
    end
    local machine = plan.machine and plan.machine.record
    result.target = machine and "machine " .. machine.name or "ephemeral " .. plan.image
    return result
  end,

  describe = function(result, context)
    return require("pcsh.run_summary").describe(result, context and context.output_ends)
  end,
}
