-- Absolute paths as text. Nothing here touches the disk.

local M = {}

local SLASH = ("/"):byte()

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

---Whether `path` is `folder` or lies beneath it.
---@param path string
---@param folder string
---@return boolean
function M.within(path, folder)
  return path == folder
    or folder == "/" and path:byte() == SLASH
    or path:byte(#folder + 1) == SLASH and path:find(folder, 1, true) == 1
end

---@param path string
---@param folders string[]
---@return string? folder the first that holds the path
function M.within_any(path, folders)
  for _, folder in ipairs(folders) do
    if M.within(path, folder) then
      return folder
    end
  end
end

---@param path string
---@param folder string a folder that holds the path
---@return string
function M.relative(path, folder)
  return path:sub(folder == "/" and 2 or #folder + 2)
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
