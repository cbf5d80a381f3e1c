-- Pi's footer, `/sandbox` and `/sandbox-allow`.

local Session = require("pcsh.agent.pi.session")
local failure = require("pcsh.failure")
local targets = require("pcsh.policy.targets")
local text = require("pcsh.text")

local M = {}

local KINDS = { domain = "net", net = "net", read = "read", write = "write" }
local USAGE = "use /sandbox-allow domain|read|write TARGET"
local LASTS = { session = "this session", project = "this project", always = "all projects" }

---What the config says of Pi's wrapping, and whether a command could run now. Config that can't be
---read turns nothing off.
---@param call { machine: string }
---@param context pcsh.Context
---@return { enabled: boolean, user_shell: boolean, problem?: string }
function M.state(call, context)
  local policy, refusal = Session.policy_of(nil, context)
  local settings = policy and policy.pi or {}
  local problem = refusal and refusal.message
  if policy and not require("pcsh.store").load(call.machine) then
    problem = assert(require("pcsh.backends").find()).status().problem
  end
  if policy and policy.warnings[1] then
    require("pcsh.policy.warnings").give_once(policy.warnings, context.note)
  end
  return {
    enabled = settings.enabled ~= false,
    user_shell = settings.sandbox_user_shell ~= false,
    problem = problem,
  }
end

---@param call { machine: string }
---@param context pcsh.Context
---@return { text: string }?
---@return pcsh.Failure?
function M.rules(call, context)
  local policy, refusal = Session.policy_of(require("pcsh.store").load(call.machine), context)
  if not policy then
    return nil, refusal
  end
  return { text = require("pcsh.policy.report").rules(policy) }
end

---@param call { machine: string, line: string }
---@param context pcsh.Context
---@return { text: string }?
---@return pcsh.Failure?
function M.allow(call, context)
  local word, target = call.line:match("^%s*(%S+)%s+(.*%S)")
  local kind = KINDS[word and word:lower()]
  if not kind then
    return failure("bad_request", USAGE)
  end
  target = target:match('^"(.+)"$') or target:match("^'(.+)'$") or target
  local session, refusal = Session.open(call, context)
  local decision
  if session then
    target = target:gsub("^@", "")
    decision, refusal = targets.decide(session.policy, kind, target, { strict = true })
  end
  if not session or not decision then
    return nil, refusal
  end
  local obstacle = targets.obstacle(session.policy, decision, target)
  target = decision.target
  if obstacle then
    return failure("refused", "cannot allow %s %q: %s", word, target, obstacle)
  end
  require("pcsh.policy.prompts").disclose(decision, session.policy)
  local scope = context.ask and context.ask(decision) or "session"
  if scope == "no" then
    return { text = "Nothing was allowed." }
  end
  ---@cast scope pcsh.Scope
  -- A grant for the session belongs to a machine that is running.
  local done
  done, refusal = session:script(":", {})
  if done then
    done, refusal = require("pcsh.policy.grants").add(kind, target, scope, session.policy)
  end
  if not done then
    return nil, refusal
  end
  return { text = text.format("Allowed %s %q for %s.", word:lower(), target, LASTS[scope]) }
end

return M
