-- Puts a dialog to the user as an MCP form.

local uv = require("luv")

---@param dialog pcsh.Dialog
---@return table
local function field_of(dialog)
  if dialog.kind == "confirm" then
    return { type = "boolean", title = "Allow", default = false }
  end
  local field = { type = "string", title = "Answer", enum = {}, enumNames = {} }
  for index, choice in ipairs(dialog.choices) do
    field.enum[index], field.enumNames[index] = choice.value, choice.label
  end
  field.default = field.enum[1]
  return field
end

---@param peer pcsh.Peer
---@param dialog pcsh.Dialog
---@param on_answer fun(answer: any) gets nothing unless the user accepts the form in time
---@return fun() withdraw gives `on_answer` nothing, unless it has had its answer
return function(peer, dialog, on_answer)
  local timer, withdraw_request = assert(uv.new_timer()), nil
  local function finish(answer)
    if not timer:is_closing() then
      timer:close()
      assert(withdraw_request)()
      on_answer(answer)
    end
  end
  local form =
    { type = "object", properties = { answer = field_of(dialog) }, required = { "answer" } }
  local params = { message = dialog.message, requestedSchema = form }
  withdraw_request = peer:request("elicitation/create", params, function(result)
    local accepted = result and result.action == "accept" and type(result.content) == "table"
    finish(result and accepted and result.content.answer or nil)
  end)
  if dialog.timeout_ms > 0 then
    timer:start(dialog.timeout_ms, 0, finish)
  end
  return finish
end
