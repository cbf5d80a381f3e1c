-- A run's result in words.

local M = {}

---What was blocked or may have been missed, and how the user can allow each.
---@param result { blocked: pcsh.Blocked[], suspects?: pcsh.Blocked[] }
---@param form? "for_model"
---@return string[] lines
function M.blocked(result, form)
  local lines = {}
  for _, entry in ipairs(result.blocked) do
    lines[#lines + 1] = require("pcsh.policy.advice")[form or "for_user"](entry)
  end
  for _, entry in ipairs(result.suspects or {}) do
    lines[#lines + 1] = require("pcsh.policy.advice").suspicion(entry, form ~= nil)
  end
  return lines
end

---After a success, dotfiles that were only looked for are left out. Else each `npm` or `curl` would
---end by telling a model how to get at one.
---@param result pcsh.RunResult
---@param policy pcsh.Policy
---@param context pcsh.Context
function M.note_blocked(result, policy, context)
  local told = { blocked = {}, suspects = result.suspects }
  for _, entry in ipairs(result.blocked) do
    local is_idle = result.ok
      and entry.kind == "read"
      and require("pcsh.policy.quiet").kind_of(policy, entry.target)
    told.blocked[#told.blocked + 1] = not is_idle and entry or nil
  end
  for _, line in ipairs(M.blocked(told, "for_model")) do
    context.note(line)
  end
end

---@alias pcsh.OutputEnd { last: string, size: integer } a stream's last bytes, and how many came

---@param result pcsh.RunResult
---@param ends? table<string, pcsh.OutputEnd>
---@return string
function M.describe(result, ends)
  local parts = {}
  local function add(text)
    parts[#parts + 1] = text:find("%S") and (text:gsub("\n$", "")) or nil
  end
  add(result.stdout)
  add(result.stderr)
  for _, stream in ipairs({ "stdout", "stderr" }) do
    local kept, size = #result[stream], result[stream .. "_bytes"]
    if size > kept then
      add(("[%s was cut at %d of %d bytes]"):format(stream, kept, size))
      -- A back end that only captures has passed on no more than it kept.
      local seen = ends and ends[stream]
      local last = seen and seen.size == size and seen.last:sub(kept - size) or ""
      last = last:gsub("^[\128-\191]+", "")
      add(last:find("%S") and "[it ended with]\n" .. last or "")
    end
  end
  add(result.problem and "pcsh: " .. result.problem or "")
  if not result.ok or #parts == 0 then
    local is_blank = result.stdout_bytes + result.stderr_bytes > 0
    local printed = is_blank and "only white space" or "nothing"
    local silent = #parts == 0 and ", and printed " .. printed or ""
    add(("The command exited with %d in %s%s."):format(result.exit_code, result.target, silent))
  end
  for _, line in ipairs(M.blocked(result, "for_model")) do
    add("pcsh: " .. line)
  end
  return table.concat(parts, "\n")
end

return M
