-- Pi's footer, `/sandbox` and `/sandbox-allow`.

local Session = require("pcsh.agent.pi.session")
local failure = require("pcsh.failure")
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
    problem = assert(require("pcsh.machines").backend()).status().problem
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
  local rows = {}
  for index, file in ipairs(policy.config_files) do
    rows[index] = { text.escape(file.path), file.exists and "" or "(absent)" }
  end
  local rules = require("pcsh.policy.report").rules(policy)
  return { text = ("Config files:\n%s\n\n%s"):format(text.columns(rows, "  "), rules) }
end

---@param call { machine: string, line: string }
---@param context pcsh.Context
---@param bridge pcsh.Bridge
---@return { text: string }?
---@return pcsh.Failure?
function M.allow(call, context, bridge)
  local word, target = call.line:match("^%s*(%S+)%s+(.*%S)")
  local kind = KINDS[word and word:lower()]
  if not kind then
    return failure("bad_request", USAGE)
  end
  target = target:match('^"(.+)"$') or target:match("^'(.+)'$") or target
  if kind ~= "net" then
    target = require("pcsh.policy").expand(target:gsub("^@", ""), require("luv").cwd() or "/")
  end
  local session, refusal = Session.open(call, context, bridge)
  if not session then
    return nil, refusal
  end
  local scope = context.ask and context.ask({ kind = kind, target = target }) or "session"
  if scope == "no" then
    return { text = "Nothing was allowed." }
  end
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
