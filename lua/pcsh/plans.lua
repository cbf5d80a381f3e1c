-- What a run's plan holds, whether it is ephemeral or in a machine.

local backends = require("pcsh.backends")
local config = require("pcsh.config")
local expand = require("pcsh.policy.base").expand
local places = require("pcsh.places")
local policies = require("pcsh.policy")
local timeout = require("pcsh.exec.timeout")

local M = {}

---@class pcsh.Plan
---@field backend? pcsh.Backend the one that was found able to enforce its policy

---Later tables win. `true` is the host's value, and `false` is none.
---@param ... table<string, string|boolean>
---@return table<string, string> env
---@return table<string, true?> withheld
local function environment(...)
  local env, withheld = {}, {}
  for _, asked in ipairs({ ... }) do
    for name, value in pairs(asked) do
      withheld[name] = value == false or nil
      if value == true then
        env[name] = os.getenv(name)
      else
        env[name] = value or nil
      end
    end
  end
  return env, withheld
end

---@param request pcsh.Request|table
---@param definition? pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Plan?
---@return pcsh.Failure?
function M.draft(request, definition, context)
  local defined = definition or {}
  local timeout_ms, refusal = timeout.resolve(request.timeout or defined.timeout, context.attended)
  refusal = refusal or select(2, timeout.grace_ms(0))
  if refusal then
    return nil, refusal
  end
  local project = config.project()
  local workdir
  if request.workdir then
    workdir = expand(request.workdir, project and project.current or places.home())
  elseif defined.workdir then
    workdir = expand(defined.workdir, project and project.root or places.home())
  end
  local is_from_here = not (request.workdir and expand(request.workdir))
  local lost = not project and is_from_here and require("pcsh.project").lost_folder()
  if lost then
    return require("pcsh.failure")("bad_workdir", lost)
  end
  local env, withheld = environment(defined.env or {}, request.env or {})
  return {
    image = request.image or defined.image,
    limits = {},
    command = request.command,
    shell = request.shell,
    workdir = workdir,
    project = project,
    env = env,
    withheld = withheld,
    timeout_ms = timeout_ms,
    no_ask = request.no_ask,
  }
end

---Gives the plan its policy, and a back end that can enforce it.
---@param plan pcsh.Plan
---@param request pcsh.Request|table
---@param definition? pcsh.Definition
---@param backend_name string
---@return pcsh.Plan?
---@return pcsh.Failure?
function M.with_policy(plan, request, definition, backend_name)
  local backend, unknown = backends.find(backend_name)
  if not backend then
    return nil, unknown
  end
  local policy, refusal = policies.for_run(request, plan.project, plan.machine, definition)
  if not policy then
    return nil, refusal
  end
  plan.policy, plan.backend = policy, backend
  if backend.enforces ~= "all" then
    refusal = select(2, require("pcsh.backends.enforcement").check(backend_name, backend, plan))
  end
  return not refusal and plan or nil, refusal
end

return M
