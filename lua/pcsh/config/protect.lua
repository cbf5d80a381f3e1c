-- The files that config is made of, which no sandbox may write.

local files = require("pcsh.files")
local host = require("pcsh.host")
local links = require("pcsh.links")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local places = require("pcsh.places")
local state = require("pcsh.config.state")

local M = {}

---A link in the user's config may lead to a tree of any size.
local MAX_FOLDERS = 500
local UNSEARCHED = { [".git"] = true, node_modules = true }

---@return string[] folders the user's config, and its usual place if a variable names another
function M.folders()
  local usual = places.home() .. "/.config/pcsh"
  return { places.config(), places.config() ~= usual and usual or nil }
end

---A manager of dotfiles may link the user's config to a project, file by file or as folders.
---@param root string
---@return string[] links in the config's folder, and in those that they lead to
local function users_links(root)
  local found, folders, seen, holds_modules = M.folders(), {}, {}, {}
  for _, config in ipairs(found) do
    folders[#folders + 1] = host.real_path(config)
    holds_modules[host.real_path(config .. "/lua") or ""] = true
  end
  for index, folder in ipairs(folders) do
    for _, name in ipairs(index <= MAX_FOLDERS and not seen[folder] and files.list(folder) or {}) do
      local entry = folder .. "/" .. name
      local real = host.real_path(entry)
      -- A link to this whole project is a shortcut, unless it makes that a module.
      if holds_modules[folder] or not (real and path.within(root, real)) then
        found[#found + 1] = real ~= entry and entry or nil
        local is_searched = real and not UNSEARCHED[name] and host.file_kind(real) == "folder"
        folders[#folders + 1] = is_searched and real or nil
        holds_modules[real or ""] = holds_modules[real] or holds_modules[folder]
      end
    end
    seen[folder] = true
  end
  return found
end

---A project with no config can still have trusted scripts.
---@param root string
---@return string[]
local function trusted_files(root)
  local paths, has_named = {}, false
  for index, file in ipairs(require("pcsh.config.trust").stored(root) or {}) do
    paths[index], has_named = file.path, has_named or file.named == true
  end
  return lists.join(has_named and paths or {}, lists.sorted_keys(state.trusted or {}))
end

---@param root string
---@param targets string[]
---@return string[] paths each file, and each link on the way to one, that lies beneath the root
local function traced(root, targets)
  local found = {}
  local function add(target)
    found[target] = path.within(target, root) or nil
  end
  for _, file in ipairs(targets) do
    for _, passed in ipairs(links.paths_on_way(file)) do
      add(passed)
    end
  end
  return lists.sorted_keys(found)
end

---All that links in the user's own config lead to, which may be folders, with those links.
---@return string[]
function M.users()
  return traced("/", users_links(state.project and state.project.root or places.real_home()))
end

---Those, and the project's files that trusted config is made of or may load, as absolute paths.
---@return string[]
function M.all()
  local root, loaded = state.project and state.project.root, lists.sorted_keys(state.loaded_files)
  return lists.join(M.users(), root and traced(root, lists.join(trusted_files(root), loaded)) or {})
end

return M
