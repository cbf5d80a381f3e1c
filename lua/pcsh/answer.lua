-- The tool's answer, which `--json` prints too.

local M = {}

---@class pcsh.Answer
---@field ok boolean
---@field text string
---@field details table

---@param name string
---@return string
function M.camel_case(name)
  return (name:gsub("_(%l)", string.upper))
end

---@param value any
---@return any
local function camel_keys(value)
  if type(value) ~= "table" then
    return value
  end
  local renamed = {}
  for key, item in pairs(value) do
    renamed[type(key) == "string" and M.camel_case(key) or key] = camel_keys(item)
  end
  return renamed
end

---@param fields table of a result, or of a failure that has output
---@return table
local function details_of(fields)
  local details = camel_keys(fields)
  if fields.truncated then
    details.stdoutTruncated = fields.stdout_bytes > #fields.stdout or nil
    details.stderrTruncated = fields.stderr_bytes > #fields.stderr or nil
  end
  return details
end

---@param action any as it was asked for
---@param refusal pcsh.Failure
---@return pcsh.Answer
function M.of_failure(action, refusal)
  local details = details_of(refusal.details or {})
  details.action = type(action) == "string" and action:sub(1, 64) or ""
  details.isError, details.code = true, refusal.code
  return { ok = false, text = refusal.message, details = details }
end

---@param action string
---@param result table
---@param text string
---@return pcsh.Answer
function M.of_result(action, result, text)
  local details = details_of(result)
  details.action, details.ok = action, nil
  if result.ok == false then
    details.isError = true
    details.code = result.timed_out and "timed_out"
      or result.out_of_memory and "out_of_memory"
      or result.too_many_processes and "too_many_processes"
      or result.too_much_output and "too_much_output"
      or "command_failed"
  end
  return { ok = result.ok ~= false, text = text, details = details }
end

---@param answer pcsh.Answer
---@param notes? string[]
---@return pcsh.Answer
function M.with_notes(answer, notes)
  if notes and notes[1] then
    answer.details.notes = notes
    answer.text = answer.text .. "\npcsh: " .. table.concat(notes, "\npcsh: ")
  end
  return answer
end

---Carries out a request. What it would have told the user goes into the answer.
---@param fields table
---@param context pcsh.Context
---@return pcsh.Answer
---@return table? result
function M.perform(fields, context)
  local notes = {}
  context.note = function(message)
    notes[#notes + 1] = message
  end
  local result, refusal = require("pcsh.dispatch")(fields, context)
  if not result then
    return M.with_notes(M.of_failure(fields.action, assert(refusal)), notes)
  end
  local text = require("pcsh.actions." .. fields.action).describe(result, context)
  return M.with_notes(M.of_result(fields.action, result, text), notes), result
end

return M
