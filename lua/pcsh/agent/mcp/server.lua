-- `pcsh mcp`: serves one client on stdin and stdout, until stdin ends.

local uv = require("luv")
local Peer = require("pcsh.agent.mcp.peer")
local calls = require("pcsh.agent.mcp.calls")
local lines = require("pcsh.agent.lines")

local MAX_LINE = 2 * 1000 * 1000
local OVERSIZED = "the message is over 2 MB; pass large data in a file"

-- For the calls in flight when stdin ends. Clients send TERM after two seconds.
local LAST_CALLS_MS = 1500

---@param session pcsh.McpSession
local function cancel_soon(session)
  assert(uv.new_timer()):start(LAST_CALLS_MS, 0, function()
    for _, cancel in pairs(session.cancels) do
      cancel()
    end
    uv.stop()
  end)
end

---@return integer status
return function()
  -- A bridge that has ended must not take the server with it.
  assert(uv.new_signal()):start("sigpipe", function() end)
  local from_file = uv.guess_handle(0) == "file"
  local session = { cancels = {}, from_file = from_file, folder = uv.cwd() }
  local output, ended = lines.open(1), false
  session.peer = Peer.new(function(message)
    lines.write(output, message)
  end, require("pcsh.agent.mcp.methods")(session))

  ---@type pcsh.LineReader
  local reader = {
    limit = MAX_LINE,
    on_line = function(line)
      session.peer:receive(line)
    end,
    on_oversized = function(head, tail)
      session.peer:refuse_unread(head, tail, OVERSIZED)
    end,
    on_end = function()
      ended = true
      if not from_file then
        cancel_soon(session)
      end
    end,
  }
  if from_file then
    lines.read_file(0, reader)
  else
    lines.read(lines.open(0), reader)
  end
  while
    not (ended and calls.idle() and not next(session.cancels))
    or output:get_write_queue_size() > 0
  do
    uv.run("once")
  end
  return 0
end
