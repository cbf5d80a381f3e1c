-- Checks what users declare, and turns it into the registry's entries.

local conform = require("pcsh.config.conform")
local registry = require("pcsh.registry")
local shapes = require("pcsh.config.shapes")
local state = require("pcsh.config.state")

local M = {}

-- These start before any config has run.
local FIXED_COMMANDS = { trust = true, tool = true, mcp = true, completion = true }

---@type pcsh.Definition[] those that wait for the end of their file, which may yet declare a parent
local unfinished = {}

---@return string
local function caller()
  return require("pcsh.config.errors").place() or "the config"
end

---Raises an error at the user's line unless the value fits.
---@param shape pcsh.Shape
---@param value any
---@param kind string
---@param name? string
---@return any copy
function M.checked(shape, value, kind, name)
  local copy, misfit = conform(shape, value)
  if misfit then
    local subject = name and ("%s %q"):format(kind, name) or kind
    require("pcsh.config.misfits").raise(caller(), subject, misfit)
  end
  return copy
end

---@param command pcsh.Command
---@return pcsh.Command
local function as_session(command)
  local body = command.run
  command.is_users = true
  command.arguments = command.arguments or command.takes_command and {} or nil
  function command.run(args)
    return require("pcsh.api.session").command(command, body, args)
  end
  return command
end

---@type table<string, fun(name: string, value: any): any>
local ENTRIES = {
  recipe = function(_, recipe)
    return as_session(recipe)
  end,
  command = function(name, command)
    -- An alias of that name would be found first.
    registry.aliases:remove(name)
    return as_session(command)
  end,
  check = function(name, check)
    return function(request)
      return require("pcsh.api.check")(name, check, request)
    end
  end,
  backend = function(name, backend)
    return require("pcsh.api.backend")(name, backend)
  end,
  sandbox = function(name, fields)
    local definitions = require("pcsh.config.definitions")
    local definition = definitions.draft(name, fields, caller())
    unfinished[#unfinished + 1] = state.loading and definition or nil
    return state.loading and definition or definitions.complete(definition)
  end,
}

---@param kind string
---@param name any
---@param value any
---@return any entry
function M.admit(kind, name, value)
  if not shapes.name.accepts(name) then
    M.checked(shapes.name, name, "the name given to pcsh." .. kind)
  elseif FIXED_COMMANDS[name] and (kind == "command" or kind == "alias") then
    require("pcsh.config.errors").raise("the command %q can't be replaced", name)
  end
  local copy = M.checked(shapes[kind], value, kind, name)
  return ENTRIES[kind] and ENTRIES[kind](name, copy) or copy
end

---Called at the end of each config file.
function M.finish()
  for _, definition in ipairs(unfinished) do
    require("pcsh.config.definitions").complete(definition)
  end
  unfinished = {}
end

---@param rules table
function M.policy(rules)
  local layer = M.checked(shapes.policy, rules, "pcsh.policy")
  layer.source = caller()
  table.insert(state.layers[state.loading or "project"], layer)
end

return M
