-- An expected failure is a value: `return failure(code, format, ...)`.

---@class pcsh.Failure
---@field code string stable, for programs
---@field message string one line: the cause, then the next step
---@field cause? string finer than the code, for a caller within pcsh that may mend it
---@field by_hand? string how a user can delete a machine that its back end can no longer reach
---@field details? table more fields for the tool's answer

---Called, it gives nil and then a new failure.
---@class pcsh.Failures
---@overload fun(code: string, format: string, ...: any): nil, pcsh.Failure
local M = {}

---@param code string
---@param format string `%q` quotes text that came from outside, safely and briefly
---@param ... any
---@return pcsh.Failure
function M.new(code, format, ...)
  return { code = code, message = require("pcsh.text").format(format, ...) }
end

setmetatable(M --[[@as table]], {
  __call = function(_, ...)
    return nil, M.new(...)
  end,
})

return M
