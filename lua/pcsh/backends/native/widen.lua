-- Brings into a sandbox that runs what its policy has come to allow.

local decisions = require("pcsh.policy.decisions")
local host = require("pcsh.host")
local links = require("pcsh.links")
local lists = require("pcsh.lists")
local make_target = require("pcsh.policy.make_target")
local mounts = require("pcsh.backends.native.mounts")
local path = require("pcsh.path")
local sandboxes = require("pcsh.backends.native.sandbox")
local views = require("pcsh.policy.view")
local write_rules = require("pcsh.backends.native.write_rules")

local OWNERS = tonumber("600", 8)

---Only what exists can be mounted, so a granted path that the call would make is made here. In a
---writable share the broker makes it.
---@param policy pcsh.Policy
---@param call pcsh.TrappedCall
---@param target string
---@return "made"|"failed"|nil
local function make_awaited(policy, call, target)
  local view = assert(views.of(policy))
  local share, cover = views.share_around(view, target)
  if not view.awaited[target] or share and share.mode == "rw" and not cover then
    return nil
  end
  local creates = call.use == "mkdir" or call.use == "create" or call.takes_new_file
  -- The call has yet to open it. A rename has no mode, and its file may be private.
  local mode = call.use == "mkdir" and call.mode or call.mode | OWNERS
  local is_due = creates and not host.file_kind(target)
  local made = is_due and make_target(target, call.use == "mkdir", mode)
  if host.file_kind(target) then
    policy.view = nil
    return made and "made" or nil
  end
  return is_due and "failed" or nil
end

---The kernel removes or renames no file that has a mount on it, even a covered one.
---@param steps pcsh.Step[]
---@param target string
local function unbind_file(steps, target)
  steps[#steps + 1] = host.file_kind(target) == "file" and { "?unbind", target } or nil
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param before pcsh.View
---@param granted string
---@param kind pcsh.Access
---@return string? top of what it mounts, with all the shares beneath
local function add_mounts(steps, sandbox, before, granted, kind)
  local old, cover = views.share_around(before, granted)
  local now = assert(views.share_around(sandbox.view, granted))
  local mode = old and not cover and old.mode or "own"
  if views.opens(before, granted, kind == "read" and "ro" or "rw") then
    return nil
  elseif cover and cover ~= granted then
    mounts.add_graft(steps, sandbox, cover)
    return cover
  elseif now.path ~= granted then
    local writable = now.mode == "rw" and not sandbox.guarded[now.path]
    now = views.share_for(sandbox.view, granted, writable and "rw" or "ro")
  end
  if mode == "ro" and assert(old).path == granted then
    unbind_file(steps, granted)
  end
  mounts.add_graft(steps, sandbox, now)
  return granted
end

---A file that was shared alone in a shown folder loses its mount once the folder is writable.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param before pcsh.View
---@param granted string
local function release_files(steps, sandbox, before, granted)
  for _, share in ipairs(before.shares) do
    local around, cover = views.share_around(before, (path.split(share.path)))
    local is_on_hosts = around and around.mode == "ro" and not cover
    local now = views.share_around(sandbox.view, share.path)
    if is_on_hosts and now and now.path == granted and now.path ~= share.path then
      unbind_file(steps, share.path)
    end
  end
end

---The command may hold the folder open, or stand in it, on the mount that was there before. The
---broker goes by paths, so its writes work there too.
---@param sandbox pcsh.Sandbox
---@param before pcsh.View
---@param granted string
local function guard_new_folder(sandbox, before, granted)
  local old, now = views.share_around(before, granted), views.share_around(sandbox.view, granted)
  local is_new = now and now.path == granted and now.mode == "rw" and not (old and old.mode == "rw")
  if is_new and (host.file_kind(granted) or "folder") == "folder" then
    sandbox.guarded[granted] = true
  end
end

---A file that is shared by itself is mounted read-only for as long as a rule matches it.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param target string that may now be written
local function unguard_file(steps, sandbox, target)
  local share = views.share_around(sandbox.view, target)
  local is_alone = share and share.path == target and host.file_kind(target) == "file"
  if is_alone and sandbox.guarded[target] then
    sandbox.guarded[target] = nil
    unbind_file(steps, target)
    mounts.add_graft(steps, sandbox, views.share_for(sandbox.view, target, "rw"))
  end
end

---The broker will ask no more about any path that was allowed, or came to exist, meanwhile.
---@param view pcsh.View
---@param before pcsh.View
---@param decision pcsh.Decision
---@return table<string, pcsh.Access>
local function newly_shown(view, before, decision)
  local kinds = {}
  for target, now in pairs(view.shown) do
    local was = before.shown[target]
    if not was or was.mode ~= "rw" and now.mode == "rw" then
      kinds[target] = now.mode == "rw" and "write" or "read"
    end
  end
  -- A secret that is a link opens with its store, wherever it lies.
  for real, reason in pairs(before.hidden) do
    local share, cover = views.share_around(view, real)
    if view.shown[reason.store] and share and share.mode ~= "own" and not cover then
      kinds[real] = kinds[real] or "read"
    end
  end
  local mode = decision.kind == "write" and "rw" or nil
  local granted = decisions.innermost(view.shown, decision.target, mode)
  if granted then
    kinds[granted] = kinds[granted] or decision.kind
  end
  return kinds
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param before pcsh.View
---@param kinds table<string, pcsh.Access>
local function bring_in(steps, sandbox, before, kinds)
  local outermost_first, mounted = lists.sorted_keys(kinds), {}
  for _, granted in ipairs(outermost_first) do
    guard_new_folder(sandbox, before, granted)
    release_files(steps, sandbox, before, granted)
    table.insert(sandbox.granted, granted)
  end
  for _, granted in ipairs(outermost_first) do
    if not path.within_any(granted, mounted) then
      mounted[#mounted + 1] = add_mounts(steps, sandbox, before, granted, kinds[granted])
    end
  end
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision one that allows it, on the host
---@return pcsh.Step[] steps
---@return pcsh.CallVerdict verdict
return function(sandbox, call, decision)
  local before, steps, target = sandbox.view, {}, decision.target
  local made = make_awaited(sandbox.policy, call, target)
  local view, refusal = views.of(sandbox.policy)
  refusal = view and sandboxes.check_mounts(view, before) or refusal
  if not view or refusal or made == "failed" then
    local rule = refusal and refusal.message or "the host can't make it"
    local entry = { kind = decision.kind, target = target, rule = rule }
    require("pcsh.policy.prompts").block(sandbox, entry)
    return {}, "EACCES"
  end
  sandbox.view = view
  if sandbox.view ~= before then
    sandboxes.choose_guarded(sandbox)
    bring_in(steps, sandbox, before, newly_shown(sandbox.view, before, decision))
    if decision.kind == "write" then
      unguard_file(steps, sandbox, target)
    end
    sandboxes.add_zones(steps, sandbox)
    write_rules.add(steps, sandbox)
  else
    write_rules.renew(steps, sandbox)
  end
  local _, way = links.resolve(call.target, before.untrusted)
  local missing = views.missing_links(sandbox.view, way or {})
  if missing[1] then
    mounts.add_late_links(steps, sandbox, missing)
  end
  if made then
    return steps, call.use == "mkdir" and "done" or "made"
  end
  local has_changed = steps[1] or sandbox.has_new_guard or path.within_any(target, sandbox.granted)
  return steps, has_changed and "again" or "unchanged"
end
