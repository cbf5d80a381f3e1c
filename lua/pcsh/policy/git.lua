-- Finds the parts of a project's git repository that are not in the usual place.

local base = require("pcsh.policy.base")
local files = require("pcsh.files")
local git_config = require("pcsh.policy.git_config")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local MAX_BYTES, MAX_SUBMODULES = 64 * 1024, 64
local GIT_FILE, PATH_FILE = "^gitdir: (.*[^\r\n])", "^.*[^\r\n]"

---Follows the path that a file holds.
---@param folder string
---@param name string
---@param pattern string
---@return string?
local function follow(folder, name, pattern)
  local text = files.read_plain(folder .. "/" .. name, MAX_BYTES)
  local target = text and text:match(pattern)
  return target and host.real_path(path.absolute(target, folder)) or nil
end

---@param git_dir string
---@return string? work_tree that its config names
local function work_tree_of(git_dir)
  -- A sparse checkout moves the setting.
  for _, name in ipairs({ "config.worktree", "config" }) do
    local named
    for _, setting in ipairs(git_config.read(git_dir .. "/" .. name)) do
      named = setting.key == "core.worktree" and setting.value or named
    end
    local real = named and host.real_path(path.absolute(named, git_dir))
    if real then
      return real
    end
  end
end

---A sandbox can write anything into the project's `.git` file, so the repository must point back.
---@param root string a project whose `.git` is a file
---@return string? repository
function M.outside_repository(root)
  local git_dir = follow(root, ".git", GIT_FILE)
  if not git_dir or path.within(git_dir, root) then
    return nil
  end
  if follow(git_dir, "gitdir", PATH_FILE) == root .. "/.git" then
    local common = git_dir:match("^(.+)/worktrees/[^/]+$")
    return follow(git_dir, "commondir", PATH_FILE) == common and common or nil
  end
  return work_tree_of(git_dir) == root and git_dir:find("/modules/", 1, true) and git_dir or nil
end

---One above the project, inside it as with `gitdir: ./.bare`, or apart from it. It is only ever
---guarded, so it need not point back.
---@param root string
---@param top string of the work tree that the project is, or lies in
---@return string? repository
function M.guarded_repository(root, top)
  if top ~= root then
    return (select(2, M.own_files(top)))
  end
  local git_dir = follow(root, ".git", GIT_FILE)
  if git_dir and not path.within(git_dir, root) then
    git_dir = select(2, M.own_files(root))
  end
  return git_dir ~= root and git_dir or nil
end

---The repository's linked work trees. Again each must point back.
---@param repository string
---@return string[]
---@return boolean is_closed whether their folder may not be listed
function M.work_trees(repository)
  local found, names, is_closed = {}, files.list(repository .. "/worktrees")
  for _, name in ipairs(names) do
    local git_dir = repository .. "/worktrees/" .. name
    local file = follow(git_dir, "gitdir", PATH_FILE)
    local work_tree = file and file:match("^(.+)/%.git$")
    local points_back = work_tree and follow(work_tree, ".git", GIT_FILE) == git_dir
    found[#found + 1] = points_back and work_tree or nil
  end
  return found, is_closed
end

---The config files of a work tree's repository. They are only ever guarded, so the repository need
---not point back.
---@param top string of the work tree
---@return string[] configs later ones win; they may not exist
---@return string common the repository that all its work trees share
---@return string git_dir this one's part of it
function M.own_files(top)
  local git_dir = follow(top, ".git", GIT_FILE) or top .. "/.git"
  local common = follow(git_dir, "commondir", PATH_FILE) or git_dir
  return { common .. "/config", git_dir .. "/config.worktree" }, common, git_dir
end

---By git's config alone, which a command can't change unasked.
---@param top string of a work tree
---@return string[] work_trees of its submodules, and of theirs
function M.submodules(top)
  local found, queue = {}, { top }
  for _, parent in ipairs(queue) do
    local _, common, git_dir = M.own_files(parent)
    for _, name in ipairs(select(2, git_config.read(host.real_path(common .. "/config")))) do
      if #found == MAX_SUBMODULES then
        return found
      end
      -- A linked work tree has repositories of its own for them.
      local work_tree = work_tree_of(git_dir .. "/modules/" .. name)
        -- One that was cloned first, and then added, keeps its own .git.
        or host.file_kind(parent .. "/" .. name .. "/.git")
          and host.real_path(parent .. "/" .. name)
      if work_tree then
        found[#found + 1], queue[#queue + 1] = work_tree, work_tree
      end
    end
  end
  return found
end

---The config files of all repositories. The usual ones too, since the host's git may run without
---the variables that name others.
---@return string[]
function M.shared_configs()
  local moved, configs = path.split(places.config()), base.git_configs()
  table.insert(configs, 1, "/etc/gitconfig")
  configs[#configs + 1] = moved ~= places.home() .. "/.config" and moved .. "/git/config" or nil
  for _, variable in ipairs({ "GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL" }) do
    configs[#configs + 1] = base.expand(os.getenv(variable) or "")
  end
  return configs
end

return M
