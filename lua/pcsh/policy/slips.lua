-- Rules that are valid, and most likely don't mean what their author meant.

local host = require("pcsh.host")

---@param rule string
---@return boolean
local function has_shell_words(rule)
  return rule:find("^!?%$[%a{]") ~= nil or rule:find("{[^}]*,.*}") ~= nil
end

---@param name string its list's
---@param rule string
---@param root? string the project's
---@return string? warning to follow the rule
return function(name, rule, root)
  local is_pattern = name == "deny_write" or name == "ask_write"
  local top = is_pattern and root and rule:match("^/[^/%*%?%[]+")
  local is_one_name = rule:find("^/[^/]+/?$")
  if has_shell_words(rule) then
    return "is taken literally, with no variables or braces; write ~ for home, and each name out"
  elseif not is_pattern and rule:sub(1, 1) == "!" then
    return "is taken as a name; make an exception with a longer path in deny_read or allow_read"
  elseif name == "allow_read" and rule:find("^/tmp/?%*?%*?$") and rule ~= "/tmp/*" then
    return "makes /tmp read-only inside, unless allow_write has it too; name a folder in it"
  elseif top and not host.file_kind(top) and (is_one_name or host.file_kind(root .. top)) then
    return "is a path of the host's; put a dot before it for the project's"
  end
end
