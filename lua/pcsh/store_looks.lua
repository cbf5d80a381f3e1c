-- Looks into the store. What is closed there, or behind a link to nothing, counts as a failed look
-- and must not pass for absent.

local files = require("pcsh.files")
local host = require("pcsh.host")

local M = {}

---As `sudo -E` can leave it. Another user's closed store, as after `su` with the old HOME, holds
---nothing of this one's.
---@param path string
---@return boolean counts whether it is noted as a failed look
function M.note_closed(path)
  local closed_folders = require("pcsh.closed_folders")
  local data = require("pcsh.places").data()
  local counts = closed_folders.is_users(data) or host.file_kind(data .. "/.") ~= nil
  if counts then
    local closed = closed_folders.above(path) or path
    local remedy = closed_folders.remedy(closed)
    host.note_look({ path = closed, reason = "Permission denied", remedy = remedy })
  end
  return counts
end

---@param path string
---@return boolean
function M.is_absent(path)
  local kind, _, doubt = host.file_kind(path)
  return not (kind or doubt == "failed" or doubt and M.note_closed(path))
end

---A link to nothing, at or above the path, may lead to a disk that is away.
---@param path string
function M.note_if_away(path)
  while path ~= "/" and not host.file_kind(path) do
    path = require("pcsh.path").split(path)
  end
  if host.file_kind(path) == "link" and not host.real_path(path) then
    local look = { path = path, reason = "it is a link to nothing", remedy = "mend or remove it" }
    host.note_look(look)
  end
end

---@param folder string
---@return string[] names sorted
function M.list(folder)
  local names, is_closed = files.list(folder)
  if is_closed then
    M.note_closed(folder)
  elseif not names[1] then
    M.note_if_away(folder)
  end
  return names
end

return M
