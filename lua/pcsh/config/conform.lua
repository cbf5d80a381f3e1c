-- Checks a user's value against a shape.

---@class pcsh.Misfit
---@field keys (string|integer)[] the way to it from the top
---@field shape pcsh.Shape
---@field kind "type"|"key"|"missing"
---@field value? any

---@param shape pcsh.Shape
---@param key any
---@param list table
---@return pcsh.Shape?
local function shape_at(shape, key, list)
  if shape.items and math.type(key) == "integer" then
    -- A nil in a list would hide all that follows it.
    return (key == 1 or list[key - 1] ~= nil) and shape.items or nil
  elseif shape.keys then
    return shape.keys.accepts(key) and shape.values or nil
  end
  return shape.fields and shape.fields[key]
end

---Gives a copy, so that a later change to the user's table is not let in unchecked.
---@param shape pcsh.Shape
---@param value any
---@return any copy
---@return pcsh.Misfit?
local function conform(shape, value)
  local is_table = type(value) == "table"
  if not (shape.accepts and shape.accepts(value) or not shape.accepts and is_table) then
    return nil, { kind = "type", keys = {}, shape = shape, value = value }
  elseif not is_table or not (shape.fields or shape.items or shape.keys) then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    local inner = shape_at(shape, key, value)
    local misfit
    if not inner then
      return nil, { kind = "key", keys = { key }, shape = shape, value = item }
    end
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
