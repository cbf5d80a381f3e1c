-- Pi's `bash` tool and `!` commands.

local Session = require("pcsh.agent.pi.session")

local M = {}

---What Pi tells its commands about the session.
local PI_VARIABLES =
  { "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL" }

---@param call { machine: string, command: string[], timeout?: number }
---@param context pcsh.Context
---@param bridge pcsh.Bridge
---@return { exit_code: integer, timed_out: boolean }?
---@return pcsh.Failure?
function M.bash(call, context, bridge)
  local line_open = false
  local function on_output(chunk)
    line_open = chunk:sub(-1) ~= "\n"
    bridge:send_output(chunk)
  end
  function context.note(message)
    on_output((line_open and "\n" or "") .. "pcsh: " .. message .. "\n")
  end
  context.attended = true

  local session, refusal = Session.open(call, context)
  local env, result = {}, nil
  for _, name in ipairs(PI_VARIABLES) do
    env[name] = true
  end
  if session then
    local fields = { command = call.command, timeout = call.timeout, env = env }
    result, refusal = session:run(fields, { on_output = on_output, max_output = 0 })
  end
  if not result then
    return nil, refusal
  end
  -- Pi has its own words for the timeout that it asked for.
  local timed_out = result.timed_out and call.timeout ~= nil
  if result.problem and not timed_out then
    context.note(result.problem)
  end
  require("pcsh.run_summary").note_blocked(result, assert(session).policy, context)
  return { exit_code = result.exit_code, timed_out = timed_out }
end

return M
