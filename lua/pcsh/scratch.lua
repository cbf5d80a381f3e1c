-- Folders for work in progress, beside the stored state. One that nobody has locked was left by a
-- pcsh that died, and is swept away.

local uv = require("luv")
local claims = require("pcsh.claims")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local locks = require("pcsh.lock")
local places = require("pcsh.places")

local M = {}

---@return string
function M.parent()
  return places.data() .. "/scratch"
end

---For what the user's ids can't remove, so that not every sweep tries again.
---@return string
local function stuck_parent()
  return places.data() .. "/stuck"
end

---@param folder string
---@return true?
---@return pcsh.Failure?
local function remove(folder)
  if not host.file_kind(folder) or uv.fs_rmdir(folder) or uv.fs_unlink(folder) then
    return true
  end
  local removed, refusal, lacks_ids = require("pcsh.remove_tree")(folder)
  local parent, name = require("pcsh.path").split(folder)
  if lacks_ids and parent == M.parent() and files.make_folder(stuck_parent()) then
    local stuck = stuck_parent() .. "/" .. name
    if uv.fs_rename(folder, stuck) then
      return remove(stuck)
    end
  end
  return removed, refusal
end

function M.sweep()
  claims.sweep(M.parent(), "", remove)
end

---As `sweep`, and also tries again what was stuck.
---@return integer count of those removed
---@return pcsh.Failure? first of a folder that stays
function M.sweep_all()
  local count, first = 0, nil
  for _, parent in ipairs({ stuck_parent(), M.parent() }) do
    claims.sweep(parent, "", function(folder)
      local removed, refusal = remove(folder)
      count, first = count + (removed and 1 or 0), first or refusal
    end)
  end
  return count, first
end

---Closing it removes the folder, unless it was moved away.
---@class pcsh.Scratch
---@field folder string
---@field private lock pcsh.Lock
local Scratch = {}
Scratch.__index = Scratch

---@return true?
---@return pcsh.Failure?
function Scratch:close()
  local _ <close> = self.lock
  return remove(self.folder)
end
Scratch.__close = Scratch.close

---@return pcsh.Scratch?
---@return pcsh.Failure?
function M.make()
  M.sweep()
  local folder, lock = claims.make(M.parent(), "", files.make_folder)
  if not folder then
    local advice = host.file_kind(places.data()) and "" or "; XDG_DATA_HOME names another place"
    return failure("host_error", "cannot make a folder in %s: %s%s", M.parent(), lock, advice)
  end
  return setmetatable({ folder = folder, lock = lock }, Scratch), nil
end

---Takes a folder out of the stored state in one step, and then removes it. This needs no free
---space, so that it can mend a full disk.
---@param folder string
---@param lock? pcsh.Lock on a file in it, which NFS would not delete while it is open
---@return true?
---@return pcsh.Failure?
function M.discard(folder, lock)
  local doomed = M.parent() .. "/" .. files.unique_name()
  files.make_folder(M.parent())
  local _ <close> = locks.acquire(folder .. "/.")
  local moved, problem, errno = uv.fs_rename(folder, doomed)
  -- An overlay moves no folder of its lower layer, as in a container's image.
  if errno == "ENOSPC" or errno == "EDQUOT" or errno == "EXDEV" then
    return remove(folder)
  elseif not moved then
    return failure("host_error", "cannot remove %s: %s", folder, problem)
  end
  if lock then
    lock:release()
  end
  M.sweep()
  return remove(doomed)
end

return M
