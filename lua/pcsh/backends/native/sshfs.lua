-- With `follow_symlinks`, sshfs shows a link as what it leads to on the server. The kernel then
-- sees none, so a command could link past every rule.

local uv = require("luv")
local host = require("pcsh.host")
local mount_table = require("pcsh.mount_table")

local M = {}

---A command would get no link made there either.
local REFUSED = { EACCES = true, EPERM = true, EROFS = true, ENOTSUP = true, ENOSYS = true }

---@param folder string
local function may_be_on_sshfs(folder)
  local mounts = mount_table.read_own()
  for _, mount in ipairs(mount_table.parse(mounts, { ["fuse.sshfs"] = true })) do
    if host.within(folder, mount.point) then
      return true
    end
  end
  return mounts == ""
end

---The mount's options don't say. The link has a target, since it could not be removed otherwise.
---@param folder string
---@return string? problem
local function try_link(folder)
  local name = ".pcsh-" .. require("pcsh.files").unique_name()
  local target, link = folder .. "/" .. name, folder .. "/" .. name .. ".link"
  local file, problem, errno = uv.fs_open(target, "wx", tonumber("600", 8))
  if errno == "ENOENT" then
    -- The server has removed the folder, and the mount doesn't know yet.
    return nil
  elseif file then
    uv.fs_close(file)
    problem, errno = select(2, uv.fs_symlink(name, link))
  end
  local kind = host.file_kind(link)
  uv.fs_unlink(link)
  uv.fs_unlink(target)
  if kind == "file" then
    return "follows links by itself, so a command could link past every rule; mount it without"
      .. " `follow_symlinks`"
  elseif kind ~= "link" and not REFUSED[errno] then
    return ("could not be tried with a link (%s); try again"):format(problem or "it is missing")
  end
end

---@param folder string one that a command may write
---@return nil
---@return pcsh.Failure?
function M.refuse(folder)
  local problem = host.file_kind(folder) ~= "file" and may_be_on_sshfs(folder) and try_link(folder)
  if problem then
    local message = "cannot isolate: %q is on an sshfs that %s"
    return require("pcsh.failure")("cannot_isolate", message, folder, problem)
  end
end

return M
