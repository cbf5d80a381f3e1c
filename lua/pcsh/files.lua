-- Reading and writing pcsh's own files.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")

local M = {}

local PRIVATE_FOLDER, PRIVATE_FILE = tonumber("700", 8), tonumber("600", 8)
local DRAFT_WAIT_MS = 30 * 1000

---@param path string
---@param limit? integer reads at most this many bytes
---@return string? text
---@return string? problem
---@return integer? errno
function M.read(path, limit)
  local file <close>, problem, errno = io.open(path, "rb")
  local text
  if file then
    text, problem, errno = file:read(limit or "a")
  end
  if problem then
    host.note_failed_look(path, errno --[[@as integer]])
    return nil, file and path .. ": " .. problem or problem, errno --[[@as integer]]
  end
  return text or ""
end

---For a path that a sandbox may have made a link or a FIFO.
---@param path string
---@param limit integer
---@return string? text nothing unless it is a plain file
function M.read_plain(path, limit)
  return host.file_kind(path) == "file" and host.read_regular(path, limit, true) or nil
end

---@param path string
---@return boolean is_gone for certain: not behind a closed folder, or on a mount that is down
function M.is_gone(path)
  local kind, _, doubt = host.file_kind(path)
  return not kind and not doubt
end

---@return string
function M.unique_name()
  return ("%016x"):format(host.random_number())
end

---After a crash the file holds the old text or the new, whole. Writers take turns at one draft, so
---the next one uses up what a killed one left.
---@param path string
---@param text string
---@return boolean? ok
---@return string? problem
function M.write_atomically(path, text)
  local draft = path .. ".draft"
  local lock <close>, problem = require("pcsh.lock").acquire(draft, { wait_ms = DRAFT_WAIT_MS })
  local file
  if lock then
    file, problem = uv.fs_open(draft, "w", PRIVATE_FILE)
  end
  if not file then
    return nil, problem
  end
  local done = 0
  while not problem and done < #text do
    local written
    written, problem = uv.fs_write(file, text:sub(done + 1))
    done = done + (written or 0)
  end
  problem = problem or select(2, uv.fs_fsync(file))
  uv.fs_close(file)
  problem = problem or select(2, uv.fs_rename(draft, path))
  if problem then
    uv.fs_unlink(draft)
    return nil, problem
  end
  return true
end

---Makes a private folder, and its missing parents.
---@param path string
---@return boolean? ok
---@return string? problem
function M.make_folder(path)
  if host.file_kind(path) == "folder" then
    return true
  end
  local ok, problem, errno = uv.fs_mkdir(path, PRIVATE_FOLDER)
  if errno == "ENOENT" then
    ok, problem = M.make_folder((require("pcsh.path").split(path)))
    if ok then
      ok, problem, errno = uv.fs_mkdir(path, PRIVATE_FOLDER)
    end
  end
  if ok or errno == "EEXIST" and (uv.fs_stat(path) or {}).type == "directory" then
    return true
  end
  return nil, problem
end

---@param folder string
---@return string[] names sorted; none if the folder can't be read
---@return boolean is_closed whether that is for lack of permission
function M.list(folder)
  local names, is_closed = host.list_folder(folder)
  table.sort(names)
  return names, is_closed
end

return M
