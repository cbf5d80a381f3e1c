-- File systems that take a name in any case, as a memory stick's or a Windows drive in WSL.

local host = require("pcsh.host")

local M = { SHORT_NAMES = "short names, which may stand for any file" }

---A word that matches nothing, and keeps the others at their places.
local NO_PATH = "!/"

---FUSE and network mounts don't say, so they count until a trial has shown otherwise.
---@param policy pcsh.Policy
---@param folder string
---@return boolean
function M.may_be_ignored(policy, folder)
  local says = host.ignores_case and host.ignores_case(folder)
  if says == nil then
    return host.file_kind(folder) == "folder" and not (policy.minds_case or {})[folder]
  end
  return says
end

---Only two such files side by side are proof. A look for another spelling of what is there can meet
---a stale cache, and renames a folder for every process in it.
---@param folder string
---@return boolean
local function holds_both_cases(folder)
  local uv, files, lists = require("luv"), require("pcsh.files"), require("pcsh.lists")
  local lower, made = ".pcsh-" .. files.unique_name():lower(), {}
  for _, name in ipairs({ lower, lower:upper() }) do
    local file = uv.fs_open(folder .. "/" .. name, "wx", tonumber("600", 8))
    made[#made + 1] = file and uv.fs_close(file) and name or nil
  end
  local names = made[2] and files.list(folder) or {}
  for _, name in ipairs(made) do
    uv.fs_unlink(folder .. "/" .. name)
  end
  return lists.has(names, lower) and lists.has(names, lower:upper())
end

---@param words string[]
---@return string[]
local function in_any_case(words)
  local changed = {}
  for index, word in ipairs(words) do
    changed[index] = word:find("^%a") and word .. ":any_case" or word
  end
  return changed
end

---The words as they would be if those folders minded case.
---@class pcsh.ExactPatterns
---@field folders string[]
---@field words string[]
---@field git_configs string[]

---Has the patterns match in any case, for the sake of those folders.
---@param patterns pcsh.Patterns
---@param folders string[]
function M.fold(patterns, folders)
  local exact = { folders = folders, words = patterns.words, git_configs = patterns.git_configs }
  patterns.words, patterns.git_configs = in_any_case(exact.words), in_any_case(exact.git_configs)
  for index, rule in pairs(patterns.rules) do
    exact.words[index] = rule == M.SHORT_NAMES and NO_PATH or exact.words[index]
  end
  patterns.exact = exact
end

---Tries each folder once, and goes back to the exact words if all mind case. That writes there, so
---it waits until a verdict hangs on it. Nothing else is looked up afresh, since a command may have
---changed the disk.
---@param policy pcsh.Policy
---@param patterns pcsh.Patterns
function M.try_to_unfold(policy, patterns)
  local exact, minds = patterns.exact, policy.minds_case or {}
  policy.minds_case = minds
  for _, folder in ipairs(exact and exact.folders or {}) do
    if minds[folder] == nil then
      minds[folder] = holds_both_cases(folder)
    end
    if not minds[folder] then
      return
    end
  end
  if exact then
    patterns.words, patterns.git_configs, patterns.exact = exact.words, exact.git_configs, nil
  end
end

return M
