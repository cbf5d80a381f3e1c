-- Says what is wrong with a user's table, and on which line.

local errors = require("pcsh.config.errors")
local state = require("pcsh.config.state")
local text = require("pcsh.text")

local M = {}

---Lua knows only the line on which a call starts, so the keys are looked for in the text after it.
---@param place string FILE:LINE
---@param keys (string|integer)[]
---@return string place
function M.locate(place, keys)
  local file, first = place:match("^(.*):(%d+)$")
  if not file then
    return place
  end
  local source = (state.texts[file] or ""):gsub("\r\n?", "\n")
  local number, wanted, found = 0, 1, tonumber(first)
  for line in (source .. "\n"):gmatch("(.-)\n") do
    number = number + 1
    if number > found and line:find("^%s*pcsh%.") then
      break
    end
    local from = number >= found and not line:find("^%s*%-%-") and 1 or nil
    while from and keys[wanted] do
      if type(keys[wanted]) == "string" then
        local key = tostring(keys[wanted]):gsub("%p", "%%%0")
        from = select(2, line:find("%f[%w_]" .. key .. "[\"'%]%s]*=", from))
        found = from and number or found
      end
      wanted = from and wanted + 1 or wanted
    end
  end
  return file .. ":" .. found
end

---@param keys (string|integer)[]
---@param count integer
---@return string
local function spell(keys, count)
  local parts = {}
  for index = 1, count do
    local key = keys[index]
    parts[index] = type(key) == "string" and "." .. key or ("[%s]"):format(key)
  end
  return (table.concat(parts):gsub("^%.", ""))
end

---@param value any
---@return string
function M.shown(value)
  if type(value) == "string" then
    return text.quote(value)
  elseif type(value) == "table" then
    return next(value) and "this table" or "an empty table"
  end
  return type(value) == "function" and "a function" or tostring(value)
end

---@param key string
---@param shape pcsh.Shape that has no such key
---@return string
local function hint_for(key, shape)
  for name, inner in pairs(shape.fields) do
    if inner.fields and not inner.items and inner.fields[key] then
      return ("it belongs in %s = { ... }"):format(name)
    end
  end
  return errors.hint(key, shape.fields)
end

---@param misfit pcsh.Misfit
---@return string
local function describe(misfit)
  local keys, shape = misfit.keys, misfit.shape
  local key = keys[#keys]
  local whole, parent = spell(keys, #keys), spell(keys, #keys - 1)
  local subject = whole == "" and "it" or whole
  if misfit.kind == "missing" then
    return ("%s needs %s"):format(subject, shape.needs)
  elseif misfit.kind == "type" then
    return ("%s must be %s, not %s"):format(subject, shape.expects, M.shown(misfit.value))
  elseif shape.items and math.type(key) == "integer" and key < 1 then
    return ("%s must begin at [1], but has [%d]; for `arg`, write { ... }"):format(parent, key)
  elseif shape.items and math.type(key) == "integer" then
    return ("%s[%d] is nil, in the middle of a list"):format(parent, key - 1)
  elseif shape.fields and not shape.items and type(key) == "string" then
    local within = parent == "" and "" or " in " .. parent
    return text.format("unknown key %q%s; %s", key, within, hint_for(key, shape))
  end
  if key == 1 and parent == "" and shape.fields and shape.fields.command then
    return "the words belong in command = { ... }"
  end
  local stray = type(key) == "string" and "the key " .. text.quote(key)
    or M.shown(misfit.value) .. " with no key"
  return ("%s must be %s, but has %s"):format(parent == "" and "it" or parent, shape.expects, stray)
end

---@param place string FILE:LINE of the call
---@param subject string such as `sandbox "web"`
---@param misfit pcsh.Misfit
function M.raise(place, subject, misfit)
  error(("%s: %s: %s"):format(M.locate(place, misfit.keys), subject, describe(misfit)), 0)
end

return M
