-- Reads git's config files.

local defaults = require("pcsh.policy.defaults")
local files = require("pcsh.files")

local M = {}

local ESCAPES = { ["\n"] = "", n = "\n", t = "\t", b = "\b" }

---@param text string
---@param at integer just after the equals sign
---@return string value
---@return integer next
local function read_value(text, at)
  local parts, blank, is_quoted = {}, "", false
  while true do
    local plain, mark, after = text:match('^([^"\\#; \t\r\n]*)(.?)()', at)
    local is_blank = not is_quoted and mark:find("[ \t\r]")
    if plain ~= "" or mark == '"' or mark == "\\" then
      -- Blanks count only between two parts of the value.
      parts[#parts + 1], blank = blank .. plain ~= "" and blank .. plain or nil, ""
    end
    at = after
    if mark == "" or mark == "\n" or not is_quoted and mark:find("[#;]") then
      return table.concat(parts), at - #mark
    elseif is_blank then
      blank = parts[1] and blank .. mark or ""
    elseif mark == '"' then
      is_quoted = not is_quoted
    elseif mark == "\\" then
      local escaped = ESCAPES[text:sub(at, at)] or text:sub(at, at)
      parts[#parts + 1], at = escaped ~= "" and escaped or nil, math.min(at, #text) + 1
    else
      parts[#parts + 1] = mark
    end
  end
end

---@param text string
---@param at integer
---@return string? section
---@return integer next
---@return string? subsection
local function read_header(text, at)
  local name, mark, after = text:match('^%[([%w.-]*)[ \t\r]*(["%]])()', at)
  if not name then
    return nil, at
  end
  local subsection
  if mark == '"' then
    local unescaped = text:match("^[^\n]*", after):gsub("\\.", "__")
    local length = select(2, unescaped:find('"]', 1, true)) or #unescaped
    subsection, after = text:sub(after, after + length - 3):gsub("\\(.)", "%1"), after + length
  end
  local is_nested = mark == '"' or name:find(".", 1, true)
  return name:match("^[^.]*"):lower() .. (is_nested and ".*" or ""), after, subsection
end

---A line that git would refuse is passed over.
---@param text string
---@return { key: string, value: string }[] settings a key is "section.name" in lower case,
---or "section.*.name" in a subsection
---@return string[] submodules the name of each section for one
function M.settings(text)
  text = text:gsub("^\u{FEFF}", ""):gsub("\r\n", "\n")
  local settings, section, at = {}, "", text:find("%S")
  local submodules = {}
  while at do
    local header, after, subsection = read_header(text, at)
    local name, start = text:match("^(%a[%w-]*)[ \t]*=()", at)
    if header then
      section = header
      submodules[#submodules + 1] = header == "submodule.*" and subsection or nil
    elseif name then
      local value
      value, after = read_value(text, start)
      value = value:match("^%Z*")
      local key, optional = section .. "." .. name:lower(), value:match("^:%(optional%)(.*)")
      settings[#settings + 1] = { key = key, value = value }
      -- To a newer git the prefix only lets a path be missing. To an older one it is part of it.
      settings[#settings + 1] = optional and { key = key, value = optional }
    else
      after = text:match("^[^\n]*()", at)
    end
    at = text:find("%S", after)
  end
  return settings, submodules
end

---@param real? string a file's path, without links
---@return { key: string, value: string }[] settings none if no plain file is there
---@return string[] submodules
function M.read(real)
  return M.settings(real and files.read_plain(real, defaults.MAX_GIT_CONFIG_BYTES) or "")
end

---@param setting { key: string, value: string }
---@return string? script the path that a hook's command starts with
function M.hook_script(setting)
  if setting.key ~= "hook.*.command" and setting.key ~= "core.fsmonitor" then
    return nil
  end
  local first = setting.value:match("^[\"']([^\"']*)") or setting.value:match("^[^%s;&|<>]*")
  return first:find("/") and first or nil
end

---@param key string
---@return boolean
function M.is_include(key)
  return key == "include.path" or key == "includeif.*.path"
end

---As git reads a setting that names a path. Another user's `~NAME` is left as it is.
---@param value string
---@param folder? string where a relative one starts
---@return string?
function M.path(value, folder)
  local host = require("pcsh.host")
  local user, rest = value:match("^~([^/]+)(.*)$")
  local home = user and user == host.user_name() and host.home_of(host.uid)
  return require("pcsh.policy.base").expand(home and home .. rest or value, folder)
end

return M
