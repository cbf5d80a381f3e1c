-- Reads pi-sandbox's sandbox.json files, as they are.

local commented_json = require("pcsh.policy.commented_json")
local failure = require("pcsh.failure")
local keys = require("pcsh.policy.pi_keys")
local lists = require("pcsh.lists")
local text = require("pcsh.text")

local M = {}

local SECTIONS = { filesystem = true, network = true }

local DENYING = { deny_read = true, deny_write = true, denied_domains = true }

local EXPECTS = {
  list = "an array of strings",
  boolean = "true or false",
  table = "an object",
  seconds = "a number, 0 or more",
}

---@class pcsh.PiFiles
---@field global? pcsh.Layer
---@field project? pcsh.Layer
---@field displaced table<string, true> the lists for which pi-sandbox's defaults don't apply
---@field settings table
---@field warnings string[]

---@param value any
---@param kind string
---@return boolean
local function has_kind(value, kind)
  if kind == "seconds" then
    return type(value) == "number" and value >= 0
  elseif kind ~= "list" or type(value) ~= "table" then
    return type(value) == kind
  end
  for key, item in pairs(value) do
    if math.type(key) ~= "integer" or type(item) ~= "string" or item:find("\0", 1, true) then
      return false
    end
  end
  return true
end

---@param proxy table
---@param warn fun(format: string, ...: any)
---@return table<string, string>
local function check_proxy(proxy, warn)
  local kept = {}
  for key, value in pairs(proxy) do
    if (key == "http" or key == "https" or key == "noProxy") and type(value) == "string" then
      kept[key] = value
    else
      local message =
        "in network.parentProxy, %q is ignored: it takes http, https and noProxy, each"
      warn(message .. " a string", tostring(key))
    end
  end
  return kept
end

---@param key string
---@param name string the list's name in pcsh
---@param rules string[]
---@param warn fun(format: string, ...: any)
---@return string[] rules without the blank ones, and those that can't be had
local function check_list(key, name, rules, warn)
  local kept, layers = {}, require("pcsh.policy.layers")
  for _, rule in ipairs(rules) do
    local is_unfit = layers.is_never_shared(name, rule)
    if is_unfit then
      warn("in %s, %q is ignored: it is never shared with a sandbox; name folders in it", key, rule)
    elseif
      layers.PATH_LISTS[name]
      and require("pcsh.policy.globs").needs_search(rule, name == "deny_read")
    then
      warn("in %s, %q holds only where ** stands for no folder; name deeper paths", key, rule)
    elseif rule:find("^%s") or rule:find("%s$") then
      warn("in %s, %q starts or ends with a space", key, rule)
    end
    if rule:find("%S") and not is_unfit then
      kept[#kept + 1] = rule
    end
  end
  return kept
end

---@param value any what should have been a list
---@return string[]
local function strings_in(value)
  local found = {}
  for _, item in ipairs(type(value) == "table" and value or { value }) do
    found[#found + 1] = has_kind({ item }, "list") and item or nil
  end
  return found
end

---@param key string
---@return string
local function hint_for(key)
  local known = lists.join({ "filesystem", "network" }, lists.sorted_keys(keys.RULES))
  table.sort(known)
  return require("pcsh.suggest").hint(key, known, "the manual's policy page lists the keys")
end

---@param found pcsh.PiFiles
---@param layer table
---@param key string
---@param value any
local function take(found, layer, key, value)
  local function warn(format, ...)
    table.insert(found.warnings, layer.source .. ": " .. text.format(format, ...))
  end
  local section, name, kind = table.unpack(keys.RULES[key] or {})
  if section and has_kind(value, kind) then
    local holder = section == "settings" and found.settings or layer[section]
    holder[name] = kind == "list" and check_list(key, name, value, warn)
      or name == "parent_proxy" and check_proxy(value, warn)
      or value
    found.displaced[name] = true
  elseif DENYING[name] and strings_in(value)[1] then
    warn("%s must be %s; only the strings in it count", key, EXPECTS.list)
    layer[section][name] = check_list(key, name, strings_in(value), warn)
  elseif section or SECTIONS[key] then
    warn("%s is ignored: it must be %s", key, EXPECTS[kind or "table"])
  elseif keys.NOT_HONOURED[key] then
    if value ~= (keys.TRUE_BY_DEFAULT[key] or false) then
      warn("%s is ignored: %s", key, keys.NOT_HONOURED[key])
    end
  elseif not keys.NOT_NEEDED[key] then
    warn("the key %q is unknown, and is ignored; %s", key, hint_for(key))
  end
end

---@param found pcsh.PiFiles
---@param file string
---@param source string
---@return pcsh.Layer?
---@return pcsh.Failure?
local function to_layer(found, file, source)
  local document, refusal = commented_json.parse(file, source)
  if not document then
    return nil, refusal
  end
  local layer = { source = file, is_pis = true, filesystem = {}, network = {} }
  for key, value in pairs(document) do
    if SECTIONS[key] and type(value) == "table" and not value[1] then
      for name, item in pairs(value) do
        take(found, layer, key .. "." .. name, item)
      end
    elseif key:find(".", 1, true) then
      local message = "%s: the key %q is unknown, and is ignored; put it into its section"
      table.insert(found.warnings, text.format(message, file, key))
    else
      take(found, layer, key, value)
    end
  end
  return layer
end

---@param global_file string
---@param project_file? { path: string, text: string }
---@return pcsh.PiFiles?
---@return pcsh.Failure?
function M.read(global_file, project_file)
  local found, refusal = { displaced = {}, settings = {}, warnings = {} }, nil
  local source, problem = require("pcsh.files").read(global_file, commented_json.MAX_BYTES + 1)
  if source then
    found.global, refusal = to_layer(found, global_file, source)
  elseif require("pcsh.host").file_kind(global_file) then
    return failure("bad_config", "cannot read %s", problem)
  end
  if project_file and not refusal then
    found.project, refusal = to_layer(found, project_file.path, project_file.text)
  end
  if refusal then
    return nil, refusal
  end
  local last = found.project or found.global
  if last and found.settings.allow_git_config then
    last.implied = { ask_write = { require("pcsh.policy.defaults").SPARE_GIT_CONFIG } }
  end
  table.sort(found.warnings)
  return found
end

return M
