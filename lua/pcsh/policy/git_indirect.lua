-- The other files that the project's git takes for config or hooks, by a link or by a setting.

local base = require("pcsh.policy.base")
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

---@param top string of the work tree
---@return string[] configs
---@return string[] hooks scripts, and folders of them
---@return string common the repository that all its work trees share
---@return table<string, boolean?> is_global which of them come from the config of all repositories
local function find_settings(top)
  local own, common = git.own_files(top)
  local configs, hooks = lists.join(own, git.shared_configs()), { common .. "/hooks" }
  local is_global = {}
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
        note(configs, base.expand(setting.value, (path.split(config))), config)
      elseif named then
        local hook = base.expand(named, top)
        note(hooks, hook ~= top and hook or nil, config)
      end
    end
  end
  return configs, hooks, common, is_global
end

---@param root string
---@param top string of its work tree
---@param repository? string if it is not the work tree's .git
---@param around? string a writable folder that holds the project
---@return string[] paths beneath one of those; some may not exist yet
---@return string? closed a folder that can't be listed, so that any file may be a hook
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
    local configs, hooks, common, is_global = find_settings(work_tree)
    for _, config in ipairs(configs) do
      add(config, false, is_global[config])
    end
    for _, folder in ipairs(hooks) do
      add(folder, true, is_global[folder])
      for _, name in ipairs(note_closed(folder, files.list(folder))) do
        if not is_template(name) and host.file_kind(folder .. "/" .. name) == "link" then
          add(folder .. "/" .. name, true, is_global[folder])
        end
      end
    end
    return common
  end

  local common = add_work_tree(top)
  for _, work_tree in ipairs(note_closed(common .. "/worktrees", git.work_trees(common))) do
    if work_tree ~= top and path.within(work_tree, root) then
      add_work_tree(work_tree)
    end
  end
  return lists.sorted_keys(found), closed
end
