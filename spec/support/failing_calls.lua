-- Has one system call of a command fail after another; see failing_call.c.
local files = require("support.files")
local uv = require("luv")

local failing_calls = { EIO = 5, ENOMEM = 12 }

local HELPER = uv.cwd() .. "/build/failing-call"

-- Calls `try(via)` once for each call that counts, and returns how many did. It is to run pcsh once
-- by way of `via`. The options are `errno`, `glob`, `threads` (1 by default) and `step`, which
-- leaves out all but every so many.
function failing_calls.each(world, options, try)
  local report, total = world.root .. "/failed-call", 0
  for thread = 1, options.threads or 1 do
    for nth = math.random(options.step or 1), math.huge, options.step or 1 do
      os.remove(report)
      local numbers = { tostring(thread), ("%d"):format(nth), tostring(options.errno) }
      local via = { HELPER, report, numbers[1], numbers[2], numbers[3], options.glob or "*" }
      local held, problem = pcall(try, via)
      local call = files.read(report)
      if not held then
        local reason = type(problem) == "table" and problem.message or problem
        error(("when call %d of thread %d failed (%s): %s"):format(nth, thread, call, reason), 0)
      elseif not call then
        break
      end
      total = total + 1
    end
  end
  return total
end

return failing_calls
