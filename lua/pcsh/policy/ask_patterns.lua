-- The patterns for what is asked for, and those by which an allowed path lifts the questions.

local base = require("pcsh.policy.base")
local defaults = require("pcsh.policy.defaults")
local git = require("pcsh.policy.git")
local git_patterns = require("pcsh.policy.git_patterns")
local globs = require("pcsh.policy.globs")
local host = require("pcsh.host")
local letter_case = require("pcsh.policy.letter_case")
local path = require("pcsh.path")

---FAT and NTFS also know .git as GIT~1.
local SHORT_NAME_LINES = { "**/*~[1-9]", "**/*~[1-9].*" }

---A grant of the project, or of a folder above it, leaves the questions. One of a path in it lifts
---those there and beneath.
---@param maker pcsh.PatternMaker
---@param target string
local function lift_questions(maker, target)
  local glob = "!" .. globs.escape(target)
  maker:put("ask_write", target, glob)
  maker:put("ask_write", target, glob .. "/**/*")
  for slash in glob:gmatch("()/") do
    if slash > 2 then
      maker:put("ask_write", target, glob:sub(1, slash --[[@as integer]]))
    end
  end
end

---A line of the same or a later layer still holds beneath an allowed path, unless it is about that
---path or a folder above it.
---@param policy pcsh.Policy
---@param target string
---@param rank integer of the rule that allows it
---@return integer count of the lines of ask_write that its lift overrules
local function lines_lifted(policy, target, rank)
  local origins, root = policy.origins.ask_write or {}, policy.project and policy.project.root
  for index = #policy.ask_write, 1, -1 do
    local rule = policy.ask_write[index]
    local glob = origins[rule] and origins[rule].rank >= rank and globs.compile(rule, root)
    local line = glob and globs.with_plain_brackets(rule)
    local plain = line and globs.compile(line, root) or nil
    if not glob or host.match_rules({ "ask", glob, plain }, target, "folder") then
      return index
    end
  end
  return 0
end

---Whether it lies in the project, its repository or its work tree, and is not the whole of one.
---@param maker pcsh.PatternMaker
---@param target string
local function is_part(maker, target)
  local root = maker.root
  local whole = root and path.within_any(target, { root, maker.repository or root, maker.top })
  return root and whole and whole ~= target and not path.within(root, target)
end

---@param maker pcsh.PatternMaker
---@param view pcsh.View
---@param target string
local function holds_gits_files(maker, view, target)
  if path.within(maker.root or "/", target) or path.within(maker.repository or "/", target) then
    return true
  end
  for _, named in ipairs(require("pcsh.lists").join(git.shared_configs(), view.named_by_git)) do
    for _, passed in ipairs(require("pcsh.links").paths_on_way(assert(base.expand(named, "/")))) do
      if passed ~= target and path.within(passed, target) then
        return true
      end
    end
  end
  return false
end

---Outside the project, a grant lifts questions only if it is what one of them asks for, and never
---git's by holding its files.
---@param maker pcsh.PatternMaker
---@param view pcsh.View
---@param target string
local function is_asked_for(maker, view, target)
  local kind = host.file_kind(target)
  local matches = kind ~= "folder" and host.match_rules(maker.words, target, "file")
    or (kind or "folder") == "folder" and host.match_rules(maker.words, target, "folder")
  return matches and not holds_gits_files(maker, view, target)
end

---@param maker pcsh.PatternMaker
---@param policy pcsh.Policy
---@return table<integer, string[]> targets by the line of ask_write that their lifts follow
local function find_lifts(maker, policy)
  local lifts, root = {}, maker.root
  local origins = policy.origins.allow_write
  -- A flag for the same path takes a grant's place among the origins.
  local granted = {}
  for _, written in ipairs(policy.written) do
    granted[written.value] = granted[written.value]
      or written.is_grant and written.rule == "allow_write"
  end
  for _, rule in ipairs(origins and policy.allow_write or {}) do
    local origin = granted[rule] and { literal = true } or origins[rule] or { rank = 0 }
    local target = base.expand(origin.literal and rule or rule:gsub("/%*%*$", ""), root)
    if target and (origin.literal or is_part(maker, target)) then
      local line = origin.literal and #policy.ask_write or lines_lifted(policy, target, origin.rank)
      lifts[line] = lifts[line] or {}
      table.insert(lifts[line], target)
    end
  end
  return lifts
end

---@param maker pcsh.PatternMaker
---@param policy pcsh.Policy
---@param rule string
local function add_question(maker, policy, rule)
  local root = maker.root
  maker:add("ask_write", rule)
  local plain = globs.with_plain_brackets(rule)
  if plain then
    maker:add("ask_write", rule, plain)
  end
  if root and rule == ".pi/**" then
    -- Pi loads the extensions of whichever folder it starts in.
    maker:put("ask_write", rule, globs.escape(root) .. globs.ANY_BUT_DEPENDENCIES .. ".pi/**/*")
  elseif maker.top ~= root and rule == ".husky/**" then
    maker:add("ask_write", rule, nil, maker.top)
  elseif maker.repository and rule == defaults.SPARE_GIT_CONFIG then
    maker:add("ask_write", rule, "!./config", maker.repository)
  end
  if policy.origins.ask_write and policy.origins.ask_write[rule] then
    -- So that one file in such a folder can be granted alone.
    maker:add("ask_write", rule, nil, nil, "/**/*")
  end
end

---@param maker pcsh.PatternMaker
---@param policy pcsh.Policy
---@param view pcsh.View
return function(maker, policy, view)
  local root, lifts = maker.root, find_lifts(maker, policy)
  git_patterns.ask_about_settings(maker)
  for _, line in
    ipairs(root and letter_case.may_be_ignored(policy, root) and SHORT_NAME_LINES or {})
  do
    maker:add("ask_write", letter_case.SHORT_NAMES, line)
  end
  for _, target in ipairs(root and require("pcsh.config.trust").nested_files(root) or {}) do
    maker:add("ask_write", "a nested project's config", globs.escape(target))
  end
  for line = 0, #policy.ask_write do
    if line > 0 then
      add_question(maker, policy, policy.ask_write[line])
    end
    -- All are judged first, since a lift spares the folders above it.
    local due = {}
    for _, target in ipairs(lifts[line] or {}) do
      due[#due + 1] = (is_part(maker, target) or is_asked_for(maker, view, target)) and target
        or nil
    end
    for _, target in ipairs(due) do
      lift_questions(maker, target)
    end
  end
end
