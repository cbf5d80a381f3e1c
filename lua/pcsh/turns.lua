-- Lets one pcsh do a piece of work that several need, while the others wait.

local uv = require("luv")
local locks = require("pcsh.lock")
local scratch = require("pcsh.scratch")
local signals = require("pcsh.exec.signals")

local M = {}

local LOOK_MS = 50

---Hold it in a `<close>` variable.
---@class pcsh.Turn
---@field private path string
---@field private lock pcsh.Lock
local Turn = {}
Turn.__index = Turn

---Tells those who wait that it is worth waiting.
function Turn:note_progress()
  local seconds, microseconds = uv.gettimeofday()
  local now = seconds + microseconds / 1e6
  uv.fs_utime(self.path, now, now)
end

function Turn:__close()
  uv.fs_unlink(self.path)
  self.lock:release()
end

---@param path string
---@return string
local function last_progress(path)
  local info = uv.fs_stat(path)
  return info and info.mtime.sec .. "." .. info.mtime.nsec or ""
end

---Waits until no other pcsh has the turn of this name.
---@param name string
---@param patience_ms integer how long that one may go without progress
---@return pcsh.Turn? turn none if the patience runs out, or the caller is cancelled
function M.take(name, patience_ms)
  local path, seen, deadline = scratch.parent() .. "/turn-" .. name, nil, 0
  require("pcsh.files").make_folder(scratch.parent())
  repeat
    local lock, _, errno = locks.acquire(path, { wait_ms = LOOK_MS })
    if errno ~= "EAGAIN" then
      return lock and setmetatable({ path = path, lock = lock }, Turn)
    end
    local progress = last_progress(path)
    deadline = progress ~= seen and uv.hrtime() + patience_ms * 1e6 or deadline
    seen = progress
  until uv.hrtime() > deadline or signals.is_cancelled()
end

return M
