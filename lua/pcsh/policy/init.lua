-- The rules in force for one run: the layers, each laid over those before it.

local base = require("pcsh.policy.base")
local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")

local M = {}

---Most runs have nothing but the built-in rules, and then no more code is loaded.
---@param request table
---@param config pcsh.Layers
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
local function has_layers(request, config, machine, definition)
  local always, session = base.grant_files(machine)
  local pi_file, is_unseen = require("pcsh.config").users_exists(base.pi_file())
  return config.user[1]
    or config.project[1]
    or config.project_json
    or definition and definition.layers and definition.layers[1]
    or base.home_mount(machine, definition)
    or next(request.filesystem or {})
    or next(request.network or {})
    or pi_file
    or is_unseen
    or host.file_kind(always)
    or session and host.file_kind(session)
end

---@param request pcsh.Request|{}
---@param project? pcsh.Project
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
---@return pcsh.Policy?
---@return pcsh.Failure?
function M.for_run(request, project, machine, definition)
  local config, refusal = require("pcsh.config").layers(project)
  local policy
  if config and has_layers(request, config, machine, definition) then
    policy, refusal = require("pcsh.policy.stack")(request, config, project, machine, definition)
  elseif config then
    policy = base.builtin(project)
    base.set_place(policy, request, machine, definition)
  end
  return policy, refusal
end

---The host's variables that a sandbox may have.
---@param policy pcsh.Policy
---@param on_host boolean whether the image is `host`
---@return table<string, string>
function M.environment(policy, on_host)
  return base.variables(policy.env, on_host and defaults.host_env or nil)
end

---Lays a plan's own variables over an environment, and takes out those that it withholds.
---@param env table<string, string>
---@param plan pcsh.Plan
function M.finish_environment(env, plan)
  for name, value in pairs(plan.env) do
    env[name] = value
  end
  for name in pairs(plan.withheld or {}) do
    env[name] = nil
  end
end

return M
