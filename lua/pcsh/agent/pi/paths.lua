-- What Pi's file tools may do with a path. They are stricter than a command: system folders are
-- asked for too.

local Session = require("pcsh.agent.pi.session")
local failure = require("pcsh.failure")
local file_policy = require("pcsh.policy.files")
local grants = require("pcsh.policy.grants")
local host = require("pcsh.host")
local prompts = require("pcsh.policy.prompts")

local M = {}

-- Only the sandbox knows the links and files in its own /tmp and home.
local LOOK = [[
if [ -e "$1" ]; then printf +; else printf -; fi
realpath -m -- "$1" || printf '%s\n' "$1"]]

---Whether the path leads to nothing of the host's: to the sandbox's own file, or to none to read.
---@param policy pcsh.Policy
---@param decision pcsh.Decision
---@param is_inside boolean whether the sandbox has something there
local function spares_host(policy, decision, is_inside)
  if is_inside then
    return file_policy.decide(policy, "read", decision.target, { strict = true }).place == "own"
  end
  return decision.kind == "read" and not host.file_kind(decision.target)
end

---Whether a new file would be in a folder that a command made, and that the host doesn't have.
---@param session pcsh.PiSession
---@param target string
---@return boolean
local function is_in_own_folder(session, target)
  local top
  local folder = require("pcsh.path").split(target)
  while not host.file_kind(folder) do
    top, folder = folder, require("pcsh.path").split(folder)
  end
  -- The sticky bit marks what only stands in for a folder of the host's.
  local seen = top
    and file_policy.decide(session.policy, "write", top).place == "own"
    and session:script('[ -d "$1" ] && [ ! -k "$1" ]', { top })
  return seen and seen.ok or false
end

---Finds what a path leads to, and asks about it if the policy doesn't decide.
---@param session pcsh.PiSession
---@param kind "read"|"write"
---@param path string absolute
---@param creates boolean whether the file is to be made if it is missing
---@return string? target
---@return pcsh.Failure?
local function permit(session, kind, path, creates)
  if path:find("\0", 1, true) then
    return failure("bad_request", "a path cannot hold NUL: %q", path)
  end
  local seen, refusal = session:script(LOOK, { path })
  if not seen or not seen.ok then
    return Session.failed(seen, refusal)
  end
  -- A command may have put its own `realpath` on the machine's PATH.
  local real = seen.stdout:match("^[+-](/[^\0]*)\n$")
  if not real then
    return failure("file_error", "realpath in the sandbox gave no path for %q", path)
  end
  local decision = file_policy.decide(session.policy, kind, real, { strict = true })
  local target, ask = decision.target, session.context.ask
  local undecided, is_inside = decision.verdict == "ask", seen.stdout:sub(1, 1) == "+"
  if
    decision.verdict == "allow"
    or undecided and spares_host(session.policy, decision, is_inside)
    or undecided and not decision.matched and is_in_own_folder(session, target)
  then
    return target
  end
  if undecided and kind == "write" and host.file_kind(target) == "folder" then
    return failure("file_error", "EISDIR: %q is a folder", target)
  end
  local grantable = undecided and file_policy.is_grantable(decision, target)
  local scope = grantable and ask and ask(prompts.disclose(decision, session.policy)) or "no"
  if scope == "no" then
    local entry = { kind = kind, target = target, rule = decision.rule }
    entry.asked = grantable and ask ~= nil or nil
    return failure("blocked", "%s", require("pcsh.policy.report").advice_for_model(entry))
  end
  ---@cast scope pcsh.Scope
  local granted
  granted, refusal = grants.add(kind, target, scope, session.policy)
  -- What a pattern guards is in a shared folder already.
  if granted and creates and not decision.matched then
    grants.make_target(target)
  end
  return granted and target, refusal
end

---A hidden file in a shared folder is only masked, so a listing would still name it.
---@param session pcsh.PiSession
---@param path string of something that the sandbox has
---@return boolean
function M.is_shown(session, path)
  local decision = file_policy.decide(session.policy, "read", path)
  return decision.verdict == "allow" or decision.place == "own" or not host.file_kind(path)
end

---Wraps an operation on `call.path`, which is then called only if the policy or the user allows it.
---@param kind "read"|"write"
---@param act fun(session: pcsh.PiSession, target: string, call: table, bridge: pcsh.Bridge): ...
---@return function operation
function M.operation(kind, act)
  return function(call, context, bridge)
    local session, refusal = Session.open(call, context, bridge)
    local target
    if session then
      -- An edit asks once, before it reads.
      target, refusal =
        permit(session, call.to_change and "write" or kind, call.path, kind == "write")
    end
    if not session or not target then
      return nil, refusal
    end
    return act(session, target, call, bridge)
  end
end

return M
