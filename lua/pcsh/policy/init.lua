-- The rules in force for one run.

local defaults = require("pcsh.policy.defaults")
local failure = require("pcsh.failure")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@class pcsh.Policy
---@field allow_read string[] absolute paths that the user named
---@field allow_write string[]
---@field show_home boolean whether the built-in rules show anything of home but the project
---@field env string[] names of variables that come from the host, beyond the built-in ones
---@field require_limits? boolean

---@return pcsh.Policy
function M.builtin()
  return { allow_read = {}, allow_write = {}, show_home = true, env = {} }
end

---@param rule string
---@param base string
---@return string
function M.expand(rule, base)
  if rule == "~" or rule:sub(1, 2) == "~/" then
    return path.absolute(places.home() .. rule:sub(2), "/")
  end
  return path.absolute(rule, base)
end

---@param request pcsh.Request
---@param project? pcsh.Project
---@param machine? pcsh.Machine
---@param _definition? pcsh.Definition
---@return pcsh.Policy?
---@return pcsh.Failure?
function M.for_run(request, project, machine, _definition)
  local policy = M.builtin()
  M.add_home_mount(policy, machine and machine.record and machine.record.home_mount)
  local network_rule = next(request.network or {})
  if network_rule then
    local message = "the network rule %q can't be enforced yet: a sandbox has only its own loopback"
    return failure("unsupported", message, network_rule)
  end
  local base = project and project.current or require("luv").cwd() or "/"
  for kind, rules in pairs(request.filesystem or {}) do
    if kind ~= "allow_read" and kind ~= "allow_write" then
      return failure("unsupported", "the file rule %q can't be enforced yet", kind)
    end
    for _, rule in ipairs(rules) do
      local target = M.expand(rule, base)
      if rule == "" or not require("pcsh.host").file_kind(target) then
        return failure("bad_request", "cannot allow %q: there is no such file or folder", rule)
      end
      table.insert(policy[kind], target)
    end
  end
  return policy
end

---@param policy pcsh.Policy
---@param mode? "ro"|"rw"|"none"
function M.add_home_mount(policy, mode)
  policy.show_home = mode ~= "none"
  if mode == "ro" or mode == "rw" then
    table.insert(mode == "ro" and policy.allow_read or policy.allow_write, (places.home()))
  end
end

---The host's variables that a sandbox may have.
---@param policy pcsh.Policy
---@param on_host boolean whether the image is `host`
---@return table<string, string>
function M.environment(policy, on_host)
  local env = {}
  for _, names in ipairs({ defaults.env, policy.env, on_host and defaults.host_env or nil }) do
    for _, name in ipairs(names) do
      if name:sub(-1) == "*" then
        local prefix = name:sub(1, -2)
        for candidate, value in pairs(require("luv").os_environ()) do
          if candidate:sub(1, #prefix) == prefix then
            env[candidate] = value
          end
        end
      else
        env[name] = os.getenv(name)
      end
    end
  end
  return env
end

return M
