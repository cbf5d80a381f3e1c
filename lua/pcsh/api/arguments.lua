-- The declared arguments and flags of a user's recipe or command.

local suggest = require("pcsh.suggest")

local M = {}

---A function that gives choices only serves completion.
---@param item pcsh.Flag|pcsh.Argument
---@param value any
---@return string? hint none if the value is allowed
local function objection(item, value)
  local choices = item.choices
  if
    type(choices) == "table"
    and choices[1]
    and suggest.nearest(tostring(value), choices) ~= value
  then
    return suggest.hint(tostring(value), choices)
  end
end

---@param items (pcsh.Flag|pcsh.Argument)[]
---@param prefix string before an item's name, in a message
---@param args pcsh.Args
---@return string? mistake
local function settle_each(items, prefix, args)
  for _, item in ipairs(items) do
    local key = item.name:gsub("-", "_")
    local values = type(args[key]) == "table" and args[key] or { args[key] }
    values[1] = values[1] or item.default
    args[key] = item.repeatable and values or values[1]
    for _, value in ipairs(values) do
      local hint = objection(item, value)
      if hint then
        return require("pcsh.text").format("%s can't be %q; %s", prefix .. item.name, value, hint)
      end
    end
  end
end

---Fills in defaults, and holds values to their choices.
---@param command pcsh.Command
---@param args pcsh.Args
---@return string? mistake
function M.settle(command, args)
  return settle_each(command.arguments or {}, "", args)
    or settle_each(command.flags or {}, "--", args)
end

return M
