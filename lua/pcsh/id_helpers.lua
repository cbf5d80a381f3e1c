-- Has newuidmap and newgidmap map subordinate ids, side by side.
--
-- Every ephemeral run of an image waits for them, so they are started directly: the executor's
-- supervisor would cost two more forks each.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")
local task = require("pcsh.task")

local M = {}

local USUAL_MS = 20

---Reads until the last writer has closed the pipe.
---@param fd integer
---@param on_timeout fun()
---@return string
local function read_to_end(fd, on_timeout)
  local pipe, timer, said = assert(uv.new_pipe()), assert(uv.new_timer()), ""
  local timeout_ms = require("pcsh.exec.timeout").resolve() or 0
  uv.update_time()
  if timeout_ms > 0 then
    timer:start(timeout_ms, 0, on_timeout)
  end
  pipe:open(fd)
  task.await(function(wake)
    pipe:read_start(function(_, chunk)
      said = said .. (chunk or "")
      if not chunk then
        wake()
      end
    end)
  end)
  pipe:close()
  timer:close()
  return said
end

---@class pcsh.IdHelpers
---@field package output integer
---@field package running table<integer, string> each one's program, by its pid
---@field package problem? string
local Helpers = {}
Helpers.__index = Helpers

---Waits a moment, and holds up every other task meanwhile. After a yes, `wait` loads no event loop.
---@return boolean
function Helpers:end_soon()
  return host.ends_empty(self.output, USUAL_MS)
end

---To be called once.
---@return true?
---@return string? problem
function Helpers:wait()
  local said, problem = "", self.problem
  if host.ends_empty(self.output, 0) then
    host.close(self.output)
  else
    said = read_to_end(self.output, function()
      for helper in pairs(self.running) do
        uv.kill(helper, "sigkill")
      end
    end)
  end
  for helper, program in pairs(self.running) do
    if not host.reap_helper(helper) then
      problem = problem or said:match("[^\n]+") or program .. " failed, or took too long"
    end
  end
  return not problem or nil, problem
end

---@param pid integer
---@param ids pcsh.Ids subordinate ones
---@return pcsh.IdHelpers
function M.start(pid, ids)
  local reader, writer = assert(host.pipe())
  local helpers = setmetatable({ output = reader, running = {} }, Helpers)
  local function start(range, own, elsewhere)
    local words = {}
    for index, number in ipairs({ pid, 0, own, 1, 1, range.first, range.count }) do
      words[index] = ("%d"):format(number)
    end
    local helper, why = host.start_helper(writer, elsewhere, range.program, table.unpack(words))
    if helper then
      helpers.running[helper] = range.program
    else
      helpers.problem = ("%s: %s"):format(range.program, why)
    end
  end
  start(ids.uids, host.uid, true)
  start(ids.gids, host.gid, #host.allowed_cpus() > 2)
  host.close(writer)
  return helpers
end

return M
