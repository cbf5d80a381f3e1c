-- File systems that take a name in any case, as a memory stick's or a Windows drive in WSL.

local host = require("pcsh.host")

local M = { SHORT_NAMES = "short names, which may stand for any file" }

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

---Tries each folder once. That writes there, so it waits until a verdict hangs on it.
---@param policy pcsh.Policy
---@param folders string[]
---@return boolean has_changed whether any turned out to mind case; the policy is then compiled anew
function M.try(policy, folders)
  local minds, has_changed = policy.minds_case or {}, false
  policy.minds_case = minds
  for _, folder in ipairs(folders) do
    if minds[folder] == nil then
      minds[folder] = holds_both_cases(folder)
      has_changed = has_changed or minds[folder]
    end
  end
  if has_changed then
    policy.view, policy.patterns = nil, nil
  end
  return has_changed
end

return M
