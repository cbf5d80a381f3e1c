-- The files that the user's git config names. git does without a missing one and says nothing, so
-- a hidden one would give a commit another author, or let it past a hook.

local git_config = require("pcsh.policy.git_config")
local host = require("pcsh.host")
local path = require("pcsh.path")

-- stylua: ignore
local KINDS = {
  ["include.path"] = "file", ["includeif.*.path"] = "file", ["commit.template"] = "file",
  ["core.excludesfile"] = "file", ["core.attributesfile"] = "file", ["core.hookspath"] = "folder",
  ["hook.*.command"] = "file",
}

---@param text string
---@param file string where it is, since an include's path starts there
---@return string[] named those that exist
---@return string[] included those of them that are config too
return function(text, file)
  local named, included = {}, {}
  for _, setting in ipairs(git_config.settings(text)) do
    local kind, is_include = KINDS[setting.key], git_config.is_include(setting.key)
    local value = git_config.hook_script(setting) or setting.value
    local target = kind and git_config.path(value, is_include and path.split(file) or nil)
    if target and host.file_kind(host.real_path(target) or "") == kind then
      named[#named + 1] = target
      included[#included + 1] = is_include and target or nil
    end
  end
  return named, included
end
