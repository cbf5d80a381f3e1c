-- The part of the API that concerns the host.

local uv = require("luv")
local declarations = require("pcsh.config.declarations")
local scope = require("pcsh.api.scope")
local shapes = require("pcsh.config.shapes")
local streams = require("pcsh.api.streams")
local task = require("pcsh.task")

local KINDS = require("pcsh.kinds")

local M = {}

---@type pcsh.Shape
local EXEC = {
  expects = "a table",
  needs = "command",
  fields = {
    command = shapes.argv,
    workdir = KINDS.text,
    env = shapes.env,
    timeout = KINDS.duration,
    io = { expects = "a back end's `context.io`" },
  },
}
for key, shape in pairs(streams.FIELDS) do
  EXEC.fields[key] = shape
end

---@param changes table<string, string|boolean>
---@return table<string, string>
local function own_environment_with(changes)
  local env = uv.os_environ()
  for name, value in pairs(changes) do
    if value ~= true then
      env[name] = value or nil
    end
  end
  return env
end

---@param given table
---@return pcsh.RunResult
function M.exec(given)
  local fields = declarations.checked(EXEC, given, "pcsh.exec")
  local wait <close> = scope.wait("exec")
  local io, finish = streams.take(fields, wait)
  ---@type any
  local options = setmetatable({
    command = fields.command,
    workdir = fields.workdir and require("pcsh.policy.base").expand(fields.workdir)
      or fields.workdir,
    stdin = io.stdin,
    inherit_stdin = io.inherit_stdin or nil,
    max_output = io.max_output,
    env = fields.env and own_environment_with(fields.env),
    -- Nobody has to wait for what they can see and interrupt.
    timeout = fields.timeout or io.inherit and 0 or nil,
  }, { __index = fields.io or io })
  local result, refusal = require("pcsh.exec").run(options)
  require("pcsh.screen").await_free()
  finish(result)
  if not result then
    require("pcsh.config.errors").raise("%s", assert(refusal).message)
  elseif not fields.io then
    streams.explain(result, io)
  end
  return assert(result)
end

---@param duration string|number
function M.sleep(duration)
  declarations.checked(KINDS.duration, duration, "pcsh.sleep")
  local wait <close> = scope.wait("sleep")
  task.await_within(assert(require("pcsh.units").parse_duration(duration)), function(wake)
    wait:on_cancel(wake)
  end)
  require("pcsh.screen").await_free()
  scope.raise_if_cancelled()
end

---@return string? root
function M.project()
  local project = require("pcsh.config").project()
  return project and project.root
end

return M
