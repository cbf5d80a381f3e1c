-- lua-cjson, made exact: integers stay integers, keys are sorted, an empty table is an array unless
-- marked, and what is written is always UTF-8.

local M = {}

local cjson = require("cjson").new()
cjson.decode_invalid_numbers(false)
cjson.decode_max_depth(64)

M.null = cjson.null

local OBJECT = {}

---Marks a table that is to be written as `{}` when it is empty.
---@generic T: table
---@param fields T
---@return T
function M.object(fields)
  return setmetatable(fields, OBJECT)
end

---@param value any
---@return string
function M.encode(value)
  if math.type(value) == "integer" then
    return tostring(value)
  elseif value == math.huge or value == -math.huge then
    -- What a number too large to hold was read as.
    return value > 0 and "1e999" or "-1e999"
  elseif type(value) == "string" then
    return (cjson.encode(require("pcsh.text").valid_utf8(value)):gsub("\\/", "/"))
  elseif type(value) ~= "table" then
    return cjson.encode(value)
  end
  local parts = {}
  if getmetatable(value) ~= OBJECT and (value[1] ~= nil or next(value) == nil) then
    for index, item in ipairs(value) do
      parts[index] = M.encode(item)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do
    parts[#parts + 1] = M.encode(tostring(key)) .. ":" .. M.encode(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param value any
---@return any
local function tidy(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      -- In an array null stays, or the items after it would be lost.
      if item == cjson.null and type(key) == "string" then
        value[key] = nil
      elseif type(item) ~= "string" then
        value[key] = tidy(item)
      end
    end
  end
  return math.type(value) == "float" and math.tointeger(value) or value
end

---A field that is null counts as absent.
---@param text string
---@return any value
---@return string? problem
function M.decode(text)
  -- lua-cjson would take it for the end, and drop the rest.
  local nul = text:find("\0", 1, true)
  if nul then
    return nil, ("Found a NUL byte at character %d"):format(nul)
  end
  local ok, value = pcall(cjson.decode, (text:gsub("^\u{FEFF}", "   ")))
  if not ok then
    return nil, tostring(value)
  end
  return tidy(value)
end

---For a part of a document that may be missing, or of any type.
---@param value any
---@return table
function M.fields(value)
  return type(value) == "table" and value or {}
end

return M
