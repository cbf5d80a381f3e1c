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

---To git, `..` after a link starts from where that leads.
---@param value string
---@param folder string
---@param ways string[] gets the path that leads there
---@return string?
local function as_git_opens(value, folder, ways)
  local way, rest = (value .. "/"):match("^(.-)%f[^/%z]%.%./(.*)$")
  local start = way and git_config.path(way, folder)
  if not start then
    return git_config.path(value, folder)
  end
  ways[#ways + 1] = start
  return path.absolute("./" .. rest, (path.split(links.follow(start))))
end

---@class pcsh.GitSettings
---@field configs string[]
---@field hooks string[] scripts, and folders of them
---@field ways string[] folders that a `..` on the way to those starts from
---@field hooks_folder? string what `core.hooksPath` names in the repository's main config
---@field common string the repository that all its work trees share
---@field is_global table<string, boolean?> which of them come from the config of all repositories

---@param top string of the work tree
---@param husky string the folder of husky's that has a rule of its own
---@return pcsh.GitSettings
local function find_settings(top, husky)
  local own, common = git.own_files(top)
  local configs, hooks = lists.join(own, git.shared_configs()), { common .. "/hooks" }
  local is_global, ways, hooks_folder = {}, {}, nil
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
        note(configs, as_git_opens(setting.value, (path.split(config)), ways), config)
      elseif named then
        local hook = as_git_opens(named, top, ways)
        note(hooks, hook ~= top and hook or nil, config)
        -- husky's own hooks run those beside their folder.
        note(hooks, hook and hook ~= husky .. "/_" and hook:match("^(.*/%.husky)/_$"), config)
        -- The hooks of a push start in the repository.
        local pushed = setting.key == "core.hookspath" and path.absolute(named, common)
        local is_apart = pushed and not named:find("^[/~]") and not path.within(common, pushed)
        note(hooks, is_apart and pushed, config)
        if index == 1 and setting.key == "core.hookspath" then
          hooks_folder = hook
        end
      end
    end
  end
  return {
    configs = configs,
    hooks = hooks,
    ways = ways,
    hooks_folder = hooks_folder,
    common = common,
    is_global = is_global,
  }
end

---@class pcsh.GitIndirect
---@field paths string[] in the project, its repository or the folder around; some may not exist yet
---@field links string[] on the way to those
---@field hooks_folder? string that the repository's main config names, wherever it is
---@field closed? string a folder that can't be listed, so that any file may be a hook

---@param root string
---@param top string of its work tree
---@param repository? string if it is not the work tree's .git
---@param around? string a writable folder that holds the project
---@return pcsh.GitIndirect
return function(root, top, repository, around)
  local found, passed = {}, {}
  repository = repository or top .. "/.git"
  local function is_guarded(target, is_hook, is_global, common)
    local holder = path.within_any(target, { root, top, repository })
    -- Who shares all of home means `git config --global` to work.
    if not holder and around and not is_global and not path.within(root, links.follow(target)) then
      holder = path.within(target, around) and around or nil
    end
    local inside = holder and target ~= holder and target:sub(#holder + 1)
    -- An install replaces all of node_modules, and what runs from there is never guarded.
    local is_spared = not inside or is_hook and inside:find("/node_modules/")
    local own = path.within(common, repository .. "/modules") and common or repository
    local has_own_rule = target == own .. "/config"
      or path.within(target, repository) and target:find("/config%.worktree$")
      or path.within(target, own .. "/hooks") and not is_template(target)
    return not is_spared and not has_own_rule
  end
  local function add_links(target, is_hook, is_global, common)
    local way, real = links.trace(target)
    for _, link in ipairs(way) do
      passed[link.path] = is_guarded(link.path, is_hook, is_global, common) or passed[link.path]
    end
    return real
  end
  local function add(target, is_hook, is_global, common)
    local real = add_links(target, is_hook, is_global, common)
    found[real] = is_guarded(real, is_hook, is_global, common) or found[real]
  end

  local closed
  local function note_closed(folder, names, is_closed)
    if is_closed and path.within_any(folder, { root, repository }) then
      closed = require("pcsh.closed_folders").above(folder) or folder
    end
    return names
  end

  local function add_work_tree(work_tree)
    local settings = find_settings(work_tree, top .. "/.husky")
    local is_global, common = settings.is_global, settings.common
    for _, config in ipairs(settings.configs) do
      add(config, false, is_global[config], common)
    end
    for _, folder in ipairs(settings.ways) do
      add_links(folder, false, true, common)
    end
    for _, folder in ipairs(settings.hooks) do
      add(folder, true, is_global[folder], common)
      for _, name in ipairs(note_closed(folder, files.list(folder))) do
        if not is_template(name) and host.file_kind(folder .. "/" .. name) == "link" then
          add(folder .. "/" .. name, true, is_global[folder], common)
        end
      end
    end
    return settings
  end

  local settings = add_work_tree(top)
  local common = settings.common
  local linked = note_closed(common .. "/worktrees", git.work_trees(common))
  for _, work_tree in ipairs(lists.join(linked, git.submodules(top))) do
    if work_tree ~= top and path.within(work_tree, root) then
      add_work_tree(work_tree)
    end
  end
  return {
    paths = lists.sorted_keys(found),
    links = lists.sorted_keys(passed),
    hooks_folder = settings.hooks_folder,
    closed = closed,
  }
end
