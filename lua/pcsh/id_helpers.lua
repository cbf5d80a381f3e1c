-- Has newuidmap and newgidmap map subordinate ids, side by side.
--
-- Every ephemeral run of an image waits for them, so they are started directly: the executor's
-- supervisor would cost two more forks each.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")
local task = require("pcsh.task")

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

---@param pid integer
---@param ids pcsh.Ids subordinate ones
---@return true?
---@return string? problem
return function(pid, ids)
  local reading, writing = assert(host.open_pipe())
  ---@cast writing integer
  local running, problem = {}, nil
  local function start(range, own, elsewhere)
    local words = {}
    for index, number in ipairs({ pid, 0, own, 1, 1, range.first, range.count }) do
      words[index] = ("%d"):format(number)
    end
    local helper, why = host.start_helper(writing, elsewhere, range.program, table.unpack(words))
    if helper then
      running[helper] = range.program
    else
      problem = ("%s: %s"):format(range.program, why)
    end
  end
  start(ids.uids, host.uid, true)
  start(ids.gids, host.gid, false)
  uv.fs_close(writing)
  local said = read_to_end(reading, function()
    for helper in pairs(running) do
      helper:kill()
    end
  end)
  for helper, program in pairs(running) do
    local succeeded, why = helper:reap()
    if why then
      problem = problem or ("%s: %s"):format(program, why)
    elseif not succeeded then
      problem = problem or said:match("[^\n]+") or program .. " failed, or took too long"
    end
  end
  return not problem or nil, problem
end
