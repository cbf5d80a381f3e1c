-- File systems that take a name in any case, as a memory stick's or a Windows drive in WSL.

local host = require("pcsh.host")
local path = require("pcsh.path")

local M = {}

local MOST_FOLDERS = 8

---A folder won't do: the kernel renames its entry to the spelling that was looked up last, and with
---it the path of every process there. Nor will inode numbers, which FUSE may give to each spelling.
---@param folder string
---@param queue string[] gets its subfolders
---@return boolean? is_ignored nothing if it has no file to tell by
local function try_a_file(folder, queue)
  local names = host.list_folder(folder)
  for _, name in ipairs(names) do
    local kind = host.file_kind(path.join(folder, name))
    local other = name:find("%l") and name:upper() or name:lower()
    if kind == "folder" then
      queue[#queue + 1] = path.join(folder, name)
    elseif kind and other ~= name and not name:find("[\128-\255]") then
      local is_listed = require("pcsh.lists").has(names, other)
      return not is_listed and host.file_kind(path.join(folder, other)) ~= nil
    end
  end
end

---@param folder string
---@return boolean is_ignored also if no file there or just above it can tell
local function find_out(folder)
  local queue, device = { folder, (path.split(folder)) }, host.place_of(folder)
  for index = 1, MOST_FOLDERS do
    local is_ignored
    if queue[index] and host.place_of(queue[index]) == device then
      is_ignored = try_a_file(queue[index], queue)
    end
    if is_ignored ~= nil then
      return is_ignored
    end
  end
  return true
end

---@param folder string
---@return boolean
function M.is_ignored_in(folder)
  local is_ignored = host.ignores_case and host.ignores_case(folder)
  if is_ignored == nil then
    return host.file_kind(folder) == "folder" and find_out(folder)
  end
  return is_ignored
end

return M
