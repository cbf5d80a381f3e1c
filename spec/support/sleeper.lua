-- A `sleep` whose duration no other process has, so that its survivors can be found from the host.
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

local Sleeper = {}
Sleeper.__index = Sleeper

local made = 0

function Sleeper.new()
  made = made + 1
  local duration = ("99.%07d%05d"):format(math.tointeger(uv.os_getpid()), made)
  return setmetatable({ duration = duration, argv = { "sleep", duration } }, Sleeper)
end

function Sleeper:pids()
  return procfs.find(self.argv)
end

-- Waits until exactly `count` are alive, and returns their pids.
function Sleeper:await(count, seconds)
  return poll.until_true(("exactly %d of sleep %s"):format(count, self.duration), function()
    local pids = self:pids()
    return #pids == count and pids
  end, seconds)
end

function Sleeper:close()
  for _, pid in ipairs(self:pids()) do
    uv.kill(pid, "sigkill")
  end
end

return Sleeper
