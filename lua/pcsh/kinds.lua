-- The kinds of value that requests and config are made of.

local MAX_NAME, MAX_CPUS = 64, 4096

---@param value any
local function is_text(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param value any
---@return boolean
local function is_name(value)
  return type(value) == "string" and #value <= MAX_NAME and value:find("^%w[%w._-]*$") ~= nil
end

---@param value any
local function is_argv(value)
  if type(value) ~= "table" or not is_text(value[1]) or value[1] == "" then
    return false
  end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if not is_text(value[count]) then
      return false
    end
  end
  return true
end

---@param value any
local function is_env(value)
  if type(value) ~= "table" then
    return false
  end
  for name, text in pairs(value) do
    local is_setting = type(text) == "boolean" or is_text(text)
    if not is_text(name) or not name:find("^[^=]+$") or not is_setting then
      return false
    end
  end
  return true
end

---@param parser string
local function parses(parser)
  return function(value)
    local plain = type(value) == "string" or type(value) == "number"
    return plain and require("pcsh.units")[parser](value) ~= nil
  end
end

---@class pcsh.Kind: pcsh.Shape
---@field accepts fun(value: any): any

---@type table<string, pcsh.Kind>
return {
  name = {
    expects = "a name of up to 64 letters, digits and . _ -, with a letter or digit first",
    accepts = is_name,
  },
  -- The part after @ tells apart machines of one name.
  machine = {
    expects = "a machine's name: up to 64 letters, digits and . _ -, with a letter or digit first",
    accepts = function(value)
      return type(value) == "string" and is_name((value:gsub("@%w+$", "")))
    end,
  },
  image = {
    expects = 'an image, such as "host" or "alpine:latest"',
    accepts = function(value)
      return is_text(value) and #value < 4096 and value:find("^[^-%c][^%c]*$")
    end,
  },
  text = {
    expects = "a string that is not empty",
    accepts = function(value)
      return is_text(value) and value ~= ""
    end,
  },
  boolean = {
    expects = "true or false",
    accepts = function(value)
      return type(value) == "boolean"
    end,
  },
  cpus = {
    expects = "a whole number from 1 to " .. MAX_CPUS,
    accepts = function(value)
      return math.type(value) == "integer" and value >= 1 and value <= MAX_CPUS
    end,
  },
  home_mount = {
    expects = "ro, rw or none",
    accepts = function(value)
      return value == "ro" or value == "rw" or value == "none"
    end,
  },
  rules = {
    expects = "a table of rules",
    accepts = function(value)
      return type(value) == "table"
    end,
  },
  argv = {
    expects = 'an array of strings with no NUL, the program first, such as ["uname", "-a"]',
    accepts = is_argv,
  },
  env = { expects = "named variables, such as KEY=VALUE", accepts = is_env },
  size = { expects = "a size, such as 512M or 2G", accepts = parses("parse_size") },
  duration = {
    expects = "a duration, such as 500ms, 90s or 5m",
    accepts = parses("parse_duration"),
  },
}
