-- Runs many programs, a fixed number at a time.
local Process = require("support.process")
local poll = require("support.poll")

local PATIENCE = 12 * poll.DEADLINE

-- `job(index)` gives an argv, and the stdout and exit status to expect of it, with nothing on
-- stderr. Returns a line for each that did otherwise.
return function(world, count, width, job)
  local running, started, failures = {}, 0, {}
  local function finished()
    for process in pairs(running) do
      if process.exit then
        return process
      end
    end
  end
  for done = 0, count - 1 do
    while started < math.min(count, done + width) do
      started = started + 1
      local argv, stdout, code = job(started)
      local process = Process.start(argv, { env = world.env, cwd = world.project })
      running[process] = { stdout = stdout, code = code or 0 }
    end
    local process <close> = poll.within(PATIENCE, finished) or next(running):fail("it hangs")
    local wanted, result = running[process], process:wait()
    running[process] = nil
    local is_right = not wanted.stdout or result.stdout == wanted.stdout and result.stderr == ""
    if result.code ~= wanted.code or not is_right then
      local line = "%s: status %d, stdout %q, stderr %q"
      failures[#failures + 1] = line:format(process.name, result.code, result.stdout, result.stderr)
    end
  end
  return failures
end
