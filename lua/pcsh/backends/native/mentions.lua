-- The paths in a command's words that may lead out of the project.

local MOST_BYTES = 4096

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

---These look whether a path exists before they read it, and give up if it doesn't.
local LOOKERS =
  set_of("cd cp diff du file find install ls pushd realpath rg rsync sort stat tar tree")
local SHELLS = set_of("ash bash dash ksh sh zsh")
local LEADERS = set_of("! { do elif else exec if then time until while")
local USES_REMOTE = set_of("fetch ls-remote pull push")

---@class pcsh.Mention
---@field word string
---@field reader? string the program that is sure to want it, and would not open it to find out

---@param found pcsh.Mention[]
---@param word string
---@param reader? string
local function add(found, word, reader)
  word = word:gsub("^%-%a", ""):gsub("^%$HOME/", "~/")
  if word:find("^~?/") or word:find("^%.%./") then
    found[#found + 1] = { word = word, reader = reader }
  end
end

---`git fetch origin` names a folder too, if that remote is one.
---@param found pcsh.Mention[]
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
    add(found, url:find("^%.%./") and top .. "/" .. url or url, #urls == 1 and "git" or nil)
  end
end

---@param text string
---@return fun(): string?
local function parts_of(text)
  return text:gmatch("[^%s;&|<>()'\"`=,:]+")
end

---@param found pcsh.Mention[]
---@param words string[] of one command
---@param project? pcsh.Project
local function add_command(found, words, project)
  local program, uses_remote, before = (words[1] or ""):match("[^/]*$"), false, #found
  local is_looker = LOOKERS[program]
  for index = 2, #words do
    local word, is_entered = words[index], words[index - 1] == "-C"
    local reader = (is_looker or is_entered) and program or nil
    add(found, word, reader)
    for part in parts_of(word:gsub(">+%s*[^%s;&|<>()]+", " ")) do
      -- A part of a word, such as a pattern, need not be meant as a path.
      add(found, part)
    end
    uses_remote = uses_remote or program == "git" and USES_REMOTE[word]
    is_looker = is_looker or uses_remote or program == "git" and word == "clone"
  end
  if uses_remote and #found == before then
    add_remotes(found, project)
  end
end

---@param found pcsh.Mention[]
---@param script string
---@param project? pcsh.Project
local function add_script(found, script, project)
  -- What follows the start of a here-document may be mere text.
  local commands = script:gsub("<<.*", ""):gsub("%d?>+&?%s*[^%s;&|<>()]+", " ")
  for command in commands:gmatch("[^\n;&|()`]+") do
    local words = {}
    for word in command:gsub("%f[^%s%z]#.*", ""):gsub("['\"]", ""):gmatch("%S+") do
      local leads = not words[1] and (LEADERS[word] or word:find("^[%w_]+="))
      words[#words + 1] = not leads and word or nil
    end
    add_command(found, words, project)
  end
end

---@param plan pcsh.Plan
---@return pcsh.Mention[] mentions a script's first, in their order
return function(plan)
  local argv, found, room = {}, {}, MOST_BYTES
  for index, word in ipairs(plan.command or {}) do
    argv[index] = word:sub(1, room)
    room = room - #argv[index]
  end
  if argv[3] and SHELLS[argv[1]:match("[^/]*$")] and argv[2]:find("^%-%a*c$") then
    add_script(found, argv[3], plan.project)
  end
  add_command(found, argv, plan.project)
  return found
end
