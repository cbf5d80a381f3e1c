-- What `policy`, `allow` and `revoke` share: the policy for here, and how they answer.

local backends = require("pcsh.backends")
local failure = require("pcsh.failure")
local machines = require("pcsh.machines")
local perform = require("pcsh.cli.perform")
local policies = require("pcsh.policy")
local targets = require("pcsh.policy.targets")

local M = {}

---@param targets_after? fun(words: string[]): string[]? for completion
---@return pcsh.Argument[]
function M.arguments(targets_after)
  return {
    { name = "kind", help = "read, write or net", choices = targets.KINDS },
    { name = "target", help = "a path, or DOMAIN[:PORT]", choices_after = targets_after },
  }
end

---@param name? string a machine; without it, the one that `pcsh run` would use
---@return pcsh.Policy?
---@return pcsh.Failure?
---@return string? backend the machine's
function M.policy(name)
  local kind = require("pcsh.kinds").machine
  if name and not kind.accepts(name) then
    return failure("bad_request", "%q is not %s", name, kind.expects)
  end
  local key, machine, definition, unusable = machines.resolve(name)
  unusable = unusable or name and machine and machines.unusable(machine, definition)
  if unusable then
    return nil, unusable
  elseif not machine and not definition then
    return require("pcsh.namesakes").unknown(key)
  end
  local policy, refusal =
    policies.for_run({}, require("pcsh.config").project(), machine, definition)
  if policy then
    refusal = select(2, require("pcsh.policy.view").of(policy))
  end
  local record = machine and machine.record or definition or {}
  return not refusal and policy or nil, refusal, record.backend or backends.DEFAULT
end

---@param action string
---@param args pcsh.Args
---@param result? table
---@param said string|pcsh.Failure|nil its description, or why there is no result
---@return integer status
function M.answer(action, args, result, said)
  if not result then
    return perform.refuse(action, said --[[@as pcsh.Failure]], args.json)
  elseif args.json then
    local answer = require("pcsh.answer").of_result(action, result, said --[[@as string]])
    if not answer.ok then
      answer.details.code = "not_allowed"
    end
    said = require("pcsh.json").encode(answer)
  end
  print(said)
  return result.ok == false and 1 or 0
end

return M
