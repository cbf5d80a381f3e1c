-- A run's result in words.

local M = {}

---What was blocked, and how the user can allow each.
---@param result pcsh.RunResult
---@return string[] lines
function M.blocked(result)
  local lines = {}
  for index, entry in ipairs(result.blocked) do
    lines[index] = require("pcsh.policy.report").advice(entry)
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
  for _, entry in ipairs(result.blocked) do
    add("pcsh: " .. require("pcsh.policy.report").advice_for_model(entry))
  end
  return table.concat(parts, "\n")
end

return M
