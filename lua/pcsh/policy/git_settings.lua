-- The files that the user's git config names. git does without a missing one and says nothing, so
-- a hidden one would give a commit another author, or let it past a hook.

local host = require("pcsh.host")
local path = require("pcsh.path")
local policies = require("pcsh.policy.base")

-- stylua: ignore
local KINDS = {
  ["include.path"] = "file", ["includeif.path"] = "file", ["commit.template"] = "file",
  ["core.excludesfile"] = "file", ["core.attributesfile"] = "file", ["core.hookspath"] = "folder",
}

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
---@param file string where it is, since an include's path starts there
---@return string[] named those that exist
---@return string[] included those of them that are config too
return function(text, file)
  local named, included, section = {}, {}, ""
  for line in text:gsub("^\u{FEFF}", ""):gmatch("[^\r\n]+") do
    local header, rest = line:gsub('^(%s*%[%w+%s+)".-"%]', "%1]"):match("^%s*%[(%w+)[^%]]*%](.*)$")
    section = header and header:lower() or section
    local key, written = (rest or line):match("^%s*(%a+)%s*=%s*(.*)$")
    local kind = key and KINDS[section .. "." .. key:lower()]
    local is_include = section:find("^include") ~= nil
    local target = kind
      and policies.expand(value_of(written), is_include and path.split(file) or nil)
    if target and host.file_kind(host.real_path(target) or "") == kind then
      named[#named + 1] = target
      included[#included + 1] = is_include and target or nil
    end
  end
  return named, included
end
