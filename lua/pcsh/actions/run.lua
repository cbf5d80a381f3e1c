local machines = require("pcsh.machines")
local path = require("pcsh.path")
local places = require("pcsh.places")
local policies = require("pcsh.policy")
local projects = require("pcsh.project")
local timeout = require("pcsh.exec.timeout")

---@param asked? table<string, string|true>
---@return table<string, string>
local function with_host_values(asked)
  local env = {}
  for name, value in pairs(asked or {}) do
    env[name] = value == true and os.getenv(name) or value ~= true and value or nil
  end
  return env
end

---@param plan pcsh.Plan
---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Backend?
---@return pcsh.Failure?
local function choose_target(plan, request, context)
  local sized = request.tier or request.cpus or request.memory
  if request.image then
    plan.limits = sized and require("pcsh.tiers").limits(request) or {}
    return machines.backend(request.backend)
  end
  local machine, refusal = machines.open(request.machine, context)
  if not machine then
    return nil, refusal
  end
  local record = assert(machine.record)
  if request.backend and request.backend ~= record.backend then
    local message = "machine %q runs on the back end %q; use --image for a run on %q"
    local name, failure = record.name, require("pcsh.failure")
    return failure("bad_request", message, name, record.backend, request.backend)
  elseif sized then
    context.note("a machine's size is fixed when it is created, so the size options are ignored")
  end
  plan.machine, plan.image = machine, record.image
  plan.limits = { cpus = record.cpus, memory = record.memory }
  return machines.backend_of(machine)
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Failure?
local function draft_plan(request, context)
  local timeout_ms, refusal = timeout.resolve(request.timeout, context.attended)
  if not timeout_ms then
    return nil, refusal
  end
  local project = projects.find()
  local current = project and project.current or places.home()
  return {
    image = request.image,
    limits = {},
    command = request.command,
    shell = request.shell,
    workdir = request.workdir and path.absolute(request.workdir, current),
    project = project,
    env = with_host_values(request.env),
    timeout_ms = timeout_ms,
    no_ask = request.no_ask,
  }
end

---@param result pcsh.RunResult
---@return string
local function describe(result)
  local parts = {}
  local function add(text)
    parts[#parts + 1] = text:find("%S") and (text:gsub("\n$", "")) or nil
  end
  add(result.stdout)
  add(result.stderr)
  for _, stream in ipairs({ "stdout", "stderr" }) do
    local kept, size = #result[stream], result[stream .. "_bytes"]
    add(size > kept and ("[%s was cut at %d of %d bytes]"):format(stream, kept, size) or "")
  end
  add(result.problem and "pcsh: " .. result.problem or "")
  if not result.ok or #parts == 0 then
    local silent = #parts == 0 and ", and printed nothing" or ""
    add(("The command exited with %d in %s%s."):format(result.exit_code, result.target, silent))
  end
  return table.concat(parts, "\n")
end

---@type pcsh.Action
return {
  run = function(request, context)
    local plan, refusal = draft_plan(request, context)
    local backend, result
    if plan then
      backend, refusal = choose_target(plan, request, context)
    end
    if plan and backend then
      local definition = plan.machine and select(3, machines.resolve(plan.machine.key))
      plan.policy, refusal = policies.for_run(request, plan.project, plan.machine, definition)
    end
    if not plan or not backend or not plan.policy then
      return nil, refusal
    end
    if not plan.project and not plan.workdir then
      context.note("this folder is not a project, so the command starts in the sandbox's own home")
    end
    result, refusal = backend.run(plan, context)
    if not result then
      return nil, refusal
    end
    local machine = plan.machine and plan.machine.record
    result.target = machine and "machine " .. machine.name or "ephemeral " .. plan.image
    return result
  end,
  describe = describe,
}
