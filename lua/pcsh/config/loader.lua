-- Runs the config files.

local uv = require("luv")
local declarations = require("pcsh.config.declarations")
local environment = require("pcsh.config.environment")
local path = require("pcsh.path")
local source = require("pcsh.config.source")
local state = require("pcsh.config.state")
local watchdog = require("pcsh.watchdog")

local M = {}

local LIMIT_SECONDS = 2
local TOO_SLOW = "the config was stopped after 2s; look for a loop that never ends, "
  .. "and move slow work into a recipe"

---@type table<string, true>
local is_protected = {}

---@param file? string
local function add_protected(file)
  if
    file
    and not is_protected[file]
    and state.project
    and path.within(file, state.project.root)
  then
    is_protected[file] = true
    table.insert(state.protected_files, file)
  end
end

---Keeps sandboxes from writing a file, where it or what it links to is in the project.
---@param file string
function M.protect(file)
  if not is_protected[file] then
    add_protected(file)
    add_protected(uv.fs_realpath(file))
  end
end

---A manager of dotfiles may link the user's modules to a project, one by one or as a folder.
---@param file string
local function protect_links(file)
  local kind = require("pcsh.host").file_kind(file)
  if kind == "link" then
    M.protect(file)
  end
  for _, name in ipairs(kind == "folder" and require("pcsh.files").list(file) or {}) do
    protect_links(file .. "/" .. name)
  end
end

---@param problem any
local function explain(problem)
  return require("pcsh.config.errors").explain(problem).message
end

---@param whose "user"|"project"
---@param file string
---@param text string
---@return pcsh.Failure?
local function run(whose, file, text)
  local chunk, problem = source.compile(file, text, environment[whose]())
  local ok = false
  if chunk then
    state.loading = whose
    watchdog.start_limit(LIMIT_SECONDS, "wall", file, TOO_SLOW)
    ok, problem = xpcall(chunk, explain)
    watchdog.end_limit()
    if ok then
      ok, problem = xpcall(declarations.finish, explain)
    end
    state.loading = nil
  end
  local code = state.lacks_trust and "untrusted" or "bad_config"
  return not ok and { code = code, message = problem } or nil
end

---@param file string
---@return pcsh.Failure?
function M.run_user(file)
  local text, problem = source.read(file)
  if not text then
    return problem and { code = "bad_config", message = file .. " " .. problem }
  end
  M.protect(file)
  protect_links(path.split(file) .. "/lua")
  return run("user", file, text)
end

---@return pcsh.Failure?
function M.run_project()
  local root = assert(state.project).root
  local texts, changed = require("pcsh.config.trust").verify(root)
  state.trusted, state.may_ask = texts or {}, not texts
  if not texts then
    return require("pcsh.config.accept").refusal(root, changed)
  end
  for file in pairs(texts) do
    M.protect(file)
  end
  local lua, json = root .. state.PROJECT_LUA, root .. state.PROJECT_JSON
  state.layers.project_json = texts[json] and { path = json, text = texts[json] }
  return texts[lua] and run("project", lua, texts[lua])
end

return M
