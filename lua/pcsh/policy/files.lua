-- Whether a path may be read or written, and by which rule. The broker's questions, `pcsh policy
-- check` and Pi's file tools all come here.

local decisions = require("pcsh.policy.decisions")
local host = require("pcsh.host")
local letter_case = require("pcsh.policy.letter_case")
local links = require("pcsh.links")
local path = require("pcsh.path")
local patterns = require("pcsh.policy.patterns")
local placement = require("pcsh.policy.placement")
local places = require("pcsh.places")
local views = require("pcsh.policy.view")

local M = {}

---@class pcsh.DecideOptions
---@field strict? boolean system folders are asked for, and so are writes that home would keep
---@field entry? pcsh.EntryKind what is to be made or removed; a link is then not followed

---@param policy pcsh.Policy
---@param view pcsh.View
---@param target string
---@param entry? string
---@return pcsh.Ruling?
local function by_pattern(policy, view, target, entry)
  local compiled = patterns.of(policy, view)
  local kind = (entry == "folder" or entry == "link") and entry or "file"
  ---@cast kind pcsh.EntryKind
  local index, matched = host.match_rules(compiled.words, target, kind)
  if compiled.exact and host.match_rules(compiled.exact.words, target, kind) ~= index then
    letter_case.try_to_unfold(policy, compiled)
    index, matched = host.match_rules(compiled.words, target, kind)
  end
  if not index then
    return nil
  end
  local list, rule = compiled.lists[index], compiled.rules[index]
  local origin = (policy.origins[list] or {})[rule]
  local ruling = decisions.by_rule(list == "ask_write" and "ask" or "deny", list, rule, origin)
  ruling.matched = matched
  return ruling
end

---A protected link is not written through, wherever it leads.
---@param policy pcsh.Policy
---@param view pcsh.View
---@param named string a path whose folder has no links
---@return pcsh.Ruling?
local function by_link_on_the_way(policy, view, named)
  local seen = {}
  while host.file_kind(named) == "link" and not seen[named] do
    local ruling = by_pattern(policy, view, named)
    if ruling and ruling.verdict == "deny" then
      ruling.link = named
      return ruling
    end
    seen[named] = true
    local text = require("luv").fs_readlink(named) or named
    named = M.name_of(text:sub(1, 1) == "/" and text or path.join((path.split(named)), text))
  end
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@param named string
---@param real string
---@param options pcsh.DecideOptions
---@return pcsh.Ruling
local function rule_on_write(policy, view, named, real, options)
  local placed = placement.rule_on(policy, view, "write", real, options.strict)
  local matched
  if placed.place == "host" then
    matched = by_pattern(policy, view, real, options.entry or host.file_kind(real))
  end
  if matched and matched.verdict == "deny" then
    return matched
  end
  local at_link = named ~= real and by_link_on_the_way(policy, view, named)
  return at_link or placed.verdict == "allow" and matched or placed
end

---Follows the links in all but a path's last name.
---@param target string absolute
---@return string
function M.name_of(target)
  local folder, name = path.split(target)
  return path.absolute(name, links.follow(folder))
end

---Whether the user could do it on the host, and pcsh could share it.
---@param kind string
---@param target string without links
---@return boolean
function M.is_possible(kind, target)
  if target == "/" or placement.is_kernels(target) then
    return false
  end
  local existing = target
  while kind == "write" and not host.file_kind(existing) do
    existing = path.split(existing)
  end
  return require("luv").fs_access(existing, kind == "read" and "R" or "W") == true
end

---@param policy pcsh.Policy
---@param kind string
---@param target string without links
---@return string? why a run would be refused once the path is granted
function M.why_unseen(policy, kind, target)
  local view = views.of(policy)
  local named_paths = require("pcsh.policy.named_paths")
  local refusal = view and select(2, named_paths.refuse_unseen(view, target, kind == "write"))
  return refusal and refusal.message
end

---Whether the user could do it on the host, and the path could be added to a sandbox that runs.
---@param policy pcsh.Policy
---@param decision pcsh.Decision
---@param wanted string
---@return boolean
function M.is_grantable(policy, decision, wanted)
  if decision.matched then
    return true
  end
  return not places.is_own_inside(wanted)
    and M.is_possible(decision.kind, wanted)
    and not M.why_unseen(policy, decision.kind, wanted)
end

---@param policy pcsh.Policy
---@param kind "read"|"write"
---@param target string absolute
---@param options? pcsh.DecideOptions
---@return pcsh.Decision
function M.decide(policy, kind, target, options)
  options = options or {}
  local view, refusal = views.of(policy)
  local named = M.name_of(target)
  local real = options.entry == "link" and named or links.follow(named)
  local decision
  if not view then
    decision = decisions.built_in("deny", assert(refusal).message)
  elseif kind == "read" then
    decision = placement.rule_on(policy, view, kind, real, options.strict)
  else
    decision = rule_on_write(policy, view, named, real, options)
  end
  ---@cast decision pcsh.Decision
  decision.kind, decision.target = kind, real
  return decision
end

return M
