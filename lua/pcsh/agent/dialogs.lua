-- Questions for the user, worded here and shown by whoever is across the bridge.

local prompts = require("pcsh.policy.prompts")
local text = require("pcsh.text")

local M = {}

local USUAL_SECONDS = 600
-- Node takes a longer delay for 1 ms.
local MAX_TIMEOUT_MS = (1 << 31) - 1

---@class pcsh.Dialog
---@field kind "confirm"|"select"|"input"
---@field message string
---@field choices? { value: string, label: string }[]
---@field placeholder? string
---@field timeout_ms? integer after which the answer is none; 0 for no limit

---A client may pick the first on a stray Enter.
local SCOPES = {
  { value = "no", label = "Deny" },
  { value = "session", label = "Allow for this session" },
  { value = "project", label = "Allow for this project" },
  { value = "always", label = "Allow for all projects" },
}

---Config that is broken or not trusted sets no time.
---@return integer
local function permission_ms()
  local policy = require("pcsh.policy").for_run({}, require("pcsh.config").project())
  local seconds = policy and policy.pi.prompt_timeout_seconds or USUAL_SECONDS
  return math.ceil(math.min(seconds * 1000.0, MAX_TIMEOUT_MS))
end

---An answer doesn't say which question it is for.
local take_turn = require("pcsh.task").new_queue()

---@param bridge pcsh.Bridge
---@param dialog pcsh.Dialog
---@param question? pcsh.Question that of a command, which may end meanwhile
---@return any answer nothing if the user leaves, or doesn't answer
local function show(bridge, dialog, question)
  local is_needed, is_up = true, false
  if question then
    function question.withdraw()
      is_needed = false
      if is_up then
        bridge:send({ withdraw = true })
      end
    end
  end
  local _ <close> = take_turn()
  if not is_needed then
    return nil
  end
  local is_permission = dialog.kind == "confirm" or dialog.choices == SCOPES
  dialog.timeout_ms = is_permission and permission_ms() or USUAL_SECONDS * 1000
  bridge:send({ question = dialog })
  is_up = true
  local reply = bridge:receive() or {}
  is_up = false
  return reply.answer
end

---@param bridge pcsh.Bridge
---@param question string
---@return boolean
function M.confirm(bridge, question)
  return show(bridge, { kind = "confirm", message = text.escape(question) }) == true
end

---@param bridge pcsh.Bridge
---@param message string
---@param choices { value: string, label: string }[]
---@param question? pcsh.Question
---@return string? value one of the choices', whatever came back
function M.select(bridge, message, choices, question)
  local answer = show(bridge, { kind = "select", message = message, choices = choices }, question)
  for _, choice in ipairs(choices) do
    if choice.value == answer then
      return answer
    end
  end
end

---@param bridge pcsh.Bridge
---@param message string
---@param default string
---@return string?
function M.input(bridge, message, default)
  local answer = show(bridge, { kind = "input", message = message, placeholder = default })
  return type(answer) == "string" and (answer:match("^%s*(.*%S)") or default) or nil
end

---@param bridge pcsh.Bridge
---@param question pcsh.Question
---@return "no"|"session"|"project"|"always"
function M.permit(bridge, question)
  local who = (question.program or "") ~= "" and text.quote(question.program) or "the sandbox"
  -- Never shortened: the user must see all of what they allow.
  local target = text.escape(question.target) .. prompts.whereabouts(question)
  local verb, extent = prompts.VERBS[question.kind], question.is_folder and " and all in it" or ""
  local message = ("Let %s %s %s%s? (%s)"):format(
    who,
    verb,
    target,
    extent,
    text.escape(question.rule)
  )
  if question.is_hidden then
    message = message .. " A yes lets it read there too. It exists, but may be taken for missing."
  end
  return M.select(bridge, message, SCOPES, question) or "no"
end

return M
