-- Gives the broker the rules that it writes by.

local uv = require("luv")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local places = require("pcsh.places")
local views = require("pcsh.policy.view")
local write_patterns = require("pcsh.policy.patterns")

local M = {}

---The project could be moved away from its rules, and a work tree's mark from where git looks.
---@param sandbox pcsh.Sandbox
---@return pcsh.Step
local function fixing_step(sandbox)
  local step, project = { "fix_in_place" }, sandbox.policy.project
  for _, folder in ipairs({ project and project.root, table.unpack(sandbox.marked) }) do
    step[#step + 1] = folder
    step[#step + 1] = layout.other_spelling(sandbox.site, folder)
  end
  return step
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@return pcsh.Step[] steps
function M.add(steps, sandbox)
  local patterns = write_patterns.of(sandbox.policy, sandbox.view)
  local words, configs = patterns.words, patterns.git_configs
  sandbox.guard_words = words
  steps[#steps + 1] = lists.extend({ "git_configs" }, configs)
  steps[#steps + 1] = fixing_step(sandbox)
  -- All runs lock one folder. A read-only home may have no store for that.
  local lock = host.file_kind(places.data()) and places.data() or "/"
  steps[#steps + 1] = lists.extend({ "guard", lock }, words)
  return steps
end

---A trial of letter case may have changed the words that the broker has.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
function M.renew(steps, sandbox)
  local patterns = sandbox.policy.patterns
  if patterns and sandbox.guard_words and patterns.words ~= sandbox.guard_words then
    M.add(steps, sandbox)
    sandbox.has_new_guard = true
  end
end

---The write rules take a while to compile, and many commands write nothing. So the broker asks for
---them at the first write.
---@param sandbox pcsh.Sandbox
---@param number integer of its question
function M.send(sandbox, number)
  sandbox.job:answer(M.add({}, sandbox), number, "again")
end

---By the listing alone, since a look at a dead mount would hang.
---@param home string
---@return string[] folders home itself, if it can't be listed
local function users_folders(home)
  local folders, listing = {}, uv.fs_scandir(home)
  if not listing then
    return { home }
  end
  for name, kind in uv.fs_scandir_next, listing do
    local is_users = kind ~= "file" and not require("pcsh.policy.placement").is_tools_name(name)
    folders[#folders + 1] = is_users and path.join(home, name) or nil
  end
  return folders
end

---Background children will have nobody to ask.
---@param sandbox pcsh.Sandbox
function M.leave(sandbox)
  if sandbox.plan.unbrokered then
    return
  end
  local home = places.real_home()
  local above = views.stand_in_above(sandbox.view, sandbox.policy.project)
  local step = { "for_host", above and not path.within(home, above) and above or nil }
  for target in pairs(sandbox.view.awaited) do
    step[#step + 1] = target
  end
  for _, folder in ipairs(users_folders(home)) do
    step[#step + 1] = folder
  end
  local patterns = write_patterns.of(sandbox.policy, sandbox.view)
  require("pcsh.policy.letter_case").try_to_unfold(sandbox.policy, patterns)
  sandbox.job:answer(M.add({ step }, sandbox), 0, "again")
end

return M
