-- What a path's place among the mounts says of it, before any pattern is looked at.

local decisions = require("pcsh.policy.decisions")
local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")
local quiet = require("pcsh.policy.quiet")
local views = require("pcsh.policy.view")

local M = {}

local OWN_TEMPORARY = { "/dev/shm", table.unpack(places.TEMPORARY) }
local OWN_HOME, OWN_TMP = "the sandbox's own home", "the sandbox's own /tmp"

M.OWN_TEMPORARY = OWN_TEMPORARY

local built_in, by_reason = decisions.built_in, decisions.by_reason

---@param target string
---@return boolean
function M.is_kernels(target)
  return path.within_any(target, defaults.kernel_folders) ~= nil
    and not path.within(target, "/dev/shm")
end

---Tools keep their folders under names with a dot, and Go in ~/go.
---@param name string in home
---@return boolean
function M.is_tools_name(name)
  return name:sub(1, 1) == "." or name == "go"
end

---Whether the host has a folder there, directly in home, that is for the user's work.
---@param target string
---@return boolean
function M.is_users_folder(target)
  local parent, name = path.split(target)
  return parent == places.real_home()
    and not M.is_tools_name(name)
    and host.file_kind(target .. "/.") == "folder"
end

---@param policy pcsh.Policy
---@param target string
---@return boolean
local function is_beside_project(policy, target)
  local above, home = views.above_project(policy.project), places.real_home()
  if not above or not path.within(target, above) then
    return false
  end
  return not (path.within(home, above) and path.within(target, home))
end

---Whether a write that no share takes lands in the sandbox's own home or /tmp. One into a folder
---that only the host has is meant for the host.
---@param policy pcsh.Policy
---@param view pcsh.View
---@param target string
---@return boolean
local function is_absorbed(policy, view, target)
  local parent, quietness = path.split(target), quiet.kind_of(policy, target)
  local home = places.real_home()
  local top = path.within(parent, home) and parent:match("^/[^/]+", #home + 1)
  if quietness == "cache" then
    return true
  elseif is_beside_project(policy, target) or top and M.is_users_folder(home .. top) then
    return false
  elseif quietness or host.file_kind(parent) ~= "folder" then
    return true
  elseif path.within(home, parent) or parent == path.within_any(parent, OWN_TEMPORARY) then
    return true
  end
  -- Such as ~/.cabal, which is there for its `bin`. A repository of dotfiles is the user's work.
  for shown, reason in pairs(view.shown) do
    if reason.origin.rank == 0 and path.within(shown, parent) then
      return not require("pcsh.project").work_tree_around(parent)
    end
  end
  return false
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param kind "read"|"write"
---@param target string
---@param strict? boolean
---@return pcsh.Ruling?
local function in_own_folders(policy, view, kind, target, strict)
  local in_home = path.within(target, places.real_home())
  local temporary = not in_home and path.within_any(target, OWN_TEMPORARY)
  local is_own
  if kind == "write" then
    is_own = (temporary or in_home and not strict) and is_absorbed(policy, view, target)
  else
    is_own = (temporary or in_home and strict) and not host.file_kind(target)
  end
  return is_own and built_in("allow", in_home and OWN_HOME or OWN_TMP, "own") or nil
end

---@param policy pcsh.Policy
---@param target string
---@return boolean
local function is_images(policy, target)
  if
    policy.on_host
    or path.within(target, places.real_home())
    or path.within_any(target, OWN_TEMPORARY)
  then
    return false
  end
  local top = path.within_any(target, defaults.system)
    or path.within_any(target, defaults.image_system)
  return top ~= nil or not host.file_kind(target)
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param kind "read"|"write"
---@param target string in no share of the host's
---@param strict? boolean
---@return pcsh.Ruling
local function outside_shares(policy, view, kind, target, strict)
  local own = in_own_folders(policy, view, kind, target, strict)
  if own then
    return own
  elseif M.is_kernels(target) then
    local is_usable = kind == "read"
      or require("pcsh.policy.named_paths").is_own_device(
        target:match("^/dev/pts/") and "/dev/pts" or target
      )
    local verdict = (is_usable and not strict or target == "/dev/null") and "allow" or "deny"
    return built_in(verdict, "the sandbox's own devices and processes", "own")
  elseif is_images(policy, target) then
    return built_in("allow", "the image's own files", "own")
  elseif kind == "write" then
    return built_in("ask", "outside allow_write")
  end
  local place = path.within_any(target, OWN_TEMPORARY) and "own" or "host"
  return by_reason("ask", view.hidden, target) or built_in("ask", "outside allow_read", place)
end

---@param view pcsh.View
---@param share pcsh.Share
---@param kind "read"|"write"
---@param target string
---@param strict? boolean
---@return pcsh.Ruling
local function inside_share(view, share, kind, target, strict)
  if kind == "read" then
    local ruling = assert(by_reason("allow", view.shown, target))
    local is_system = ruling.pattern == defaults.SYSTEM
    return strict and is_system and built_in("ask", "outside allow_read") or ruling
  elseif share.mode == "rw" then
    return assert(by_reason("allow", view.shown, target, "rw"))
  elseif share.mode == "layered" and not strict then
    return built_in("allow", OWN_HOME, "own")
  end
  return built_in("ask", "outside allow_write")
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param kind "read"|"write"
---@param target string without links
---@param strict? boolean
---@return pcsh.Ruling
function M.rule_on(policy, view, kind, target, strict)
  local state = path.within_any(target, view.state)
  if state then
    return decisions.by_rule("deny", "protected", state)
  end
  local awaited = by_reason("allow", view.awaited, target)
  local share, cover = views.share_around(view, target)
  if awaited then
    return awaited
  elseif cover then
    return assert(by_reason("ask", view.hidden, target))
  elseif share and share.mode ~= "own" then
    return inside_share(view, share, kind, target, strict)
  end
  return outside_shares(policy, view, kind, target, strict)
end

return M
