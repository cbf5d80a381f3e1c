-- Pi's machine and the policy that holds in it, for one call.

local dispatch = require("pcsh.dispatch")
local failure = require("pcsh.failure")
local text = require("pcsh.text")

---@class pcsh.PiSession
---@field machine pcsh.Machine
---@field policy pcsh.Policy
---@field private context pcsh.Context
local Session = {}
Session.__index = Session

---@param entry { kind: string, target: string, rule: string }
---@return nil
---@return pcsh.Failure
local function blocked(entry)
  return failure("blocked", "%s", require("pcsh.policy.report").advice(entry))
end

---@param machine? pcsh.Machine
---@param context pcsh.Context
---@return pcsh.Policy?
---@return pcsh.Failure?
function Session.policy_of(machine, context)
  local loaded, refusal = require("pcsh.config").load(context)
  if not loaded then
    return nil, refusal
  end
  return require("pcsh.policy").for_run({}, require("pcsh.config").project(), machine)
end

---@param call { machine: string }
---@param context pcsh.Context
---@param bridge pcsh.Bridge
---@return pcsh.PiSession?
---@return pcsh.Failure?
function Session.open(call, context, bridge)
  local machine, refusal = require("pcsh.agent.pi.lease").machine(call.machine, context)
  local policy
  if machine then
    policy, refusal = Session.policy_of(machine, context)
  end
  if not policy then
    return nil, refusal
  end
  local seconds = (policy.pi or {}).prompt_timeout_seconds
  bridge.question_ms = seconds and math.ceil(seconds * 1000) or bridge.question_ms
  return (setmetatable({ machine = machine, policy = policy, context = context }, Session))
end

---@param fields table more of a run's request
---@param io? pcsh.Io
---@return pcsh.RunResult?
---@return pcsh.Failure?
function Session:run(fields, io)
  fields.action, fields.machine, self.context.io = "run", self.machine.key, io
  return dispatch(fields, self.context)
end

---Runs a fixed script for a file tool. It acts inside the sandbox, so that a link that is swapped
---after the check leads to nothing that a command could not reach too.
---@param script string
---@param arguments string[]
---@param io? pcsh.Io
---@return pcsh.RunResult?
---@return pcsh.Failure?
function Session:script(script, arguments, io)
  local command = table.move(arguments, 1, #arguments, 5, { "/bin/sh", "-c", script, "pcsh" })
  return self:run({ command = command, no_ask = true }, io)
end

---@param result? pcsh.RunResult of a script that did not succeed
---@param refusal? pcsh.Failure
---@return nil
---@return pcsh.Failure
function Session.failed(result, refusal)
  if not result then
    return nil, assert(refusal)
  elseif result.blocked[1] then
    return blocked(result.blocked[1])
  end
  local said = result.problem or result.stderr:gsub("^pcsh: ", ""):match("^(.*%S)")
  return failure("file_error", "%s", said or ("it ended with %d"):format(result.exit_code))
end

---Finds what a path leads to, and asks about it if the policy doesn't decide.
---@param kind "read"|"write"
---@param path string absolute
---@return string? target
---@return pcsh.Failure?
function Session:permit(kind, path)
  if path:find("\0", 1, true) then
    return failure("bad_request", "a path cannot hold NUL: %s", text.quote(path))
  end
  -- Only the sandbox knows the links in its own /tmp and home.
  local resolved, refusal = self:script('realpath -m -- "$1" || printf "%s\\n" "$1"', { path })
  if not resolved or not resolved.ok then
    return Session.failed(resolved, refusal)
  end
  local decide = require("pcsh.policy.files").decide
  local decision = decide(self.policy, kind, resolved.stdout:sub(1, -2), { strict = true })
  local scope = decision.verdict == "ask" and self.context.ask and self.context.ask(decision)
    or "no"
  if decision.verdict == "allow" then
    return decision.target
  elseif scope == "no" then
    return blocked(decision)
  end
  local granted
  granted, refusal = require("pcsh.policy.grants").add(kind, decision.target, scope, self.policy)
  self.policy = granted and Session.policy_of(self.machine, self.context) or self.policy
  return granted and decision.target, refusal
end

---A hidden file in a shared folder is only masked, so a listing would still name it.
---@param path string
---@return boolean
function Session:shows(path)
  return require("pcsh.policy.files").decide(self.policy, "read", path).verdict == "allow"
end

---Wraps an operation on a path, which is then called only if the policy or the user allows it.
---@param kind "read"|"write"
---@param act fun(session: pcsh.PiSession, target: string, call: table, bridge: pcsh.Bridge): ...
---@return function operation
function Session.on_path(kind, act)
  return function(call, context, bridge)
    local session, refusal = Session.open(call, context, bridge)
    local target
    if session then
      target, refusal = session:permit(call.to_change and "write" or kind, call.path)
    end
    if not session or not target then
      return nil, refusal
    end
    return act(session, target, call, bridge)
  end
end

return Session
