-- What `policy`, `allow` and `revoke` share: the policy for here, a target, and how they answer.

local backends = require("pcsh.backends")
local failure = require("pcsh.failure")
local lures = require("pcsh.policy.lures")
local machines = require("pcsh.machines")
local perform = require("pcsh.cli.perform")
local policies = require("pcsh.policy")

local M = { KINDS = { "read", "write", "net" } }

---@type pcsh.Argument[]
M.ARGUMENTS = {
  { name = "kind", help = "read, write or net", choices = M.KINDS },
  { name = "target", help = "a path, or DOMAIN[:PORT]" },
}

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
    return machines.unknown(key)
  end
  local policy, refusal =
    policies.for_run({}, require("pcsh.config").project(), machine, definition)
  if policy then
    refusal = select(2, require("pcsh.policy.view").of(policy))
  end
  local record = machine and machine.record or definition or {}
  return not refusal and policy or nil, refusal, record.backend or backends.DEFAULT
end

---Keeps `..`, since after a link it doesn't undo the name before it.
---@param typed string
---@return string
function M.absolute(typed)
  if typed == "~" or typed:sub(1, 2) == "~/" then
    return require("pcsh.places").home() .. typed:sub(2)
  end
  return typed:sub(1, 1) == "/" and typed or (require("luv").cwd() or "") .. "/" .. typed
end

---@param policy pcsh.Policy
---@param kind? string
---@param target? string as it was typed
---@param options? pcsh.DecideOptions
---@return pcsh.Decision?
---@return pcsh.Failure?
function M.decide(policy, kind, target, options)
  if kind ~= "read" and kind ~= "write" and kind ~= "net" then
    local meant = kind and require("pcsh.suggest").nearest(kind, M.KINDS)
    local hint = meant and ("; did you mean %q?"):format(meant) or ""
    return failure("bad_request", "say read, write or net, and then the target%s", hint)
  elseif not target or target == "" then
    local wanted = kind == "net" and "DOMAIN[:PORT]" or "a path"
    return failure("bad_request", "give a target: %s", wanted)
  elseif kind == "net" then
    return require("pcsh.policy.network").check(policy, target)
  end
  ---@cast kind "read"|"write"
  options = options or {}
  options.entry = target:sub(-1) == "/" and "folder" or nil
  return require("pcsh.policy.files").decide(policy, kind, M.absolute(target), options)
end

---@param policy pcsh.Policy
---@param decision pcsh.Decision
---@param typed string its target
---@return string? why a grant would change nothing, or is not what it seems
function M.obstacle(policy, decision, typed)
  local kind, target = decision.kind, decision.target
  local root = policy.project and policy.project.root
  if decision.verdict == "deny" then
    local rule = ("%s (%s) beats every grant"):format(decision.rule, decision.source)
    local blocked = { kind = kind, target = decision.link or target, rule = decision.rule }
    return rule .. "; " .. require("pcsh.policy.report").remedy(blocked)
  elseif kind == "net" then
    return nil
  elseif root and lures.project_leads_astray(root, M.absolute(typed), target) then
    return "a link in the project leads there; if you mean it, give that path itself"
  elseif typed:find("*", 1, true) and not require("pcsh.host").file_kind(target) then
    return "a grant takes no wildcards; give the folder, or put the pattern in allow_" .. kind
  elseif kind == "read" and not require("pcsh.host").file_kind(target) then
    return "there is no such file or folder"
  elseif not require("pcsh.policy.files").is_possible(kind, target) then
    return "you can't " .. kind .. " it on the host, or no sandbox can have it"
  end
  local parent = require("pcsh.path").split(target)
  local view = assert(require("pcsh.policy.view").of(policy))
  local share = require("pcsh.policy.view").share_around(view, target)
  local parents_kind = require("pcsh.host").file_kind(parent)
  if parents_kind == "file" then
    return "what should be its folder is a file"
  elseif not parents_kind and not (share and share.mode == "rw") then
    return "its folder doesn't exist; make that first, or allow a folder above"
  end
  return require("pcsh.policy.files").why_unseen(policy, kind, target)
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
