-- Brings into a sandbox that runs what its policy has come to allow.

local grants = require("pcsh.policy.grants")
local host = require("pcsh.host")
local links = require("pcsh.policy.links")
local mounts = require("pcsh.backends.native.mounts")
local path = require("pcsh.path")
local sandboxes = require("pcsh.backends.native.sandbox")
local views = require("pcsh.policy.view")

---The innermost path that the rules show around the target, with the access that is needed.
---@param view pcsh.View
---@param decision pcsh.Decision
---@return string?
local function granted_path(view, decision)
  local best
  for folder, reason in pairs(view.shown) do
    local fits = path.within(decision.target, folder)
      and (decision.kind == "read" or reason.mode == "rw")
    best = fits and #folder > #(best or "") and folder or best
  end
  return best
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param before pcsh.View
---@param decision pcsh.Decision
local function add_mounts(steps, sandbox, before, decision)
  local view = sandbox.view
  local granted = granted_path(view, decision)
  local old, cover = views.share_around(before, granted or "/")
  local now = views.share_around(view, granted or "/")
  if not granted or not now then
    return
  end
  local is_there = old
    and not cover
    and (old.mode == "rw" or old.mode ~= "own" and decision.kind == "read")
  if cover and cover ~= granted then
    mounts.add_graft(steps, sandbox, cover)
  elseif not is_there then
    local writable = now.mode == "rw" and not sandbox.guarded[now.path]
    mounts.add_graft(
      steps,
      sandbox,
      now.path == granted and now or views.share_for(view, granted, writable and "rw" or "ro")
    )
  end
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision one that allows it, on the host
---@return pcsh.Step[] steps
---@return pcsh.CallVerdict verdict
return function(sandbox, call, decision)
  local policy, before, steps = sandbox.policy, sandbox.view, {}
  local is_awaited = assert(views.of(policy)).awaited[decision.target]
    and not host.file_kind(decision.target)
  local made = is_awaited
    and (call.use == "mkdir" or call.use == "write" and call.mode > 0)
    and grants.make_target(decision.target, call.use == "mkdir", call.mode)
  policy.view = not made and policy.view or nil
  sandbox.view = assert(views.of(policy))
  if sandbox.view ~= before then
    sandboxes.choose_guarded(sandbox)
    add_mounts(steps, sandbox, before, decision)
    sandboxes.add_rules(steps, sandbox)
    table.insert(sandbox.granted, granted_path(sandbox.view, decision))
  end
  local way =
    views.missing_links(sandbox.view, select(2, links.resolve(call.target, before.untrusted)) or {})
  if way[1] then
    mounts.add_late_links(steps, sandbox, way)
  end
  local changed = steps[1] or path.within_any(decision.target, sandbox.granted)
  return steps, made and call.use == "mkdir" and "done" or changed and "again" or "unchanged"
end
