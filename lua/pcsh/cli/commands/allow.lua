local failure = require("pcsh.failure")
local flags = require("pcsh.cli.flags")
local here = require("pcsh.cli.policy_context")
local targets = require("pcsh.policy.targets")

local TRIED = "this grant"

---@param policy pcsh.Policy
---@param decision pcsh.Decision
---@param backend_name string
---@param in_machine boolean
---@return pcsh.Failure?
local function try_on_backend(policy, decision, backend_name, in_machine)
  local backend, refusal = require("pcsh.backends").find(backend_name)
  if not backend then
    return refusal
  end
  local grants = require("pcsh.policy.grants")
  local grant = { kind = decision.kind, target = decision.target }
  -- Only the grant is on trial. It is not stored, so there is nothing to revoke.
  policy.written = {}
  require("pcsh.policy.layers").add(policy, grants.layer({ grant }, TRIED))
  policy.written[1].is_grant = nil
  local plan = { policy = policy, project = policy.project, limits = {}, env = {} }
  plan.machine, plan.in_machine = policy.machine, in_machine
  refusal = select(2, require("pcsh.backends.enforcement").check(backend_name, backend, plan))
  return refusal and refusal.details.source == TRIED and refusal or nil
end

---A stored grant that can't be enforced would refuse every run in the machine, or with --image.
---@param policy pcsh.Policy the machine's
---@param decision pcsh.Decision
---@param backend_name string
---@param is_global? boolean whether it must hold without this project too
---@return pcsh.Failure?
local function try_grant(policy, decision, backend_name, is_global)
  local refusal = try_on_backend(policy, decision, backend_name, true)
  local project = not is_global and policy.project or nil
  local ephemeral = not refusal and require("pcsh.policy").for_run({}, project)
  return ephemeral and try_on_backend(ephemeral, decision, require("pcsh.backends").DEFAULT, false)
    or refusal
end

---@param args pcsh.Args
---@return table? result
---@return any description or a failure
local function allow(args)
  local policy, refusal, backend = here.policy()
  local decision
  if policy then
    decision, refusal = targets.decide(policy, args.kind, args.target, { strict = true })
  end
  if not policy or not decision then
    return nil, refusal
  elseif not policy.project and not args.global then
    return failure("bad_request", "this folder is not a project; run it in one, or add --global")
  end
  local why = targets.obstacle(policy, decision, args.target)
  if why then
    return failure("refused", "cannot allow %s %q: %s", args.kind, decision.target, why)
  end
  local scope = args.global and "always" or "project"
  refusal = try_grant(policy, decision, assert(backend), args.global)
    or select(2, require("pcsh.policy.grants").add(args.kind, decision.target, scope, policy))
  if refusal then
    return nil, refusal
  end
  local where = args.global and "everywhere" or "in this project"
  local said = require("pcsh.text").format("Allowed %s %q %s.", args.kind, decision.target, where)
  return { kind = args.kind, target = decision.target, scope = scope }, said
end

---@type pcsh.Command
return {
  help = "Store a grant to read or write a path, or to reach a host",
  arguments = here.arguments(),
  flags = flags.join(
    { { name = "global", help = "for every project, not only this one" } },
    flags.JSON
  ),
  run = function(args)
    return here.answer("allow", args, allow(args))
  end,
}
