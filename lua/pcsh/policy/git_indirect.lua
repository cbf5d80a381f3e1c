-- The project's ordinary files that git takes for config or hooks, by a link or by a setting.

local files = require("pcsh.files")
local git_config = require("pcsh.policy.git_config")
local host = require("pcsh.host")
local links = require("pcsh.policy.links")
local path = require("pcsh.path")
local places = require("pcsh.places")
local policies = require("pcsh.policy.base")

-- Includes can form a loop, or a tree of any size.
local MAX_CONFIGS, MAX_BYTES = 64, 64 * 1024

---@param root string
---@param repository string
---@return string[] paths beneath the root, without links; some may not exist yet
return function(root, repository)
  local found, home, hook_folders = {}, places.home(), { repository .. "/hooks" }
  local function add(target)
    local real = links.follow(target)
    local is_ordinary = real ~= root
      and path.within(real, root)
      and not path.within(real, repository)
    found[#found + 1] = is_ordinary and real or nil
  end

  local configs = { repository .. "/config", home .. "/.gitconfig", home .. "/.config/git/config" }
  for index, config in ipairs(configs) do
    add(config)
    local real = index <= MAX_CONFIGS and host.real_path(config)
    local text = real and files.read_plain(real, MAX_BYTES) or ""
    for _, setting in ipairs(git_config.settings(text)) do
      if git_config.is_include(setting.key) then
        configs[#configs + 1] = policies.expand(setting.value, (path.split(config)))
      elseif setting.key == "core.hookspath" then
        hook_folders[#hook_folders + 1] = policies.expand(setting.value, root)
      end
    end
  end

  for _, folder in ipairs(hook_folders) do
    add(folder)
    for _, name in ipairs(files.list(folder)) do
      if not name:find("%.sample$") and host.file_kind(folder .. "/" .. name) == "link" then
        add(folder .. "/" .. name)
      end
    end
  end
  return found
end
