-- Only what exists can be shared, so this makes a granted path, empty, and its missing parents.

local uv = require("luv")
local host = require("pcsh.host")

---@param target string a path without links
---@param is_folder? boolean
---@param mode? integer
---@return boolean
local function make_target(target, is_folder, mode)
  local parent = require("pcsh.path").split(target)
  if host.file_kind(target) then
    return true
  elseif not make_target(parent, true) or host.real_path(parent) ~= parent then
    return false
  end
  mode = (mode or tonumber(is_folder and "777" or "666", 8)) & tonumber("777", 8)
  if is_folder then
    return uv.fs_mkdir(target, mode) == true
  end
  local file = uv.fs_open(target, "wx", mode)
  return file ~= nil and uv.fs_close(file) == true
end

return make_target
