-- The other files that the project's git takes for config or hooks, by a link or by a setting.

local files = require("pcsh.files")
local git = require("pcsh.policy.git")
local git_config = require("pcsh.policy.git_config")
local host = require("pcsh.host")
local links = require("pcsh.links")
local lists = require("pcsh.lists")
local path = require("pcsh.path")

-- Includes can form a loop, or a tree of any size.
local MAX_CONFIGS = 64

---@param file string among the hooks
---@return boolean whether it is one of those that git_patterns.lua spares
local function is_template(file)
  return (file:find("%.sample$") or file:find("%f[^/%z]docs%.url$")) ~= nil
end

---@class pcsh.GitSettings
---@field configs string[]
---@field hooks string[] scripts, and folders of them
---@field hooks_folder? string what `core.hooksPath` names in the repository's main config
---@field common string the repository that all its work trees share
---@field is_global table<string, boolean?> which of them come from the config of all repositories

---@param top string of the work tree
---@return pcsh.GitSettings
local function find_settings(top)
  local own, common = git.own_files(top)
  local configs, hooks = lists.join(own, git.shared_configs()), { common .. "/hooks" }
  local is_global, hooks_folder = {}, nil
  for index = #own + 1, #configs do
    is_global[configs[index]] = true
  end
  local function note(list, target, config)
    if target then
      list[#list + 1] = target
      is_global[target] = is_global[target] ~= false and is_global[config] == true
    end
  end
  for index, config in ipairs(configs) do
    local real = index <= MAX_CONFIGS and host.real_path(config) or nil
    for _, setting in ipairs(git_config.read(real)) do
      local named = setting.key == "core.hookspath" and setting.value
        or git_config.hook_script(setting)
      if git_config.is_include(setting.key) then
        note(configs, git_config.path(setting.value, (path.split(config))), config)
      elseif named then
        local hook = git_config.path(named, top)
        note(hooks, hook ~= top and hook or nil, config)
        if index == 1 and setting.key == "core.hookspath" then
          hooks_folder = hook
        end
      end
    end
  end
  return {
    configs = configs,
    hooks = hooks,
    hooks_folder = hooks_folder,
    common = common,
    is_global = is_global,
  }
end

---@class pcsh.GitIndirect
---@field paths string[] in the project, its repository or the folder around; some may not exist yet
---@field hooks_folder? string that the repository's main config names, wherever it is
---@field closed? string a folder that can't be listed, so that any file may be a hook

---@param root string
---@param top string of its work tree
---@param repository? string if it is not the work tree's .git
---@param around? string a writable folder that holds the project
---@return pcsh.GitIndirect
return function(root, top, repository, around)
  local found = {}
  repository = repository or top .. "/.git"
  local function keep(target, is_hook, is_global)
    local holder = path.within_any(target, { root, top, repository })
    -- Who shares all of home means `git config --global` to work.
    if not holder and around and not is_global and not path.within(root, links.follow(target)) then
      holder = path.within(target, around) and around or nil
    end
    local inside = holder and target ~= holder and target:sub(#holder + 1)
    -- An install replaces all of node_modules, and what runs from there is never guarded.
    local is_spared = not inside or is_hook and inside:find("/node_modules/")
    local has_own_rule = target == repository .. "/config"
      or path.within(target, repository) and target:find("/config%.worktree$")
      or path.within(target, repository .. "/hooks") and not is_template(target)
    found[target] = not is_spared and not has_own_rule or found[target]
  end
  local function add(target, is_hook, is_global)
    for _, passed in ipairs(links.paths_on_way(target)) do
      keep(passed, is_hook, is_global)
    end
  end

  local closed
  local function note_closed(folder, names, is_closed)
    if is_closed and path.within_any(folder, { root, repository }) then
      closed = require("pcsh.closed_folders").above(folder) or folder
    end
    return names
  end

  local function add_work_tree(work_tree)
    local settings = find_settings(work_tree)
    local is_global = settings.is_global
    for _, config in ipairs(settings.configs) do
      add(config, false, is_global[config])
    end
    for _, folder in ipairs(settings.hooks) do
      add(folder, true, is_global[folder])
      for _, name in ipairs(note_closed(folder, files.list(folder))) do
        if not is_template(name) and host.file_kind(folder .. "/" .. name) == "link" then
          add(folder .. "/" .. name, true, is_global[folder])
        end
      end
    end
    return settings
  end

  local settings = add_work_tree(top)
  local common = settings.common
  for _, work_tree in ipairs(note_closed(common .. "/worktrees", git.work_trees(common))) do
    if work_tree ~= top and path.within(work_tree, root) then
      add_work_tree(work_tree)
    end
  end
  return {
    paths = lists.sorted_keys(found),
    hooks_folder = settings.hooks_folder,
    closed = closed,
  }
end
