-- Waiting, with the event loop running so that background processes are still served.
local uv = require("luv")

local poll = {}

-- Generous, because it is only ever reached by a spec that fails. An emulated host needs more.
poll.SLOWNESS = tonumber(os.getenv("PCSH_TEST_SLOWNESS")) or 1
poll.DEADLINE = 10 * poll.SLOWNESS

-- A timeout for pcsh that must leave the command time to get going, also on a slow host.
function poll.timeout(seconds)
  return ("%dms"):format(seconds * poll.SLOWNESS * 1000 // 1)
end

-- Waits until a `poll.timeout` of that length would have passed.
function poll.outlast(seconds)
  poll.pause(seconds * poll.SLOWNESS + 0.2)
end

function poll.now()
  return uv.hrtime() / 1e9
end

-- The first truthy value of `probe`, or nil once `seconds` have passed.
function poll.within(seconds, probe)
  local deadline = poll.now() + seconds
  local value = probe()
  while not value and poll.now() < deadline do
    local tick = uv.new_timer()
    uv.update_time()
    tick:start(10, 10, function() end)
    uv.run("once")
    tick:close()
    uv.run("nowait")
    value = probe()
  end
  return value or nil
end

-- The first truthy value of `probe`; fails the spec if none comes.
function poll.until_true(what, probe, seconds)
  return poll.within(seconds or poll.DEADLINE, probe) or error("gave up waiting for " .. what, 2)
end

-- Only for showing that something does not happen.
function poll.pause(seconds)
  poll.within(seconds, function() end)
end

return poll
