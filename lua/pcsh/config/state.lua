-- What this process knows of the config.

---@class pcsh.ConfigState
---@field project? pcsh.Project
---@field located? boolean whether the project has been looked for
---@field started? boolean
---@field loading? "user"|"project" whose file is running
---@field running_at? string FILE:LINE of the recipe or command that is running
---@field failure? pcsh.Failure
---@field unseen? pcsh.Failure why the project's config may not be all that there is
---@field may_ask? boolean whether a yes from the user would mend the failure
---@field lacks_trust? boolean whether the last module that could not be loaded was untrusted
---@field stdout_reserved? boolean
---@field trusted? table<string, string> the text of each of the project's trusted files, by path
---@field texts table<string, string> the text of each file that was compiled, by path
---@field checking table<thread, true?> the tasks that work for a check
---@field mapped_at table<thread, string?> FILE:LINE of the function that each task of a map calls
---@field unexplained table<any, table> how each run ended that nobody watched, by its result
---@field loaded_files table<string, true> those that users' code has loaded
---@field layers pcsh.Layers
local M = {
  PROJECT_LUA = "/pcsh.lua",
  PROJECT_JSON = "/.pi/sandbox.json",
  texts = {},
  checking = setmetatable({}, { __mode = "k" }),
  mapped_at = setmetatable({}, { __mode = "k" }),
  unexplained = setmetatable({}, { __mode = "k" }),
  loaded_files = {},
  layers = { user = {}, project = {} },
}

---The project is found once, so that nothing a sandbox plants can move it under a recipe.
---@return pcsh.Project?
function M.find_project()
  if not M.located then
    M.located, M.project = true, require("pcsh.project").find()
  end
  return M.project
end

return M
