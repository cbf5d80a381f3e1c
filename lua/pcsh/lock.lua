-- Locks between pcsh processes and tasks. Hold one in a `<close>` variable.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")
local task = require("pcsh.task")

local M = {}

---@class pcsh.Lock
---@field private holder? integer
local Lock = {}
Lock.__index = Lock

function Lock:release()
  if self.holder then
    uv.fs_close(self.holder)
    self.holder = nil
  end
end
Lock.__close, Lock.__gc = Lock.release, Lock.release

---@param path string a file, which is made if missing, or a folder
---@param options? { wait_ms?: integer, shared?: boolean, gives_up?: fun(): boolean }
---@return pcsh.Lock? lock
---@return string? problem
---@return string? errno "EAGAIN" if another holds it
function M.acquire(path, options)
  options = options or {}
  local holder, problem, errno
  task.retry(options.wait_ms or 0, function()
    holder, problem, errno = host.try_lock(path, options.shared)
    return errno ~= "EAGAIN" or options.gives_up and options.gives_up()
  end)
  if not holder then
    return nil, errno == "EAGAIN" and "another pcsh is using it" or problem, errno
  end
  local lock = setmetatable({ holder = holder }, Lock)
  return lock
end

return M
