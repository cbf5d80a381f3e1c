-- What a back end can't enforce: a user's rule refuses the run, and built-in ones are named.

local failure = require("pcsh.failure")

local M = {}

---Stands for an `allow_read` or `allow_write` list that was replaced by one without the project.
M.NO_PROJECT = "(without the project)"

---Other settings, such as `env`, are applied before a back end is reached.
---@type table<pcsh.RuleName, true>
local UP_TO_BACKEND = {
  allow_read = true,
  allow_write = true,
  deny_read = true,
  deny_write = true,
  ask_write = true,
  allow_sockets = true,
  allow_all_sockets = true,
  ssh_agent = true,
  allowed_domains = true,
  denied_domains = true,
  hosts = true,
  parent_proxy = true,
  publish = true,
  require_limits = true,
}

---The built-in rules that keep a command from something.
local BUILT_IN = { "deny_read", "deny_write", "ask_write", "allowed_domains" }

---@param rule pcsh.RuleName
---@param plan pcsh.Plan
---@return boolean
local function is_moot(rule, plan)
  if rule == "require_limits" then
    return not (plan.policy.require_limits and (plan.limits.cpus or plan.limits.memory))
  end
  return rule == "parent_proxy" and #plan.policy.network.allowed_domains == 0
end

---@param enforces pcsh.Enforces
---@param written pcsh.WrittenRule
---@param plan pcsh.Plan
---@return boolean
---@return string? reason
local function holds(enforces, written, plan)
  local declared = enforces[written.rule]
  local is_needed = UP_TO_BACKEND[written.rule] and written.value ~= false
  if not is_needed or declared == true or is_moot(written.rule, plan) then
    return true
  elseif type(declared) == "function" then
    return declared(written.value, plan)
  end
  return false
end

---@param policy pcsh.Policy
---@param list "allow_read"|"allow_write"
---@return boolean
local function has_project(policy, list)
  for _, rule in ipairs(policy[list]) do
    if rule == "." then
      return true
    end
  end
  local root = policy.project and policy.project.root or require("pcsh.places").real_home()
  for _, written in ipairs(policy.written) do
    local folder = written.rule == list and written.value:gsub("/%*%*$", ""):gsub("/%*$", "")
    local real = folder and folder:find("^/") and require("pcsh.links").resolve(folder, { root })
    local is_only_beneath = real == root and written.value:find("/%*$")
    if real and not is_only_beneath and require("pcsh.path").within(root, real) then
      return true
    end
  end
  return false
end

---What a user took out of a list has no entry to show for it, yet is the strictest rule.
---@param policy pcsh.Policy
---@return pcsh.WrittenRule[]
local function rules_of(policy)
  local rules = table.move(policy.written, 1, #policy.written, 1, {})
  local function add(rule, value)
    rules[#rules + 1] = { rule = rule, value = value, source = "your policy" }
  end
  if #policy.network.allowed_domains == 0 then
    add("allowed_domains", "(none)")
  end
  if not has_project(policy, "allow_write") then
    add("allow_write", M.NO_PROJECT)
    if not has_project(policy, "allow_read") then
      add("allow_read", M.NO_PROJECT)
    end
  end
  return rules
end

---@param written pcsh.WrittenRule
---@param policy pcsh.Policy
---@return string
local function remedy(written, policy)
  if not written.is_grant then
    return "remove that rule"
  end
  local kind = written.rule:match("^allow_(.*)") or "net"
  local is_global = require("pcsh.policy.grants").has(kind, written.value, "always", policy)
  local words = { "pcsh", "revoke", kind, written.value, is_global and "--global" or nil }
  return ("run `%s`"):format(require("pcsh.text").command_line(words))
end

---Refuses a plan whose policy has a rule that a user wrote and the back end can't enforce.
---@param name string the back end's
---@param backend pcsh.Backend
---@param plan pcsh.Plan
---@return true?
---@return pcsh.Failure?
function M.check(name, backend, plan)
  local enforces = backend.enforces or {}
  if type(enforces) ~= "table" then
    return true
  end
  for _, written in ipairs(rules_of(plan.policy)) do
    local enforced, reason = holds(enforces, written, plan)
    if not enforced then
      local value = written.value
      local refusal = failure.new(
        "unenforceable",
        "the back end %q cannot enforce %s%s, from %s%s; %s, or use another back end",
        name,
        written.rule,
        (value == true or type(value) == "table") and ""
          or " " .. require("pcsh.text").quote(tostring(value)),
        written.source,
        reason and ": " .. reason or "",
        remedy(written, plan.policy)
      )
      refusal.details = { rule = written.rule, source = written.source }
      return nil, refusal
    end
  end
  return true
end

---The built-in rules that a back end doesn't always enforce.
---@param backend pcsh.Backend
---@return pcsh.RuleName[]
function M.unenforced(backend)
  local enforces, names = backend.enforces or {}, {}
  for _, rule in ipairs(type(enforces) == "table" and BUILT_IN or {}) do
    names[#names + 1] = enforces[rule] ~= true and rule or nil
  end
  return names
end

---@param name string the back end's
---@param unenforced string[]
---@return string? sentence none if all are enforced
function M.describe(name, unenforced)
  local sentence = 'The back end "%s" does not enforce these built-in rules: %s.'
  return #unenforced > 0 and sentence:format(name, table.concat(unenforced, ", ")) or nil
end

return M
