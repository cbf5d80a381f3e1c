-- A loop in a sandbox that writes to a file in the project, which shows from outside any kind of
-- sandbox whether it still runs.
local files = require("support.files")
local poll = require("support.poll")

local heartbeat = {}

local QUIET_SECONDS = 0.4

-- `sh -c LOOP NAME` beats until its project is removed.
heartbeat.LOOP = 'while echo . >>"$0"; do sleep 0.05; done'

local function beats(world, names)
  local total = 0
  for _, name in ipairs(names) do
    local text = files.read(world.project .. "/" .. name)
    if not text then
      return nil
    end
    total = total + #text
  end
  return total
end

function heartbeat.await_beating(world, ...)
  local names = { ... }
  local first = poll.until_true("the first beats", function()
    return beats(world, names)
  end)
  poll.until_true("another beat", function()
    return beats(world, names) > first
  end)
end

function heartbeat.await_silence(world, ...)
  local names = { ... }
  poll.until_true("the beats to end", function()
    local before = assert(beats(world, names), "a loop never started")
    poll.pause(QUIET_SECONDS)
    return beats(world, names) == before
  end)
end

return heartbeat
