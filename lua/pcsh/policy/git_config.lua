-- Reads the text of one of git's config files.

local M = {}

---@param written string what follows the equals sign
---@return string
local function value_of(written)
  local value, is_quoted = "", false
  for part in (written .. '"'):gmatch('([^"]*)"') do
    local before_comment = not is_quoted and part:match("^([^#;]*)[#;]")
    value, is_quoted = value .. (before_comment or part), not is_quoted
    if before_comment then
      break
    end
  end
  return value:match("^.*%S") or ""
end

---@param text string
---@return { key: string, value: string }[] settings a key is "section.name" in lower case,
---or "section.*.name" in a subsection
function M.settings(text)
  local settings, section = {}, ""
  for line in text:gsub("^\u{FEFF}", ""):gmatch("[^\r\n]+") do
    local header, rest =
      line:gsub('^(%s*%[[%w.-]+)%s+".-"%]', "%1.*]"):match("^%s*%[([^%s%]]+)%s*%](.*)$")
    section = header and header:lower() or section
    local name, written = (rest or line):match("^%s*(%a+)%s*=%s*(.*)$")
    if name then
      settings[#settings + 1] = { key = section .. "." .. name:lower(), value = value_of(written) }
    end
  end
  return settings
end

---@param key string
---@return boolean
function M.is_include(key)
  return key == "include.path" or key == "includeif.*.path"
end

return M
