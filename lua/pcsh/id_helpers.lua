-- Has newuidmap and newgidmap map subordinate ids, side by side.
--
-- Every ephemeral run of an image waits for them, so they are started directly: the executor's
-- supervisor would cost two more forks each.

local uv = require("luv")
local task = require("pcsh.task")

local M = {}

---@param pid integer
---@param own integer
---@param range pcsh.IdRange
---@param on_end fun(problem?: string)
---@return uv.uv_process_t?
local function start(pid, own, range, on_end)
  local args, said = {}, assert(uv.pipe({ nonblock = true }))
  for index, number in ipairs({ pid, 0, own, 1, 1, range.first, range.count }) do
    args[index] = ("%d"):format(number)
  end
  local options = { args = args, env = {}, stdio = { nil, nil, said.write } }
  local process, problem = uv.spawn(range.program, options, function(status, signal)
    local words = (status ~= 0 or signal ~= 0)
      and (uv.fs_read(said.read, 500) or ""):match("[^\n]*")
    uv.fs_close(said.read)
    on_end(words == "" and range.program .. " failed, or took too long" or words or nil)
  end)
  uv.fs_close(said.write)
  if not process then
    uv.fs_close(said.read)
    on_end(("%s: %s"):format(range.program, problem))
  end
  return process
end

---@param pid integer
---@param ids pcsh.Ids subordinate ones
---@return fun(): true?, string? finish waits for both, and must be called
function M.start(pid, ids)
  local left, problem, wake = 2, nil, nil
  local function on_end(why)
    left, problem = left - 1, problem or why
    if left == 0 and wake then
      wake()
    end
  end
  local processes = {
    uids = start(pid, uv.getuid(), ids.uids, on_end),
    gids = start(pid, uv.getgid(), ids.gids, on_end),
  }
  return function()
    local timer = assert(uv.new_timer())
    local timeout_ms = require("pcsh.exec.timeout").resolve() or 0
    uv.update_time()
    if timeout_ms > 0 then
      timer:start(timeout_ms, 0, function()
        for _, process in pairs(processes) do
          process:kill("sigkill")
        end
      end)
    end
    if left > 0 then
      task.await(function(on_both)
        wake = on_both
      end)
    end
    timer:close()
    for _, process in pairs(processes) do
      process:close()
    end
    return not problem or nil, problem
  end
end

return M
