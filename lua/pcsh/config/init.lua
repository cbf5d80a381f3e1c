-- The user's init.lua and the project's pcsh.lua: when they run, and what they declared.

local M = {}

---The rules of one `pcsh.policy{}` call, or of one definition. They are already type-checked.
---@class pcsh.Layer
---@field source string FILE:LINE
---@field filesystem? table<string, any>
---@field network? table<string, any>
---@field env? string[] names of variables that come from the host
---@field require_limits? boolean
---@field allowed_registries? string[]
---@field weaker_isolation? boolean

---@class pcsh.Layers
---@field user pcsh.Layer[]
---@field project pcsh.Layer[]
---@field project_json? { path: string, text: string } the trusted text of .pi/sandbox.json

---@type pcsh.Layers
local layers = { user = {}, project = {} }

---@param _project? pcsh.Project
---@return pcsh.Layers?
---@return pcsh.Failure? failure if the config is broken or not trusted
function M.layers(_project)
  return layers
end

---The project's modules that trusted config loaded, as absolute paths.
---@return string[]
function M.protected_files()
  return {}
end

return M
