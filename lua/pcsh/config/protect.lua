-- Keeps sandboxes from writing the files that config is made of, where those are in the project.

local host = require("pcsh.host")
local path = require("pcsh.path")
local state = require("pcsh.config.state")

local M = {}

---@type table<string, true>
local is_protected = {}

---@param file? string
local function add(file)
  if not file or is_protected[file] or not state.project then
    return
  elseif path.within(file, state.project.root) then
    is_protected[file] = true
    table.insert(state.protected_files, file)
  end
end

---@param file string with what it links to
function M.file(file)
  if not is_protected[file] then
    add(file)
    add(host.real_path(file))
  end
end

---A manager of dotfiles may link the user's modules to a project, one by one or as a folder.
---@param file string
function M.links_in(file)
  local kind = host.file_kind(file)
  if kind == "link" then
    M.file(file)
  elseif kind == "folder" then
    for _, name in ipairs(require("pcsh.files").list(file)) do
      M.links_in(file .. "/" .. name)
    end
  end
end

return M
