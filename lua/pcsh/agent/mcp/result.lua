-- The tool's answer as an MCP result.

local json = require("pcsh.json")
local text = require("pcsh.text")

-- The SDK drops a connection on a message over 10 MiB. Output is in an answer twice, and JSON
-- spells a control character in six bytes.
local MAX_ENCODED, SAFE_BYTES = 9 << 20, 450 * 1000

---@param answer pcsh.Answer
local function cut(answer)
  local details = answer.details
  for _, stream in ipairs({ "stdout", "stderr" }) do
    if #details[stream] > SAFE_BYTES then
      details[stream] = text.trim_partial_character(details[stream]:sub(1, SAFE_BYTES))
      details.truncated, details[stream .. "Truncated"] = true, true
    end
  end
  local half = SAFE_BYTES // 2
  if #answer.text > SAFE_BYTES then
    answer.text = answer.text:sub(1, half) .. "\n[output was cut here]\n" .. answer.text:sub(-half)
  end
end

---@param answer pcsh.Answer
---@return table
return function(answer)
  local output = #(answer.details.stdout or "") + #(answer.details.stderr or "")
  if output > SAFE_BYTES and #json.encode(answer) > MAX_ENCODED then
    cut(answer)
  end
  return {
    content = { { type = "text", text = answer.text } },
    structuredContent = answer.details,
    isError = not answer.ok,
  }
end
