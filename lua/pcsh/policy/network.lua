-- The network half of a policy: whether its rules are well formed, and what they say of a target.

local failure = require("pcsh.failure")
local forms = require("pcsh.net.forms")

local M = {}

local LOCAL_NAME = "%.localhost%.?$"

---@param text string
local function parse(text)
  return require("pcsh.net.rules").parse(text)
end

---@param value string
---@return string? problem
local function rule_problem(value)
  return not forms.is_plain(value) and select(2, parse(value)) or nil
end

---Each gives what is wrong with one entry of its list.
---@type table<string, fun(value: any, network: pcsh.NetworkRules): string?>
local PROBLEMS = {
  allowed_domains = rule_problem,
  denied_domains = rule_problem,
  publish = function(value)
    return not forms.ports(value) and "write PORT or HOSTPORT:PORT, with ports from 1 to 65535"
      or nil
  end,
  hosts = function(name, network)
    local key, value = parse(name), parse(network.hosts[name])
    if not key or not key.name or key.port then
      return "a key is one name, with no port or wildcard, and not localhost"
    elseif not value or not value.ranges or value.ranges[1].bits < 128 or value.port then
      return "its value must be one IP address, with no port"
    end
  end,
}

---An allow that pi-sandbox's files or a stored grant get wrong only narrows the policy, so it is a
---warning. Any other malformed rule refuses.
---@param policy pcsh.Policy
---@return pcsh.Failure?
function M.validate(policy)
  for _, written in ipairs(policy.written) do
    local list, value = written.rule, written.value
    local origin = PROBLEMS[list] and policy.origins[list][value]
    local problem = origin and PROBLEMS[list](value, policy.network)
    if origin and problem then
      local code = written.is_request and "bad_request" or "bad_config"
      local place = code == "bad_config" and written.source .. ": " or ""
      local refusal =
        failure.new(code, "%s%s has %q, but %s", place, list, tostring(value), problem)
      if
        list ~= "allowed_domains" or not (origin.literal or written.is_pis or written.is_grant)
      then
        return refusal
      end
      table.insert(policy.warnings, refusal.message .. "; it is ignored")
    elseif origin and list == "allowed_domains" and value:lower():find(LOCAL_NAME) then
      local message = "%s: %q opens every port of the host's loopback; add :PORT to it"
      table.insert(policy.warnings, require("pcsh.text").format(message, written.source, value))
    end
  end
end

---In the weaker mode a sandbox has no network, so only rules that deny can hold.
---@param policy pcsh.Policy
---@return pcsh.Failure?
function M.refuse_without_broker(policy)
  for _, written in ipairs(policy.written) do
    if PROBLEMS[written.rule] and written.rule ~= "denied_domains" then
      local message = "cannot honour %s %q (%s): in the weaker mode a sandbox has no network; take"
        .. " the rule out, or see `pcsh status`"
      local value = tostring(written.value)
      return failure.new("unenforceable", message, written.rule, value, written.source)
    end
  end
end

---@return pcsh.Range[]
local function own_ranges()
  local on_linux = require("pcsh.host").platform == "linux"
  return on_linux and assert(require("pcsh.net.host").own_ranges()) or {}
end

---@type table<pcsh.Policy, { rank: integer, rules: pcsh.CompiledRules }>
local compiled = setmetatable({}, { __mode = "k" })

---@param policy pcsh.Policy
---@param target pcsh.NetTarget
---@return pcsh.Decision
function M.decide(policy, target)
  local verdicts = require("pcsh.net.verdicts")
  if not compiled[policy] or compiled[policy].rank ~= policy.rank then
    compiled[policy] = { rank = policy.rank, rules = verdicts.compile(policy.network) }
  end
  local found = verdicts.of_target(compiled[policy].rules, target, own_ranges)
  local origin = found.list and (policy.origins[found.list] or {})[found.pattern]
  return {
    verdict = found.verdict,
    kind = "net",
    target = require("pcsh.net.rules").describe(target),
    list = found.list,
    pattern = found.pattern,
    rule = found.rule,
    source = origin and origin.source or "built-in",
    place = "host",
  }
end

---Takes whatever a rule can be, since `pcsh allow` does. A wildcard stands for a name beneath it
---that no rule spells out, and a range for its first address.
---@param policy pcsh.Policy
---@param text string as it was typed
---@return pcsh.Decision?
---@return pcsh.Failure?
function M.check(policy, text)
  local rule, problem = parse(text)
  if not rule then
    return failure("bad_request", "cannot use %q as a host: %s", text, problem)
  end
  local name = not rule.ranges and (rule.name or ("*" .. (rule.suffix or ""))) or nil
  local decision
  for _, range in ipairs(rule.ranges or { {} }) do
    if not decision or decision.verdict == "ask" then
      local target = range.bits == 128
          and require("pcsh.net.rules").target_at(range.address, rule.port)
        or { name = name, address = range.address, port = rule.port }
      decision = M.decide(policy, target)
    end
  end
  decision.target = rule.text
  return decision
end

return M
