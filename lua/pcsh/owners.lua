-- Whose ids a user namespace holds.
--
-- On `host` the user is the user. In an image the user is root, and the image's other owners are
-- the user's subordinate ids, where there are any. Root keeps every id as it is.

local files = require("pcsh.files")
local host = require("pcsh.host")
local workers = require("pcsh.exec.worker")

local M = {}

local IMAGE_IDS = 65535

M.ONE_ID = "an image has only one id here, so root owns all its files, and chown and other users"
  .. " have no effect"

---@class pcsh.IdRange
---@field first integer
---@field count integer
---@field program string the setuid helper that may map them

---@class pcsh.Ids
---@field kind "user"|"single"|"subordinate"|"root"
---@field key? string for an image: tells apart the ways in which its files are owned on disk
---@field uids? pcsh.IdRange
---@field gids? pcsh.IdRange
---@field missing? string why an image gets only one id, and the fix

---@return pcsh.Ids
function M.for_host()
  return { kind = host.uid == 0 and "root" or "user" }
end

---@type pcsh.Ids?
local foreseen

---@return pcsh.Ids
function M.for_images()
  local ids = foreseen or host.uid == 0 and { kind = "root", key = "root" }
  foreseen = nil
  return ids or require("pcsh.subordinate_ids").find(IMAGE_IDS)
end

---As `for_images`, whose next call then costs nothing.
---@return pcsh.Ids
function M.foresee()
  foreseen = M.for_images()
  return foreseen
end

---@param ids pcsh.Ids
---@param context pcsh.Context
function M.note_missing(ids, context)
  if ids.missing then
    context.note(M.ONE_ID .. ": " .. ids.missing)
  end
end

---@param file "uid_map"|"gid_map"
---@param own integer
---@param ids pcsh.Ids
local function map_text(file, own, ids)
  if ids.kind == "root" then
    local present = files.read("/proc/self/" .. file) or ""
    return (present:gsub(" *(%d+) +%d+ +(%d+)", "%1 %1 %2"))
  end
  return ("%d %d 1"):format(ids.kind == "user" and own or 0, own)
end

---@param pid integer
---@param ids pcsh.Ids
---@return true?
---@return string? problem
local function map_directly(pid, ids)
  local folder = "/proc/" .. pid .. "/"
  if ids.kind ~= "root" then
    host.write_control(folder .. "setgroups", "deny")
  end
  local ok, problem = host.write_control(folder .. "uid_map", map_text("uid_map", host.uid, ids))
  if ok then
    ok, problem = host.write_control(folder .. "gid_map", map_text("gid_map", host.gid, ids))
  end
  return ok or nil, problem
end

---Gives a worker's new user namespace its ids. No step can make a file before that.
---@param worker pcsh.Worker
---@param ids pcsh.Ids
---@return true?
---@return string? problem
---@return string? errno
function M.map(worker, ids)
  local present = ids.kind == "subordinate" and (ids.uids and ids or M.for_images())
  if not present then
    return map_directly(worker.job:pid(), ids)
  elseif present.key == ids.key then
    return require("pcsh.id_helpers").start(worker.job:pid(), present):finish()
  end
  return nil, present.missing or "the subordinate ids have changed"
end

---@param ids? pcsh.Ids with them, the worker has a user and a mount namespace
---@return pcsh.Worker?
---@return pcsh.Failure?
function M.fork(ids)
  ---@type pcsh.Worker?, string?, string?
  local worker, problem, errno = workers.fork(table.unpack(ids and { "user", "mount" } or {}))
  if worker and ids then
    problem, errno = select(2, M.map(worker, ids))
  end
  if not problem then
    return worker
  end
  local _ <close> = worker
  if not ids then
    return require("pcsh.failure")("host_error", "cannot start a process: %s", problem)
  end
  local doing = worker and "the id map" or "making them"
  return require("pcsh.no_namespaces").refuse(doing, problem, errno)
end

return M
