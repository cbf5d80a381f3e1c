-- Compiles what may not be written, and what is asked for, into the words that the broker and
-- `pcsh policy check` both match against.

local add_questions = require("pcsh.policy.ask_patterns")
local base = require("pcsh.policy.base")
local git = require("pcsh.policy.git")
local git_indirect = require("pcsh.policy.git_indirect")
local git_patterns = require("pcsh.policy.git_patterns")
local globs = require("pcsh.policy.globs")
local host = require("pcsh.host")
local letter_case = require("pcsh.policy.letter_case")
local links = require("pcsh.links")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = { UNSURE = "while its rules are unknown: " }

---@alias pcsh.EntryKind "file"|"folder"|"link"

---@class pcsh.Patterns
---@field words string[]
---@field lists table<integer, "protected"|"deny_write"|"ask_write"> for each word
---@field rules table<integer, string> for each word, as it was written
---@field git_configs string[] words for the files that git may lock
---@field exact? pcsh.ExactPatterns while the words match in any case
---@field unsure? pcsh.Failure why the rules could not be worked out, so that all is protected
---@field places table<string, true> every match is at, or beneath, one of these
---@field tops table<string, true> or beneath one of these, for the patterns of any depth

local PROJECT_FILES = { "./pcsh.lua", ".pi/sandbox.json" }

---@class pcsh.PatternMaker: pcsh.Patterns
---@field root? string
---@field top? string of the work tree that the project is, or lies in
---@field around? string the writable share that holds the project, if one does
---@field tree? string the top, if a folder above the project may be written, or else the project
---@field repository? string the project's, if that is not its .git
---@field indirect pcsh.GitIndirect
---@field kinds table<string, string|false> what was found on the disk
local Maker = {}
Maker.__index = Maker

---@param target string
---@return string|false kind "link" also for what lies beyond a link
function Maker:kind(target)
  if self.kinds[target] == nil then
    local above = self:kind((path.split(target)))
    self.kinds[target] = above == "folder" and host.file_kind(target) or above == "link" and above
  end
  return self.kinds[target]
end

---@param list string
---@param rule string
---@param word string
function Maker:put(list, rule, word)
  local index = #self.words + 1
  self.words[index], self.lists[index], self.rules[index] = word, list, rule
  local trial_link = list == "ask_write" and git_patterns.spare_trial_link(word)
  if trial_link then
    self:put(list, rule, trial_link)
  end
end

---@param list string
---@param target string which is not followed, if it is a link
---@param rule? string what to call it, if not by its path
function Maker:put_name(list, target, rule)
  self:put(list, rule or target, globs.escape(target))
  self.places[target] = true
end

---A rule for a link holds for what it leads to as well, but no exception does: a command can make
---a link of that name.
---@param list string
---@param rule string
---@param line? string the pattern, where that is not the rule itself
---@param root? string
---@param ending? string takes the place of a final slash
function Maker:add(list, rule, line, root, ending)
  line = line or rule
  line = line:find("^!") and globs.past_links_to_home(line) or line
  -- The word for a link's target, below, holds only at the top.
  if line:find("^~/%*%*/") then
    self:add(list, rule, globs.past_links_to_home(line), root, ending)
  end
  local glob, fixed, tail, top = globs.compile(line, root or self.root)
  if not glob or not fixed or not tail then
    return
  elseif ending then
    glob, tail = glob:gsub("/$", "") .. ending, tail:gsub("/$", "") .. ending
  end
  self:put(list, rule, glob)
  local spares = glob:sub(1, 1) == "!"
  self.places[fixed] = not spares or self.places[fixed]
  if top and not spares then
    self.tops[top] = true
  end
  if not spares and self:kind(fixed) == "link" then
    local way, real = links.trace(fixed)
    self.places[real] = true
    self:put(list, rule, globs.escape(real) .. tail)
    for _, link in ipairs(way) do
      self:put(list, rule, "@" .. globs.escape(link.path))
    end
  end
end

---@param maker pcsh.PatternMaker
---@param view pcsh.View
local function add_protected(maker, view)
  local home, root = places.home(), maker.root
  -- The usual places too, since the next run may be without the variables that name others.
  local exact = { home .. places.DATA_IN_HOME, home .. base.PI_FILE_IN_HOME }
  exact[3] = base.pi_file() ~= exact[2] and base.pi_file() or nil
  for _, config in ipairs(require("pcsh.config.protect").folders()) do
    exact = lists.join(exact, { config, config .. "/init.lua", config .. "/lua" })
  end
  -- These may have been linked out of the store, as by a dotfile manager.
  for _, name in ipairs({ "/grants.json", "/default.json", "/trust", "/machines", "/images" }) do
    local stored = places.data() .. name
    exact[#exact + 1] = host.file_kind(stored) == "link" and stored or nil
  end
  local hooks = maker.indirect.hooks_folder
  exact[#exact + 1] = root and hooks and not path.within(root, hooks) and hooks or nil
  for _, list in ipairs({ exact, view.state }) do
    for _, target in ipairs(list) do
      maker:add("protected", target, globs.escape(target))
    end
  end
  -- A link on the way to a file is guarded itself, and not all that it leads to.
  for _, target in ipairs(require("pcsh.config.protect").all()) do
    maker:put_name("protected", target)
  end
  for _, line in ipairs(PROJECT_FILES) do
    maker:add("protected", line)
  end
  git_patterns.protect_hooks(maker)
end

---A nearer marker in a folder above would make that the project, or give it another repository.
---@param maker pcsh.PatternMaker
---@param project pcsh.Project
---@param work_tree? string
local function protect_markers_above(maker, project, work_tree)
  local folder, home = path.split(project.root), places.real_home()
  while not path.within(home, folder) do
    if not project.has_lua then
      maker:put_name("protected", folder .. "/pcsh.lua")
    end
    if not (work_tree and path.within(work_tree, folder)) then
      maker:put_name("protected", folder .. "/.git")
    end
    folder = path.split(folder)
  end
end

---By the policy, since a sandbox's view may lack a grant that it has yet to mount.
---@param policy pcsh.Policy
---@param folder string
---@return string?
local function writable_around(policy, folder)
  local views = require("pcsh.policy.view")
  local view = views.of(policy)
  local share = view and views.share_around(view, (path.split(folder)))
  return share and share.mode == "rw" and share.path or nil
end

---@param maker pcsh.PatternMaker
---@param policy pcsh.Policy
---@param view pcsh.View
local function allow_for_case(maker, policy, view)
  local folders = {}
  for _, share in ipairs(view.shares) do
    local is_ruled = share.mode == "rw" and M.may_match_in(maker, share.path)
    folders[#folders + 1] = is_ruled
        and letter_case.may_be_ignored(policy, share.path)
        and share.path
      or nil
  end
  if folders[1] then
    letter_case.fold(maker, folders)
  end
end

---@return pcsh.PatternMaker
local function new_maker()
  local maker = { words = { "deny" }, lists = {}, rules = {}, places = {}, tops = {} }
  return setmetatable(maker, Maker)
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@return pcsh.Patterns
local function compile(policy, view)
  local root, maker = policy.project and policy.project.root, new_maker()
  maker.root, maker.kinds = root, { ["/"] = "folder", [root or "/"] = "folder" }
  local work_tree = root and require("pcsh.project").work_tree_around(root)
  maker.top, maker.around = work_tree or root, root and writable_around(policy, root)
  maker.tree = maker.around and maker.top or root
  maker.repository = view.repository or root and git.guarded_repository(root, maker.top)
  maker.indirect = root and git_indirect(root, work_tree or root, maker.repository, maker.around)
    or { paths = {}, links = {} }
  add_protected(maker, view)
  if policy.project then
    protect_markers_above(maker, policy.project, work_tree)
  end
  table.insert(maker.words, "deny")
  for _, rule in ipairs(policy.deny_write) do
    maker:add("deny_write", rule)
    local line = policy.denied_by_pi[rule] and globs.as_pi_reads(rule)
      or globs.with_plain_brackets(rule)
    if line then
      maker:add("deny_write", rule, line)
    end
  end
  table.insert(maker.words, "ask")
  add_questions(maker, policy, view)
  allow_for_case(maker, policy, view)
  return maker
end

---Some patterns come from the project's files, which are read by its path and may be read late.
---@param policy pcsh.Policy
---@param view pcsh.View
---@param failed pcsh.FailedLook[] while they were read
---@return string? why some may be missing
local function find_doubt(policy, view, failed)
  local has_moved = policy.project_inode
    and policy.project_inode ~= select(2, host.place_of(policy.project.root))
  return failed[1] and require("pcsh.failed_looks").problem(failed, lists.sorted_keys(view.shown))
    or has_moved and "the project has been moved"
    or nil
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@return pcsh.Patterns
function M.of(policy, view)
  if policy.patterns then
    return policy.patterns
  end
  local failed <close> = host.watch_looks()
  local patterns = compile(policy, view)
  local doubt = find_doubt(policy, view, failed)
  if doubt then
    local maker = new_maker()
    maker:put("protected", M.UNSURE .. doubt, "/*")
    maker.tops["/"], maker.git_configs = true, {}
    maker.unsure = require("pcsh.failure").new("host_error", "%s; try again", doubt)
    patterns = maker
  end
  policy.patterns = patterns
  return patterns
end

---Whether any pattern could match at or beneath a path.
---@param patterns pcsh.Patterns
---@param folder string
---@return boolean
function M.may_match_in(patterns, folder)
  for _, set in ipairs({ patterns.places, patterns.tops }) do
    for place in pairs(set) do
      if path.overlap(place, folder) then
        return true
      end
    end
  end
  return false
end

return M
