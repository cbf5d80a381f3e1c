-- The paths in a command's words that may lead out of the project.

local MOST_BYTES = 4096

local USES_REMOTE = { fetch = true, pull = true, push = true, ["ls-remote"] = true }

---@param found string[]
---@param word string
local function add(found, word)
  word = word:gsub("^%-%a", ""):gsub("^%$HOME/", "~/")
  found[#found + 1] = (word:find("^~?/") or word:find("^%.%./")) and word or nil
end

---`git fetch origin` names a folder too, if that remote is one.
---@param found string[]
---@param project pcsh.Project
local function add_remotes(found, project)
  local top = require("pcsh.project").work_tree_around(project.root)
  for _, config in ipairs(top and require("pcsh.policy.git").own_files(top) or {}) do
    local real = require("pcsh.host").real_path(config)
    for _, setting in ipairs(require("pcsh.policy.git_config").read(real)) do
      if setting.key == "remote.*.url" or setting.key == "remote.*.pushurl" then
        local url = setting.value:gsub("^file://", "")
        add(found, url:find("^%.%./") and top .. "/" .. url or url)
      end
    end
  end
end

---Whole words, and the parts of a script or an option.
---@param plan pcsh.Plan
---@return string[]
return function(plan)
  local argv, found, room = plan.command or {}, {}, MOST_BYTES
  local has_git, uses_remote = (argv[1] or ""):find("%f[%w]git$") ~= nil, false
  for index = 2, #argv do
    local word = argv[index]:sub(1, room)
    room = room - #word
    add(found, word)
    for part in word:gsub(">+%s*[^%s;&|<>()]+", " "):gmatch("[^%s;&|<>()'\"`=,:]+") do
      add(found, part)
      has_git, uses_remote = has_git or part == "git", uses_remote or has_git and USES_REMOTE[part]
    end
  end
  if uses_remote and plan.project then
    add_remotes(found, plan.project)
  end
  return found
end
