-- Checks a user's value against a shape.

---@class pcsh.Misfit
---@field keys (string|integer)[] the way to it from the top
---@field shape pcsh.Shape
---@field kind "type"|"key"|"missing"
---@field value? any

local type, pairs, number_type = type, pairs, math.type

---A rule that a table inherits must not be dropped without a word.
---@param value table
---@param fields table<string, pcsh.Shape>
---@return table
local function with_inherited(value, fields)
  local meta = getmetatable(value)
  if type(meta) ~= "table" or type(meta.__index) ~= "table" then
    return value
  end
  local all = {}
  for key, shape in pairs(fields) do
    -- A function that the field can't hold is a method of its class.
    if type(value[key]) ~= "function" or shape.accepts and shape.accepts(value[key]) then
      all[key] = value[key]
    end
  end
  for key, item in pairs(value) do
    all[key] = item
  end
  return all
end

---Gives a copy, so that a later change to the user's table is not let in unchecked.
---@param shape pcsh.Shape
---@param value any
---@return any copy
---@return pcsh.Misfit?
local function conform(shape, value)
  -- Division gives 2.0 where a whole number is meant.
  value = number_type(value) == "float" and math.tointeger(value) or value
  local accepts, is_table = shape.accepts, type(value) == "table"
  if not (accepts and accepts(value) or not accepts and is_table) then
    return nil, { kind = "type", keys = {}, shape = shape, value = value }
  end
  local fields, items, keys = shape.fields, shape.items, shape.keys
  if not is_table or not (fields or items or keys) then
    return value
  end
  local copy = {}
  for key, item in pairs(fields and with_inherited(value, fields) or value) do
    local inner = fields and fields[key] or keys and keys.accepts(key) and shape.values
    -- A nil in a list would hide all that follows it.
    if items and (key == 1 or number_type(key) == "integer" and value[key - 1] ~= nil) then
      inner = items
    elseif not inner then
      return nil, { kind = "key", keys = { key }, shape = shape, value = item }
    end
    local misfit
    copy[key], misfit = conform(inner, item)
    if misfit then
      table.insert(misfit.keys, 1, key)
      return nil, misfit
    end
  end
  if shape.needs and copy[shape.needs] == nil then
    return nil, { kind = "missing", keys = {}, shape = shape }
  end
  return copy
end

return conform
