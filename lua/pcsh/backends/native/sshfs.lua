-- With `follow_symlinks`, sshfs shows a link as what it leads to on the server. The kernel then
-- sees none, so a command could link past every rule.

local uv = require("luv")
local host = require("pcsh.host")
local mount_table = require("pcsh.mount_table")

local M = {}

---@param folder string
local function is_on_sshfs(folder)
  for _, mount in ipairs(mount_table.parse(mount_table.read_own(), { ["fuse.sshfs"] = true })) do
    if host.within(folder, mount.point) then
      return true
    end
  end
  return false
end

---The mount's options don't say. The link has a target, since it could not be removed otherwise.
---@param folder string
local function follows_links(folder)
  local name = ".pcsh-" .. require("pcsh.files").unique_name()
  local target, link = folder .. "/" .. name, folder .. "/" .. name .. ".link"
  local file = uv.fs_open(target, "wx", tonumber("600", 8))
  if file then
    uv.fs_close(file)
    uv.fs_symlink(name, link)
  end
  local kind = host.file_kind(link)
  uv.fs_unlink(link)
  uv.fs_unlink(target)
  return kind == "file"
end

---@param folder string one that a command may write
---@return nil
---@return pcsh.Failure?
function M.refuse(folder)
  if is_on_sshfs(folder) and follows_links(folder) then
    local message = "cannot isolate: %q is on an sshfs that follows links by itself, so a command"
      .. " could link past every rule; mount it without `follow_symlinks`"
    return require("pcsh.failure")("cannot_isolate", message, folder)
  end
end

return M
