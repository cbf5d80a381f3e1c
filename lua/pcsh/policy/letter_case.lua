-- File systems that take a name in any case, as a memory stick's or a Windows drive in WSL.

local host = require("pcsh.host")
local path = require("pcsh.path")

local M = {}

---@param target string
---@return string? path with its last name in the other case, if that is plain ASCII with a letter
local function respelled(target)
  local folder, name = path.split(target)
  local other = name:find("%l") and name:upper() or name:lower()
  return other ~= name and not name:find("[\128-\255]") and path.join(folder, other) or nil
end

---Inode numbers can't tell, since FUSE may give each spelling its own. So a command can make this
---true by a second file, and no rule may open more for it.
---@param target string
---@return boolean
local function has_other_spelling(target)
  local other = respelled(target)
  return other ~= nil and host.file_kind(other) ~= nil
end

---@param folder string
---@return boolean
function M.is_ignored_in(folder)
  if respelled(folder) and host.place_of(folder) == host.place_of((path.split(folder))) then
    -- ext4 and WSL can switch it on for one folder.
    return has_other_spelling(folder) or has_other_spelling(folder .. "/.git")
  end
  for _, name in ipairs((host.list_folder(folder))) do
    local entry = path.join(folder, name)
    if respelled(entry) then
      return has_other_spelling(entry)
    end
  end
  return false
end

return M
