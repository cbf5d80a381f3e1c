-- How long a command may take.

local failure = require("pcsh.failure")

local M = {}

local DEFAULT_MS = 120 * 1000
local LONGEST_MS = 1 << 50

---@param variable string
---@return integer? milliseconds
---@return string? text what the variable holds, if it is set
local function from_environment(variable)
  local text = os.getenv(variable)
  local number = tonumber(text)
  return number and number >= 0 and math.ceil(math.min(number, LONGEST_MS)) or nil,
    text ~= "" and text or nil
end

---@param asked? string|number a valid duration, from a request or a definition
---@param attended? boolean whether a person is watching, and can press Ctrl-C
---@return integer? milliseconds 0 for no limit
---@return pcsh.Failure?
function M.resolve(asked, attended)
  if asked then
    return require("pcsh.units").parse_duration(asked)
  end
  local own, text = from_environment("PCSH_TIMEOUT_MS")
  if text and not own then
    return failure("bad_request", "PCSH_TIMEOUT_MS is %q; use milliseconds, or 0 for none", text)
  end
  -- pandi-container passes over a bad value of its variable, so users may have one set.
  return own or from_environment("PI_CONTAINER_TIMEOUT_MS") or attended and 0 or DEFAULT_MS
end

---How long a process has between TERM and KILL. A bad value must not keep anything from ending, so
---only a new run is refused for it.
---@param usual_ms integer
---@return integer
---@return pcsh.Failure?
function M.grace_ms(usual_ms)
  local own, text = from_environment("PCSH_GRACE_MS")
  if text and not own then
    return usual_ms, failure.new("bad_request", "PCSH_GRACE_MS is %q; use milliseconds", text)
  end
  return own or usual_ms
end

return M
