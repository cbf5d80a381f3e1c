-- Says what a run's own output can't: why it ended, and what was blocked if it failed.

local console = require("pcsh.console")

---@param result pcsh.RunResult
return function(result)
  if result.problem then
    console.say(result.problem)
  end
  if not result.ok and (result.blocked[1] or result.suspects) then
    for _, line in ipairs(require("pcsh.run_summary").blocked(result)) do
      console.say(line)
    end
  end
end
