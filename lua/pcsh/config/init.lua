-- The user's init.lua and the project's pcsh.lua: when they run, and what they declared.

local host = require("pcsh.host")
local places = require("pcsh.places")
local state = require("pcsh.config.state")

local M = {}

---The rules of one `pcsh.policy{}` call, or of one definition. They are already type-checked.
---@class pcsh.Layer
---@field source string FILE:LINE
---@field is_pis? boolean whether it is a sandbox.json
---@field filesystem? table<string, any>
---@field network? table<string, any>
---@field implied? table<string, string[]> file rules that follow from a switch
---@field env? string[] names of variables that come from the host
---@field require_limits? boolean
---@field allowed_registries? string[]
---@field weaker_isolation? boolean

---@class pcsh.Layers
---@field user pcsh.Layer[]
---@field project pcsh.Layer[]
---@field project_json? { path: string, text: string } the trusted text of .pi/sandbox.json

---@param file string of config
---@return boolean
---@return pcsh.Failure? refusal if that can't be told
function M.exists(file)
  local failed <close> = host.watch_looks()
  local kind, _, doubt = host.file_kind(file)
  if doubt == "failed" then
    return false, require("pcsh.failed_looks").refusal(failed)
  end
  return kind ~= nil, doubt and require("pcsh.closed_folders").refuse_config(file)
end

---As `exists`. A folder that is a link to nothing, as after dotfiles have moved, may have held it.
---@param file string of the user's own config
---@return boolean
---@return pcsh.Failure?
function M.users_exists(file)
  local exists, refusal = M.exists(file)
  if exists or refusal then
    return exists, refusal
  end
  local folder, kind = file, nil
  while not kind and folder ~= "/" do
    folder = require("pcsh.path").split(folder)
    kind = host.file_kind(folder)
  end
  if kind == "link" and not host.real_path(folder) then
    local message = "%s is a link to nothing, and may have held your rules; mend or remove it"
    return false, require("pcsh.failure").new("bad_config", message, folder)
  end
  return false
end

---@param project? pcsh.Project
---@return boolean
---@return pcsh.Failure? refusal if that can't be told
local function has_config(project)
  if not project then
    return false
  end
  local has_json, refusal = M.exists(project.root .. state.PROJECT_JSON)
  local has_lua, unknown = project.has_lua, nil
  if not has_lua then
    has_lua, unknown = M.exists(project.root .. state.PROJECT_LUA)
  end
  if project.closed then
    refusal = require("pcsh.closed_folders").refusal(project.closed .. "/config", project.closed)
  end
  refusal = project.unsure or refusal or unknown
  if refusal then
    -- A sandbox can close a folder here, and must not keep anyone from stopping it by that.
    refusal.code = "untrusted"
  end
  return has_lua or has_json, refusal
end

---@return pcsh.Failure?
local function run_files()
  local project, init = M.project(), places.config() .. "/init.lua"
  local has_file, refusal = M.users_exists(init)
  if has_file then
    refusal = require("pcsh.config.loader").run_user(init)
  end
  if refusal then
    return refusal
  end
  -- Its checks hold for what is not refused.
  has_file, state.unseen = has_config(project)
  return has_file and require("pcsh.config.loader").run_project() or nil
end

---@type (fun(): table)?
local take_turn

---Calls that are made side by side all wait for the answer.
---@param confirm fun(question: string): boolean
local function ask_once(confirm)
  take_turn = take_turn or require("pcsh.task").new_queue()
  local _ <close> = take_turn()
  if state.may_ask then
    state.may_ask = false
    local accepted, refusal = require("pcsh.config.accept").ask(confirm)
    state.failure = refusal or state.failure
    if accepted then
      state.failure = require("pcsh.config.loader").run_project()
    end
  end
end

M.project = state.find_project

---Runs the config, once. A project's runs only if it is trusted, or the user says so now.
---@param context? { confirm?: fun(question: string): boolean }
---@return true?
---@return pcsh.Failure? failure "untrusted" or "bad_config"
function M.load(context)
  if not state.started then
    state.started = true
    state.failure = run_files()
  end
  if state.failure and not state.unseen and context and context.confirm then
    ask_once(context.confirm)
  end
  local refusal = state.unseen or state.failure
  return not refusal or nil, refusal
end

---For surfaces whose stdout is read by a program: what config prints goes to stderr.
---@param reserved? false to give it back
---@return boolean? before
function M.reserve_stdout(reserved)
  local before = state.stdout_reserved
  state.stdout_reserved = reserved ~= false
  return before
end

---@param project? pcsh.Project
---@return pcsh.Layers?
---@return pcsh.Failure? failure if the config is broken or not trusted
function M.layers(project)
  local loaded, refusal = M.load()
  if not loaded then
    return nil, refusal
  elseif (project and project.root) == (state.project and state.project.root) then
    return state.layers
  end
  local has_file, unknown = has_config(project)
  if unknown then
    return nil, unknown
  elseif project and has_file then
    local message = "the config of %s is not loaded; run pcsh in that folder"
    return require("pcsh.failure")("untrusted", message, project.root)
  end
  return { user = state.layers.user, project = {} }
end

return M
