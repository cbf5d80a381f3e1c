-- Absolute paths as text. Nothing here touches the disk.

local host = require("pcsh.host")

local M = { within = host.within, within_any = host.within_any }

---@param folder string
---@param name string
---@return string
function M.join(folder, name)
  return (folder == "/" and "" or folder) .. "/" .. name
end

---@param path string
---@return string folder
---@return string name
function M.split(path)
  local folder, name = path:match("^(.*)/([^/]*)$")
  return folder == "" and "/" or folder, name
end

---@param path string
---@param folder string a folder that holds the path
---@return string
function M.relative(path, folder)
  return path:sub(folder == "/" and 2 or #folder + 2)
end

---Whether either is the other, or holds it.
---@param one string
---@param other string
---@return boolean
function M.overlap(one, other)
  return M.within(one, other) or M.within(other, one)
end

---Makes a path absolute, and takes out `.`, `..` and spare slashes.
---@param path string
---@param base string
---@return string
function M.absolute(path, base)
  local names = {}
  for name in (path:sub(1, 1) == "/" and path or base .. "/" .. path):gmatch("[^/]+") do
    if name == ".." then
      names[#names] = nil
    elseif name ~= "." then
      names[#names + 1] = name
    end
  end
  return "/" .. table.concat(names, "/")
end

return M
