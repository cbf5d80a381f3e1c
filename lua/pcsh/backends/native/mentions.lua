-- The paths in a command's words that may be hidden.

local habits_of = require("pcsh.backends.native.program_habits")

local MOST_BYTES, MOST_DEPTH = 4096, 4

local USES_REMOTE = { fetch = true, ["ls-remote"] = true, pull = true, push = true }

---@class pcsh.Mention
---@field word string
---@field reader? string the program that wants it, and would not open it to find out
---@field is_taken? boolean whether that needs its contents
---@field may_leave boolean whether it is spelled as a path outside the current folder

---@class pcsh.Mentions
---@field [integer] pcsh.Mention
---@field probed string[] what it has tested or made so far
---@field has_moved? boolean whether a relative path no longer starts where the run does

---@param word? string
---@param patterns? string[]
---@return boolean
local function is_one_of(word, patterns)
  for _, pattern in ipairs(patterns or {}) do
    if word and word:match("^" .. pattern) == word then
      return true
    end
  end
  return false
end

---@param habits pcsh.Habits
---@param option string
---@return boolean whether its value is no path
local function takes_other(habits, option)
  return option == "--exclude" or is_one_of(option, habits.others)
end

---@param word string
---@return string
local function spelled_plainly(word)
  return (word:gsub("^%-%a", ""):gsub("^%$HOME/", "~/"):gsub("^%${HOME}/", "~/"):gsub("^%./", ""))
end

---@param found pcsh.Mentions
---@param word string
---@param reader? string
---@param is_entered? boolean whether that goes there, as by `-C`
local function add(found, word, reader, is_entered)
  local is_option = word:find("^%-")
  word = spelled_plainly(word)
  local is_rooted = word:find("^~?/")
  local is_sure = reader and (is_rooted or not found.has_moved)
  for _, probed in ipairs(is_sure and found.probed or {}) do
    is_sure = is_sure and not require("pcsh.path").within(probed, word)
  end
  -- A bare name may well be a pattern, or an option's value.
  local is_taken = is_sure and not is_option and (habits_of(reader or "").takes or is_entered)
  local may_leave = (is_rooted or word:find("^%.%./")) ~= nil
  if may_leave or is_taken or is_sure and not is_option and word:find("[^/]/[^/]") then
    found[#found + 1] = {
      word = word,
      reader = is_sure and reader or nil,
      is_taken = is_taken,
      may_leave = may_leave,
    }
  end
end

---@param found pcsh.Mentions
---@param word? string
local function add_probed(found, word)
  found.probed[#found.probed + 1] = word and word:find("^[^-]") and spelled_plainly(word) or nil
end

---`git fetch origin` names a folder too, if that remote is one.
---@param found pcsh.Mentions
---@param project? pcsh.Project
local function add_remotes(found, project)
  local top, urls = project and require("pcsh.project").work_tree_around(project.root), {}
  for _, config in ipairs(top and require("pcsh.policy.git").own_files(top) or {}) do
    local real = require("pcsh.host").real_path(config)
    for _, setting in ipairs(require("pcsh.policy.git_config").read(real)) do
      if setting.key == "remote.*.url" or setting.key == "remote.*.pushurl" then
        urls[#urls + 1] = setting.value:gsub("^file://", "")
      end
    end
  end
  for _, url in ipairs(urls) do
    local is_meant = #urls == 1 and not found.has_moved
    add(found, url:find("^%.%./") and top .. "/" .. url or url, is_meant and "git" or nil)
  end
end

---@param found pcsh.Mentions
---@param words string[] of a git command
---@param project? pcsh.Project
local function add_repository(found, words, project)
  local operands, is_elsewhere = {}, false
  for index = 2, #words do
    local is_option = words[index]:find("^%-") or takes_other(habits_of("git"), words[index - 1])
    operands[#operands + 1] = not is_option and words[index] or nil
    is_elsewhere = is_elsewhere or words[index] == "-C"
  end
  local verb, repository = operands[1], operands[2] or "origin"
  if USES_REMOTE[verb] and repository:find("^%w[%w._-]*$") and not is_elsewhere then
    add_remotes(found, project)
  elseif USES_REMOTE[verb] or verb == "clone" then
    add(found, repository, not is_elsewhere and "git" or nil)
  end
end

---@class pcsh.MentionedCall
---@field program string
---@field habits pcsh.Habits
---@field words string[]

---@param call pcsh.MentionedCall
---@param options string[]
---@return boolean
local function has_option(call, options)
  for index = 2, #call.words do
    if is_one_of(call.words[index], options) then
      return true
    end
  end
  return false
end

---@param call pcsh.MentionedCall
---@param index integer
---@return boolean?
local function is_written(call, index)
  local outputs, word = call.habits.outputs, call.words[index]
  return is_one_of(call.words[index - 1], outputs)
    or is_one_of(word:match("^(%-%a)[/.~$]"), outputs)
    or call.habits.makes_last and index == #call.words and not has_option(call, outputs or {})
end

---Whether the word is a path that the program reads, and not a pattern or where it writes.
---@param call pcsh.MentionedCall
---@param index integer
---@param operands integer how many came before it
---@return boolean?
local function is_read(call, index, operands)
  local program, option = call.program, call.words[index - 1]
  if option == "-C" then
    return true
  elseif program == "rm" then
    return has_option(call, { "%-%a*[rR]%a*", "%-%-recursive" })
  elseif program == "find" then
    return operands == index - (call.words[2]:find("^%-[HLP]$") and 3 or 2)
  end
  local is_pattern = program == "rg" and operands == 0 and not has_option(call, { "%-%-files" })
  local is_other = is_pattern or takes_other(call.habits, option)
  return call.habits.looks and not is_other and not is_written(call, index)
end

---@param words string[]
---@return string
local function program_of(words)
  return (words[1] or ""):match("[^/]*$")
end

---@param words string[] of one command
---@return string[][] commands that it runs in turn, as a wrapper or as a shell with `-c`
local function inner_commands(words)
  local habits = habits_of(program_of(words))
  for index = 2, #words do
    local word, before = words[index], words[index - 1]
    if habits.is_shell and before:find("^%-%a*c$") then
      return require("pcsh.backends.native.script_words")(word)
    end
    local is_value = before:find("^%-%a*[osu]$") or before == "--signal" or before == "--unset"
    if not (is_value or word:find("^%-") or word:find("^%.?%d") or word:find("^[%w_]+=")) then
      return habits.wraps and { table.move(words, index, #words, 1, {}) } or {}
    end
  end
  return {}
end

---@param found pcsh.Mentions
---@param words pcsh.SimpleCommand
---@param project? pcsh.Project
---@param depth integer
local function add_command(found, words, project, depth)
  for _, inner in ipairs(depth < MOST_DEPTH and inner_commands(words) or {}) do
    add_command(found, inner, project, depth + 1)
  end
  local program, operands = program_of(words), 0
  local call = { program = program, habits = habits_of(program), words = words }
  for index = 2, #words do
    local word = words[index]
    local is_entered = words[index - 1] == "-C" and (program ~= "git" or operands == 0)
    add(found, word, is_read(call, index, operands) and program or nil, is_entered)
    operands = operands + (word:find("^%-") and 0 or 1)
    -- A part of a word, such as a pattern, need not be meant as a path.
    for part in word:gsub(">%s*[^%s;&|<>()]+", " "):gmatch("[^%s;&|<>()'\"`=,:]+") do
      add(found, part)
    end
  end
  for index = 2, #words do
    add_probed(found, (call.habits.probes or is_written(call, index)) and words[index] or nil)
  end
  add_probed(found, words.output)
  if program == "git" then
    add_repository(found, words, project)
  end
  local stays = project and words[2] == project.current
  found.has_moved = found.has_moved or (program == "cd" or program == "pushd") and not stays
end

---@param plan pcsh.Plan
---@return pcsh.Mention[] mentions a script's first, in their order
return function(plan)
  local argv, found, room = {}, { probed = {} }, MOST_BYTES
  for index, word in ipairs(plan.command or {}) do
    argv[index] = room > 0 and word:sub(1, room) or nil
    room = room - #word - 1
  end
  add_command(found, argv, plan.project, 0)
  return found
end
