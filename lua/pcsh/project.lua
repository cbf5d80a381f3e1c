-- Finds the project that a command works on.

local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local KERNEL_FOLDERS = { "/proc", "/sys" }

---@class pcsh.Project
---@field root string
---@field current string the current folder, at or beneath the root
---@field has_lua? boolean whether a pcsh.lua made it the root; it may be gone by now
---@field closed? string a .git that can't be looked into, and may mark another root
---@field unsure? pcsh.Failure a look for its markers that failed

local HOME_SIGNS = { "/.ssh", "/.profile", "/.bashrc", "/.zshrc" }

---@type string|false|nil
local accounts_home

---HOME may name another folder. A service's own, which has no such files, may well be its project.
---@return string|false
local function find_accounts_home()
  local home = host.real_path(host.home_of(host.uid) or "/")
  for _, sign in ipairs(home and HOME_SIGNS or {}) do
    if home and host.file_kind(home .. sign) then
      return home
    end
  end
  return false
end

---@param folder string
local function holds_accounts_home(folder)
  if path.within(folder, places.real_home()) then
    return false
  elseif accounts_home == nil then
    accounts_home = find_accounts_home()
  end
  return accounts_home and path.within(accounts_home, folder)
end

---@param folder string
local function is_open_to_all(folder)
  local info = require("luv").fs_stat(folder)
  return not info or info.mode & 2 ~= 0
end

---@param folder string
local function can_be_project(folder)
  for _, home in ipairs(places.homes()) do
    if path.within(home, folder) then
      return false
    end
  end
  local is_kernels = path.within_any(folder, KERNEL_FOLDERS) or folder == "/dev" or folder == "/run"
  return not is_kernels and not holds_accounts_home(folder)
end

---@param current string
---@param folder string at or above it
local function has_nearer_project(current, folder)
  while current ~= folder do
    if host.file_kind(current .. "/.git") or host.file_kind(M.trust_record(current)) then
      return true
    end
    current = path.split(current)
  end
  return false
end

---A marker that some other user left in a common folder such as /tmp doesn't count.
---@param current string
---@param marker string
---@return string?
---@return string? closed a nearer .git of the user's that can't be looked into
local function nearest_with(current, marker)
  local folder, closed = current, nil
  while can_be_project(folder) do
    local kind, owner = host.file_kind(folder .. "/" .. marker)
    if marker == ".git" and kind == "folder" then
      -- A sandbox can make a bare .git folder unasked, and must not move the project by that.
      local config, _, doubt = host.file_kind(folder .. "/.git/config")
      kind, closed = config, closed or doubt == "closed" and owner == host.uid and folder .. "/.git"
    end
    local is_owners = kind and (owner == host.uid or owner == select(2, host.file_kind(folder)))
    -- A teammate's pcsh.lua opens nothing until it is trusted, and trusted rules must never go.
    local is_teams = kind
      and not is_owners
      and marker == "pcsh.lua"
      and not is_open_to_all(folder)
      and not has_nearer_project(current, folder)
    if is_owners or is_teams or kind and host.file_kind(M.trust_record(folder)) then
      return folder, closed or nil
    end
    folder = path.split(folder)
  end
  return nil, closed or nil
end

---@param folder string without links
---@return string?
function M.work_tree_around(folder)
  return (nearest_with(folder, ".git"))
end

---@param folder string without links
---@return string?
function M.marked_around(folder)
  return nearest_with(folder, "pcsh.lua") or M.work_tree_around(folder)
end

---@param current string
---@return pcsh.Project
local function project_around(current)
  local configured = nearest_with(current, "pcsh.lua")
  if configured then
    return { root = configured, current = current, has_lua = true }
  end
  local work_tree, closed = nearest_with(current, ".git")
  return { root = work_tree or current, current = current, closed = closed }
end

---The nearest folder with a pcsh.lua, else the git work tree, else the current folder.
---@return pcsh.Project? project none in home, above it, or in a folder that was removed
function M.find()
  local current = host.real_path(".")
  local failed <close> = host.watch_looks()
  if not current or not can_be_project(current) then
    return nil
  end
  local project = project_around(current)
  project.unsure = failed[1] and require("pcsh.failed_looks").refusal(failed)
  return project
end

---@return string? problem if there may be a project that `find` can't tell
function M.lost_folder()
  local problem = "the current folder was removed, or can't be entered; `cd` to it again"
  return not host.real_path(".") and problem or nil
end

---@param root string a project's, as it is stored: it had no links
---@return boolean
function M.has_moved(root)
  local real = host.real_path(root)
  local is_exact = not root:find("\u{FFFD}", 1, true)
  return is_exact and (real and real ~= root or require("pcsh.files").is_gone(root))
end

---@type table<string, string>
local ids = {}

---A short name for a project, to store things under: FNV-1a of its root. What is stored holds the
---root too, since two roots can have one name.
---@param root string
---@return string
function M.id(root)
  if not ids[root] then
    local hash = 0xcbf29ce484222325
    for index = 1, #root do
      hash = (hash ~ root:byte(index)) * 0x100000001b3
    end
    ids[root] = ("%010x"):format((hash ~ hash >> 40) & 0xffffffffff)
  end
  return ids[root]
end

---@param root string
---@return string path of what the user has trusted there
function M.trust_record(root)
  return places.data() .. "/trust/" .. M.id(root)
end

return M
