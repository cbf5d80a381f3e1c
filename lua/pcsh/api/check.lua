-- Runs a user's check.

local watchdog = require("pcsh.watchdog")

local LIMIT_SECONDS = 2
local TOO_SLOW = "the check was stopped after 2s; look for a loop that never ends"

---@param problem any
local function explain(problem)
  return require("pcsh.config.errors").explain(problem).message
end

---@param name string
---@param check fun(request: pcsh.Request): any
---@param request pcsh.Request
---@return string? refusal
return function(name, check, request)
  watchdog.start_limit(LIMIT_SECONDS, "cpu", name, TOO_SLOW)
  local ok, refusal = xpcall(check, explain, request)
  watchdog.end_limit()
  if not ok then
    error(refusal, 0)
  end
  return type(refusal) == "string" and ('the check "%s" refused: %s'):format(name, refusal) or nil
end
