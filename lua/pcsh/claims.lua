-- Folders that belong to whoever has locked them. One that nobody has was left by a pcsh that died.

local files = require("pcsh.files")
local host = require("pcsh.host")
local locks = require("pcsh.lock")

local M = {}

local MAX_TRIES = 8

---Calls `remove` on each folder or file that nobody has locked.
---@param parent string
---@param prefix string of their names
---@param remove fun(path: string): any
function M.sweep(parent, prefix, remove)
  for _, name in ipairs(files.list(parent)) do
    local path = parent .. "/" .. name
    local kind = name:sub(1, #prefix) == prefix and host.file_kind(path)
    local lock <close> = kind and locks.acquire(kind == "folder" and path .. "/." or path)
    if lock then
      remove(path)
    end
  end
end

---@param parent string
---@param prefix string of its name
---@param make fun(folder: string): boolean?, string?
---@return string? folder
---@return pcsh.Lock|string? lock or the problem
function M.make(parent, prefix, make)
  -- Another pcsh's sweep can take a folder before it is locked.
  for _ = 1, MAX_TRIES do
    local folder = parent .. "/" .. prefix .. files.unique_name()
    local made, problem = make(folder)
    local lock, errno
    if made then
      -- Without the dot, a missing folder would be made as a file.
      lock, problem, errno = locks.acquire(folder .. "/.")
    end
    if errno ~= "EAGAIN" and errno ~= "ENOENT" then
      return lock and folder, lock or problem
    end
  end
  return nil, "it is busy"
end

return M
