-- Runs the config files.

local declarations = require("pcsh.config.declarations")
local environment = require("pcsh.config.environment")
local source = require("pcsh.config.source")
local state = require("pcsh.config.state")
local watchdog = require("pcsh.watchdog")

local M = {}

local LIMIT_SECONDS = 2
local TOO_SLOW = "the config was stopped after 2s; look for a loop that never ends, "
  .. "and move slow work into a recipe"

---@param problem any
local function explain(problem)
  return require("pcsh.config.errors").message(problem)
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
  return run("user", file, text)
end

---@return pcsh.Failure?
function M.run_project()
  local root = assert(state.project).root
  local texts, changed = require("pcsh.config.trust").verify(root)
  local lua, json = root .. state.PROJECT_LUA, root .. state.PROJECT_JSON
  if texts and state.project.has_lua and not texts[lua] then
    texts, changed = nil, lua
  end
  state.trusted, state.may_ask = texts or {}, not texts
  if not texts then
    return require("pcsh.config.accept").refusal(root, changed)
  end
  state.layers.project_json = texts[json] and { path = json, text = texts[json] }
  return texts[lua] and run("project", lua, texts[lua])
end

return M
