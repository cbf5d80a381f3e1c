-- Whether a path may be read or written, and by which rule. The broker's questions, `pcsh policy
-- check` and Pi's file tools all come here.

local defaults = require("pcsh.policy.defaults")
local globs = require("pcsh.policy.globs")
local host = require("pcsh.host")
local links = require("pcsh.policy.links")
local path = require("pcsh.path")
local patterns = require("pcsh.policy.patterns")
local places = require("pcsh.places")
local quiet = require("pcsh.policy.quiet")
local views = require("pcsh.policy.view")

local M = {}

local KERNEL_FOLDERS = { "/proc", "/sys", "/dev" }
local OWN_TEMPORARY = { "/tmp", "/var/tmp", "/dev/shm" }

---@class pcsh.Decision
---@field verdict "allow"|"ask"|"deny"
---@field kind pcsh.Access
---@field target string without links
---@field list? string the list that the rule is in
---@field pattern? string the rule as it was written
---@field rule string both, or a few words where no list decides
---@field source string
---@field place "host"|"own" whether the path is the host's, or the sandbox's own
---@field matched? string the part of the target that a pattern matched

---@class pcsh.DecideOptions
---@field strict? boolean system folders are asked for, and so are writes that home would keep
---@field entry? pcsh.EntryKind what is to be made, if it doesn't exist

---@param verdict "allow"|"ask"|"deny"
---@param rule string
---@param place? "own"
---@return table
local function built_in(verdict, rule, place)
  return { verdict = verdict, rule = rule, source = "built-in", place = place }
end

---@param verdict "allow"|"ask"|"deny"
---@param list string
---@param pattern string
---@param origin? pcsh.Origin
---@return table
local function by_rule(verdict, list, pattern, origin)
  local source = origin and origin.source or "built-in"
  return {
    verdict = verdict,
    list = list,
    pattern = pattern,
    rule = list .. " " .. pattern,
    source = source,
  }
end

---@param verdict "allow"|"ask"|"deny"
---@param reasons table<string, pcsh.Reason>
---@param target string
---@param mode? "rw" counts only those with that mode
---@return table? decision by the innermost
local function by_reason(verdict, reasons, target, mode)
  local best
  for folder, reason in pairs(reasons) do
    local fits = path.within(target, folder) and (not mode or reason.mode == mode)
    best = fits and #folder > #(best or "") and folder or best
  end
  local reason = reasons[best]
  return reason and by_rule(verdict, reason.list, reason.rule, reason.origin)
end

---@param lines string[]
---@param target string
---@param project? pcsh.Project
---@return string? matched
local function match_lines(lines, target, project)
  local words, folder = { "ask" }, project and path.split(project.root)
  while folder and not path.within(target, folder) do
    folder = path.split(folder)
  end
  for _, line in ipairs(lines) do
    local mark, name = line:match("^(!?)([^/~][^/]*)$")
    words[#words + 1] = name and folder and globs.compile(mark .. "./" .. name, folder)
      or not name and globs.compile(line, project and project.root)
      or nil
  end
  return (select(2, host.match_rules(words, target, "folder")))
end

---Whether a path stays hidden without a prompt.
---@param policy pcsh.Policy
---@param target string
---@return "cache"|"quiet"|nil
function M.quietness(policy, target)
  return match_lines(quiet.CACHES, target) and "cache"
    or match_lines(policy.quiet or quiet.PATHS, target, policy.project) and "quiet"
    or nil
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param target string
---@param entry? string
---@return table?
local function by_pattern(policy, view, target, entry)
  local compiled = patterns.of(policy, view)
  entry = (entry == "folder" or entry == "link") and entry or "file"
  local index, matched = host.match_rules(compiled.words, target, entry --[[@as pcsh.EntryKind]])
  if index then
    local list, rule = compiled.lists[index], compiled.rules[index]
    local origin = (policy.origins[list] or {})[rule]
    local decision = by_rule(list == "ask_write" and "ask" or "deny", list, rule, origin)
    decision.matched = matched
    return decision
  end
end

---Whether a write that no share takes lands in the sandbox's own home or /tmp. One into a folder
---that only the host has is meant for the host.
---@param policy pcsh.Policy
---@param view pcsh.View
---@param target string
local function is_absorbed(policy, view, target)
  local parent, above = path.split(target), views.above_project(policy.project)
  local _, home = places.home()
  if host.file_kind(parent) ~= "folder" or M.quietness(policy, target) then
    return true
  elseif
    above
    and path.within(target, above)
    and not (path.within(home, above) and path.within(target, home))
  then
    return false
  end
  for _, share in ipairs(view.shares) do
    if path.within(share.path, parent) then
      return true
    end
  end
  return parent == path.within_any(parent, OWN_TEMPORARY)
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param kind "read"|"write"
---@param target string in no share of the host's, or under a cover
---@param strict? boolean
---@return table
local function outside_shares(policy, view, kind, target, strict)
  local in_home = path.within(target, (select(2, places.home())))
  local temporary = not in_home and path.within_any(target, OWN_TEMPORARY)
  local rule = in_home and "the sandbox's own home" or "the sandbox's own /tmp"
  if
    kind == "write"
    and (temporary or in_home and not strict)
    and is_absorbed(policy, view, target)
  then
    return built_in("allow", rule, "own")
  elseif kind == "read" and (temporary or in_home and strict) and not host.file_kind(target) then
    return built_in("allow", rule, "own")
  elseif not temporary and path.within_any(target, KERNEL_FOLDERS) then
    local allowed = kind == "read" and not strict or target == "/dev/null"
    return built_in(allowed and "allow" or "deny", "the sandbox's own devices and processes", "own")
  elseif
    not policy.on_host
    and not in_home
    and (path.within_any(target, defaults.system) or not host.file_kind(target))
  then
    return built_in("allow", "the image's own files", "own")
  end
  local hidden = kind == "read" and by_reason("ask", view.hidden, target)
  return hidden
    or built_in("ask", "outside allow_" .. kind, kind == "read" and temporary and "own" or nil)
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param kind "read"|"write"
---@param target string
---@param strict? boolean
---@return table
local function by_place(policy, view, kind, target, strict)
  local share, cover = views.share_around(view, target)
  local awaited = by_reason("allow", view.awaited, target)
  if path.within_any(target, view.state) then
    return by_rule("deny", "protected", assert(path.within_any(target, view.state)))
  elseif awaited then
    return awaited
  elseif cover then
    return assert(by_reason("ask", view.hidden, target))
  elseif not share or share.mode == "own" then
    return outside_shares(policy, view, kind, target, strict)
  elseif kind == "write" and share.mode == "layered" and not strict then
    return built_in("allow", "the sandbox's own home", "own")
  elseif kind == "write" and share.mode ~= "rw" then
    return built_in("ask", "outside allow_write")
  end
  local decision = assert(by_reason("allow", view.shown, target, kind == "write" and "rw" or nil))
  return strict and decision.pattern == "system folders" and built_in("ask", "outside allow_read")
    or decision
end

---Whether the user could do it on the host, and pcsh could share it.
---@param kind string
---@param target string without links
---@return boolean
function M.is_possible(kind, target)
  local existing = target
  while kind == "write" and not host.file_kind(existing) do
    existing = path.split(existing)
  end
  return target ~= "/"
    and (not path.within_any(target, KERNEL_FOLDERS) or path.within(target, "/dev/shm"))
    and require("luv").fs_access(existing, kind == "read" and "R" or "W") == true
end

---@param policy pcsh.Policy
---@param kind "read"|"write"
---@param target string absolute
---@param options? pcsh.DecideOptions
---@return pcsh.Decision
function M.decide(policy, kind, target, options)
  options = options or {}
  local view, refusal = views.of(policy)
  local folder, name = path.split(target)
  local named = path.absolute(name, links.follow(folder))
  local real = options.entry == "link" and named or links.follow(named)
  local decision = view and by_place(policy, view, kind, real, options.strict)
    or built_in("deny", assert(refusal).message)
  if view and kind == "write" and decision.place ~= "own" then
    local matched = named ~= real and by_pattern(policy, view, named)
      or by_pattern(policy, view, real, options.entry or host.file_kind(real))
    decision = matched and (matched.verdict == "deny" or decision.verdict == "allow") and matched
      or decision
  end
  decision.kind, decision.target, decision.place = kind, real, decision.place or "host"
  return decision
end

return M
