-- `pcsh.run` and the other actions. A command that fails is a result; a refusal is an error.

local declarations = require("pcsh.config.declarations")
local dispatch = require("pcsh.dispatch")
local requests = require("pcsh.request")
local scope = require("pcsh.api.scope")
local shapes = require("pcsh.config.shapes")
local state = require("pcsh.config.state")
local streams = require("pcsh.api.streams")

local M = {}

-- These are also how a recipe cleans up, so they work while it is being ended.
local ALWAYS = { status = true, list = true, stop = true, remove = true }

-- These say where in a table the mistake is.
local STRICTER = {
  command = shapes.argv,
  env = shapes.env,
  filesystem = shapes.filesystem,
  network = shapes.network,
}

---@param action string
---@return pcsh.Shape
local function shape_of(action)
  local fields = {}
  for key, field in pairs(requests.FIELDS) do
    if field.actions:find(action, 1, true) then
      fields[key] = STRICTER[key] or requests.KINDS[field.kind]
    end
  end
  for key, shape in pairs(action == "run" and streams.FIELDS or {}) do
    fields[key] = shape
  end
  fields.size = fields.tier
  return { expects = "a table", fields = fields }
end

---@param message string
local function raise(message)
  scope.raise_if_cancelled()
  require("pcsh.config.errors").raise("%s", message)
end

---@return pcsh.Context
local function lua_context()
  local context = require("pcsh.cli.perform").context()
  function context.spell(field)
    return field == "force" and "force = true" or field
  end
  return context
end

---@param action string
---@param shape pcsh.Shape
---@param given? table
---@return table result
local function perform(action, shape, given)
  local fields = declarations.checked(shape, given or {}, "pcsh." .. action)
  if state.loading then
    raise(("pcsh.%s can't be called while the config loads; call it in a recipe"):format(action))
  elseif fields.size and fields.tier then
    raise("size and tier are one setting; keep one")
  end
  local wait <close> = scope.wait(action, ALWAYS[action])
  local context, finish = lua_context(), nil
  fields.action, fields.tier, fields.size = action, fields.size or fields.tier, nil
  if action == "run" then
    context.io, finish = streams.take(fields, wait)
  end
  local result, refusal = dispatch(fields, context)
  require("pcsh.screen").await_free()
  if finish then
    finish(result)
  end
  -- The event loop has taken a signal that would otherwise have stopped the caller's next line.
  scope.raise_if_cancelled()
  if not result then
    raise(assert(refusal).message)
  elseif finish then
    streams.explain(result, context.io)
  end
  return assert(result)
end

for _, action in ipairs(requests.ACTIONS) do
  local shape
  M[action] = function(given)
    shape = shape or shape_of(action)
    return perform(action, shape, given)
  end
end

return M
