local config = require("pcsh.config")
local machines = require("pcsh.machines")
local path = require("pcsh.path")
local places = require("pcsh.places")
local policies = require("pcsh.policy")
local timeout = require("pcsh.exec.timeout")

---Later tables win. `true` is the host's value, and `false` is none.
---@param ... table<string, string|boolean>
---@return table<string, string>
local function environment(...)
  local env = {}
  for _, asked in ipairs({ ... }) do
    for name, value in pairs(asked) do
      env[name] = value == true and os.getenv(name) or value ~= true and value or nil
    end
  end
  return env
end

---@param request pcsh.Request|table
---@param definition? pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Failure?
local function draft_plan(request, definition, context)
  local defined = definition or {}
  local timeout_ms, refusal = timeout.resolve(request.timeout or defined.timeout, context.attended)
  if not timeout_ms then
    return nil, refusal
  end
  local project = config.project()
  local workdir = request.workdir
      and path.absolute(request.workdir, project and project.current or places.home())
    or defined.workdir
      and path.absolute(defined.workdir, project and project.root or places.home())
  return {
    image = request.image or defined.image,
    limits = {},
    command = request.command,
    shell = request.shell,
    workdir = workdir,
    project = project,
    env = environment(defined.env or {}, request.env or {}),
    timeout_ms = timeout_ms,
    no_ask = request.no_ask,
  }
end

---Gives the plan its policy, and finds a back end that can enforce it.
---@param plan pcsh.Plan
---@param request pcsh.Request|table
---@param definition? pcsh.Definition
---@param backend_name? string
---@return pcsh.Backend?
---@return pcsh.Failure?
local function add_policy(plan, request, definition, backend_name)
  local name = backend_name or machines.DEFAULT_BACKEND
  local backend, refusal = machines.backend(name)
  local policy
  if backend then
    policy, refusal = policies.for_run(request, plan.project, plan.machine, definition)
  end
  if not backend or not policy then
    return nil, refusal
  end
  plan.policy = policy
  if backend.enforces ~= "all" then
    refusal = select(2, require("pcsh.backends.enforcement").check(name, backend, plan))
  end
  return not refusal and backend or nil, refusal
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Backend|pcsh.Failure?
local function plan_ephemeral(request, context)
  local plan, refusal = draft_plan(request, nil, context)
  local backend
  if plan and (request.tier or request.cpus or request.memory) then
    local limits
    limits, refusal = require("pcsh.tiers").limits(request)
    plan.limits = limits or {}
  end
  if plan and not refusal and context.from_model then
    refusal = select(2, require("pcsh.image.approval").check(request, context))
  end
  if plan and not refusal then
    backend, refusal = add_policy(plan, request, nil, request.backend)
  end
  return backend and plan, backend or refusal
end

---@param request pcsh.Request|table
---@param machine? pcsh.Machine absent to try the plan before a defined machine is made
---@param definition? pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Backend|pcsh.Failure?
local function plan_in(request, machine, definition, context)
  local plan, refusal = draft_plan(request, definition, context)
  if not plan then
    return nil, refusal
  end
  local record = machine and machine.record or definition or {}
  local name = record.backend or machines.DEFAULT_BACKEND
  if request.backend and request.backend ~= name then
    local message = "machine %q runs on the back end %q; use --image for a run on %q"
    return require("pcsh.failure")("bad_request", message, record.name, name, request.backend)
  end
  plan.machine, plan.in_machine, plan.image = machine, true, record.image
  plan.limits = machine and { cpus = record.cpus, memory = record.memory } or {}
  local backend
  backend, refusal = add_policy(plan, request, definition, name)
  return backend and plan, backend or refusal
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Backend|pcsh.Failure?
local function plan_machine(request, context)
  local key, machine, definition = machines.resolve(request.machine)
  local function plan_for(fields, where)
    return plan_in(fields, where, definition, context)
  end
  ---@type any, any
  local ok, refusal = true, nil
  if definition and not machine then
    ok, refusal = plan_for(request)
  end
  if ok then
    machine, refusal = machines.open(key, machine, definition, context)
  end
  if not ok or not machine then
    return nil, refusal
  elseif request.tier or request.cpus or request.memory then
    context.note("a machine's size is fixed when it is created, so the size options are ignored")
  end
  if definition and definition.origin ~= "builtin" then
    ok, refusal = require("pcsh.defined").bring_up_to_date(machine, definition, context, function()
      -- Flags cover the run alone, and not the machine's set-up.
      return plan_for({ timeout = request.timeout, no_ask = request.no_ask }, machine)
    end)
  end
  if not ok then
    return nil, refusal
  end
  return plan_for(request, machine)
end

---@type pcsh.Action
return {
  run = function(request, context)
    local plan, backend = (request.image and plan_ephemeral or plan_machine)(request, context)
    if not plan then
      return nil, backend --[[@as pcsh.Failure]]
    elseif not plan.project and not plan.workdir then
      context.note("this folder is not a project, so the command starts in the sandbox's own home")
    end
    ---@cast backend pcsh.Backend
    local result, refusal = backend.run(plan, context)
    if not result then
      return nil, refusal
    end
    local machine = plan.machine and plan.machine.record
    result.target = machine and "machine " .. machine.name or "ephemeral " .. plan.image
    return result
  end,

  describe = function(result)
    return require("pcsh.actions.run_summary").describe(result)
  end,
}
