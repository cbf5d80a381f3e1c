-- Has newuidmap and newgidmap map subordinate ids, side by side.
--
-- Every ephemeral run of an image waits for them, so they are started directly: the executor's
-- supervisor would cost two more forks each.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")
local task = require("pcsh.task")

local M = {}

---The two programs, while they run.
---@class pcsh.Mapping
---@field shares_cpu boolean whether one of them has to take turns with this process
---@field private running table<pcsh.Helper, string> their paths
---@field private output? uv.uv_pipe_t until both have closed it
---@field private said string
---@field private problem? string
local Mapping = {}
Mapping.__index = Mapping

---Not to be called once they have ended.
---@param wait_ms integer 0 for no limit
---@return boolean has_ended
function Mapping:wait(wait_ms)
  local output = assert(self.output)
  task.await_within(wait_ms > 0 and wait_ms or nil, function(wake)
    output:read_start(function(_, chunk)
      self.said = self.said .. (chunk or "")
      if not chunk then
        output:close()
        self.output = nil
        wake()
      end
    end)
  end)
  if self.output then
    self.output:read_stop()
  end
  return not self.output
end

---To be called once.
---@return true?
---@return string? problem
---@return string? errno
function Mapping:finish()
  local is_late = self.output and not self:wait(require("pcsh.exec.timeout").resolve() or 0)
  if is_late then
    self.output:close()
    for helper in pairs(self.running) do
      helper:kill()
      helper:reap()
    end
    return nil, "newuidmap or newgidmap took too long", "ETIMEDOUT"
  end
  local problem = self.problem
  for helper, program in pairs(self.running) do
    local succeeded, why = helper:reap()
    if why then
      problem = problem or ("%s: %s"):format(program, why)
    elseif not succeeded then
      problem = problem or self.said:match("[^\n]+") or program .. " failed"
    end
  end
  return not problem or nil, problem
end

---@param pid integer
---@param ids pcsh.Ids subordinate ones
---@return pcsh.Mapping
function M.start(pid, ids)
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
  local shares_cpu = #host.allowed_cpus() <= 2
  start(ids.uids, host.uid, true)
  start(ids.gids, host.gid, not shares_cpu)
  uv.fs_close(writing)
  local output = assert(uv.new_pipe())
  output:open(reading)
  local mapping = { running = running, output = output, said = "", problem = problem }
  mapping.shares_cpu = shares_cpu
  return setmetatable(mapping, Mapping)
end

return M
