-- Carries out a request for the command line, and prints what came of it.

local console = require("pcsh.cli.console")

local M = { FAILED = 125 }

local SPELLINGS = {
  name = "NAME",
  machine = "NAME",
  image = "IMAGE",
  command = "the command after --",
  tier = "--size",
}

---@param field string
---@return string
local function spell(field)
  return SPELLINGS[field] or "--" .. field:gsub("_", "-")
end

---@return pcsh.Context
function M.context()
  local typing = console.is_terminal(0)
  return {
    note = console.say,
    spell = spell,
    confirm = typing and console.confirm or nil,
    attended = typing or console.is_terminal(2),
  }
end

---@param action? string
---@param refusal pcsh.Failure
---@param as_json? boolean
---@return integer status
function M.refuse(action, refusal, as_json)
  if as_json then
    print(require("pcsh.json").encode(require("pcsh.agent.answer").of_failure(action, refusal)))
  else
    console.say(refusal.message)
  end
  return M.FAILED
end

---@param fields table
---@param as_json? boolean
---@return integer status
function M.request(fields, as_json)
  local context = M.context()
  if as_json then
    context.io = { inherit_stdin = not console.is_terminal(0) }
    local answer, result = require("pcsh.agent.answer").perform(fields, context)
    print(require("pcsh.json").encode(answer))
    return result and (result.exit_code or 0) or M.FAILED
  end
  context.io = { inherit = true }
  local result, refusal = require("pcsh.dispatch")(fields, context)
  if not result then
    return M.refuse(fields.action, assert(refusal))
  elseif fields.action ~= "run" then
    print(require("pcsh.actions." .. fields.action).describe(result))
  elseif result.problem then
    console.say(result.problem)
  end
  return result.exit_code or 0
end

return M
