-- What Pi's file tools may do with a path. They are stricter than a command: system folders are
-- asked for too.

local Session = require("pcsh.agent.pi.session")
local decisions = require("pcsh.policy.decisions")
local failure = require("pcsh.failure")
local file_policy = require("pcsh.policy.files")
local grants = require("pcsh.policy.grants")
local host = require("pcsh.host")
local look = require("pcsh.agent.pi.look")
local make_target = require("pcsh.policy.make_target")
local path = require("pcsh.path")
local placement = require("pcsh.policy.placement")
local prompts = require("pcsh.policy.prompts")
local views = require("pcsh.policy.view")

local M = {}

---Where the sandbox's files may differ from the host's. It follows no link of the host's.
---@param policy pcsh.Policy
---@param target string
---@return "home"|"temporary"|"layered"|nil area
---@return string? top
local function area_of(policy, target)
  local share, cover = views.share_around(assert(views.of(policy)), target)
  if not share then
    local top = path.within_any(target, placement.OWN_TEMPORARY)
    return top and "temporary", top
  elseif share.mode == "own" or share.mode == "layered" and not cover then
    return share.mode == "own" and "home" or "layered", share.path
  end
end

---Whether a write goes through a link that the host has directly in home.
---@param policy pcsh.Policy
---@param link string
---@param target string at or beneath it
local function is_meant_for_host(policy, link, target)
  local decision = file_policy.decide(policy, "write", target, { strict = true })
  return placement.is_users_folder(link)
    or decision.verdict == "ask"
    or decisions.opens_link(decision)
end

---Whether the path is the sandbox's own. In /tmp that holds whatever the host has by that name.
---@param policy pcsh.Policy
---@param kind "read"|"write"
---@param seen pcsh.Sighting
---@return boolean
---@return string? link of the host's, which a write would silently miss
local function is_own(policy, kind, seen)
  local nearest, real = seen.nearest, seen.real
  local area, top = area_of(policy, nearest)
  if not area or seen.stands_in or kind == "read" and nearest ~= real then
    return false
  elseif nearest ~= top and (area ~= "layered" or host.real_path(nearest) ~= nearest) then
    return area ~= "home" or nearest == real or not host.file_kind(real)
  elseif nearest == real then
    return area == "temporary"
  end
  local missing = path.join(nearest, path.relative(real, nearest):match("^[^/]*"))
  local is_link = host.file_kind(missing) == "link"
  if is_link and area == "home" then
    return false, not is_meant_for_host(policy, missing, real) and missing or nil
  elseif is_link and area == "temporary" and kind == "write" and missing ~= real then
    local beyond = file_policy.decide(policy, kind, real, { strict = true })
    if decisions.reaches_host(beyond) then
      return false, missing
    end
  end
  return is_link
end

---@param policy pcsh.Policy
---@param kind "read"|"write"
---@param seen pcsh.Sighting
---@return pcsh.Decision? decision none for what is the sandbox's own
---@return pcsh.Failure?
local function decide(policy, kind, seen)
  for _, link in ipairs(kind == "write" and seen.links or {}) do
    local area = area_of(policy, link)
    local at_link = (not area or area == "layered") and file_policy.decide(policy, kind, link)
    if at_link and at_link.verdict == "deny" then
      return at_link
    end
  end
  local own, link = is_own(policy, kind, seen)
  local decision = not own and file_policy.decide(policy, kind, seen.real, { strict = true }) or nil
  if link and decision and decision.verdict == "allow" then
    local message = "%q is a link on the host, and is not written through; name %q"
    return failure("file_error", message, link, decision.target)
  end
  return decision
end

---The weaker mode has no broker to make it when it is written.
---@param policy pcsh.Policy
---@param target string
local function make_if_awaited(policy, target)
  local awaited = require("pcsh.lists").sorted_keys(assert(views.of(policy)).awaited)
  if policy.weaker_isolation and path.within_any(target, awaited) and make_target(target) then
    policy.view = nil
  end
end

---`pcsh allow` takes a new path only in a folder that exists.
---@param target string
---@return string
local function outermost_missing(target)
  local folder = path.split(target)
  return host.file_kind(folder) and target or outermost_missing(folder)
end

---Finds what a path leads to, and asks about it if the policy doesn't decide.
---@param session pcsh.PiSession
---@param kind "read"|"write"
---@param given string absolute
---@param creates boolean whether the file is to be made if it is missing
---@return string? target
---@return pcsh.Failure?
local function permit(session, kind, given, creates)
  local seen, refusal = look(session, given)
  local decision
  if seen then
    decision, refusal = decide(session.policy, kind, seen)
  end
  if not decision then
    return seen and not refusal and seen.real or nil, refusal
  end
  local target, ask = decision.target, session.context.ask
  local undecided = decision.verdict == "ask"
  if creates and decision.verdict == "allow" then
    make_if_awaited(session.policy, target)
  end
  if decision.verdict == "allow" or undecided and kind == "read" and not host.file_kind(target) then
    return target
  end
  if undecided and kind == "write" and host.file_kind(target) == "folder" then
    return failure("file_error", "EISDIR: %q is a folder", target)
  elseif placement.is_kernels(target) then
    return failure(
      "blocked",
      "blocked: %s %q; only bash reaches /proc, /sys and /dev",
      kind,
      target
    )
  end
  local grantable = undecided and file_policy.is_grantable(session.policy, decision, target)
  local scope = grantable and ask and ask(prompts.disclose(decision, session.policy)) or "no"
  if scope == "no" then
    local wanted = undecided and not decision.matched and outermost_missing(target) or target
    local entry = { kind = kind, target = decision.link or wanted, rule = decision.rule }
    entry.asked = grantable and ask ~= nil or nil
    return failure("blocked", "%s", require("pcsh.policy.advice").for_model(entry))
  end
  ---@cast scope pcsh.Scope
  -- Commands read a system folder anyway, so a plain grant would only lay it over every image's.
  local host_only = kind == "read"
    and file_policy.decide(session.policy, kind, target).verdict == "allow"
  local granted
  granted, refusal = grants.add(kind, target, scope, session.policy, host_only)
  -- What a pattern guards is in a shared folder already.
  if granted and creates and not decision.matched then
    make_target(target)
  end
  return granted and target, refusal
end

---A hidden file in a shared folder is only masked, so a listing would still name it.
---@param session pcsh.PiSession
---@param target string something that the sandbox has
---@return boolean
function M.is_shown(session, target)
  local area = area_of(session.policy, target)
  return area ~= nil and area ~= "layered"
    or file_policy.decide(session.policy, "read", target).verdict == "allow"
    or not host.file_kind(target)
end

---Wraps an operation on `call.path`, which is then called only if the policy or the user allows it.
---@param kind "read"|"write"
---@param act fun(session: pcsh.PiSession, target: string, call: table, bridge: pcsh.Bridge): ...
---@return function operation
function M.operation(kind, act)
  return function(call, context, bridge)
    local session, refusal = Session.open(call, context)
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
