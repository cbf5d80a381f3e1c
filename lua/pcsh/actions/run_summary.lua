-- A run's result in words.

local M = {}

---What was blocked or may have been missed, and how the user can allow each.
---@param result { blocked: pcsh.Blocked[], suspects?: pcsh.Blocked[] }
---@param form? "advice_for_model"
---@return string[] lines
function M.blocked(result, form)
  local lines = {}
  for _, entry in ipairs(result.blocked) do
    lines[#lines + 1] = require("pcsh.policy.report")[form or "advice"](entry)
  end
  for _, entry in ipairs(result.suspects or {}) do
    lines[#lines + 1] = require("pcsh.policy.report").suspicion(entry)
  end
  return lines
end

---@param result pcsh.RunResult
---@return string
function M.describe(result)
  local parts = {}
  local function add(text)
    parts[#parts + 1] = text:find("%S") and (text:gsub("\n$", "")) or nil
  end
  add(result.stdout)
  add(result.stderr)
  for _, stream in ipairs({ "stdout", "stderr" }) do
    local kept, size = #result[stream], result[stream .. "_bytes"]
    add(size > kept and ("[%s was cut at %d of %d bytes]"):format(stream, kept, size) or "")
  end
  add(result.problem and "pcsh: " .. result.problem or "")
  if not result.ok or #parts == 0 then
    local is_blank = result.stdout_bytes + result.stderr_bytes > 0
    local printed = is_blank and "only white space" or "nothing"
    local silent = #parts == 0 and ", and printed " .. printed or ""
    add(("The command exited with %d in %s%s."):format(result.exit_code, result.target, silent))
  end
  for _, line in ipairs(M.blocked(result, "advice_for_model")) do
    add("pcsh: " .. line)
  end
  return table.concat(parts, "\n")
end

return M
