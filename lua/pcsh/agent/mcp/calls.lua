-- The server's calls in flight. Each is a `pcsh --bridge` of its own.

local uv = require("luv")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local json = require("pcsh.json")
local lines = require("pcsh.agent.lines")

local M = {}

local MAX_RUNNING, SPARE_FOR_URGENT, WAITING_REPORT_MS = 32, 4, 2000

---@class pcsh.Call
---@field request table
---@field on_event fun(event: table) gets each progress report and question
---@field on_end fun(result?: table, refusal?: pcsh.Failure) called once, unless it is cancelled
---@field is_urgent? boolean whether it is brief or may end others, and so doesn't wait for runs
---@field input? uv.uv_pipe_t
---@field over? boolean

---@type pcsh.Call[]
local queue = {}
local running = 0
local reporter = assert(uv.new_timer())

---@alias pcsh.BridgeProcess { input: uv.uv_pipe_t, output: uv.uv_pipe_t }

---Started ahead, so that a call doesn't wait for that. It reads no config until it has its call.
---@type pcsh.BridgeProcess?
local spare

---The binary that is running, also if its file has since been replaced.
---@return string
local function own_program()
  return host.platform == "linux" and "/proc/self/exe" or assert(uv.exepath())
end

---@param stream uv.uv_pipe_t
local function close(stream)
  if not stream:is_closing() then
    stream:close()
  end
end

---Closing a bridge's input ends its command.
---@param call pcsh.Call
function M.cancel(call)
  call.over = true
  if call.input then
    close(call.input)
  end
end

---@param call pcsh.Call
---@param result? table
---@param refusal? pcsh.Failure
local function finish(call, result, refusal)
  if not call.over then
    call.over = true
    call.on_end(result, refusal)
  end
end

---@param call pcsh.Call
---@param output uv.uv_pipe_t
local function listen(call, output)
  lines.read(output, {
    on_line = function(line)
      local event = json.decode(line) or {}
      if event.result or event.failure then
        finish(call, event.result, event.failure)
      elseif not call.over then
        call.on_event(event)
      end
    end,
    on_end = function()
      output:close()
      finish(call, failure("host_error", "pcsh ended without an answer; see the server's log"))
    end,
  })
end

local advance

---@return pcsh.BridgeProcess?
---@return string? problem
local function start_bridge()
  local input, output = assert(uv.new_pipe()), assert(uv.new_pipe())
  local bridge = { input = input, output = output }
  local options = { args = { "--bridge" }, stdio = { nil, 2, 2, input, output }, detached = true }
  local process, problem
  ---@diagnostic disable-next-line: param-type-mismatch, missing-fields
  process, problem = uv.spawn(own_program(), options, function()
    process:close()
    close(input)
    if spare == bridge then
      spare = nil
      close(output)
    else
      running = running - 1
      advance()
    end
  end)
  if not process then
    close(input)
    close(output)
    return nil, tostring(problem)
  end
  return bridge
end

---@param call pcsh.Call
local function launch(call)
  local bridge, problem = spare, nil
  if not bridge then
    bridge, problem = start_bridge()
  end
  if not bridge then
    return finish(call, failure("host_error", "cannot start pcsh: %s", problem))
  end
  running, call.input = running + 1, bridge.input
  lines.write(bridge.input, call.request)
  listen(call, bridge.output)
  spare = start_bridge()
end

function advance()
  while queue[1] and running < MAX_RUNNING + (queue[1].is_urgent and SPARE_FOR_URGENT or 0) do
    local call = table.remove(queue, 1)
    if not call.over then
      launch(call)
    end
  end
end

---Clients give up on a call that they don't hear from.
local function report_waiting()
  for _, call in ipairs(queue) do
    if call.request.progress and not call.over then
      call.on_event({ progress = "waiting for its turn" })
    end
  end
  if not queue[1] then
    reporter:stop()
  end
end

---Starts a call, or has it wait its turn.
---@param call pcsh.Call
function M.start(call)
  local place = call.is_urgent and 1 or #queue + 1
  while queue[place] and queue[place].is_urgent do
    place = place + 1
  end
  table.insert(queue, place, call)
  advance()
  if queue[1] and not reporter:is_active() then
    reporter:start(WAITING_REPORT_MS, WAITING_REPORT_MS, report_waiting)
  end
end

---@param call pcsh.Call
---@param answer any
function M.reply(call, answer)
  if not call.over and not call.input:is_closing() then
    lines.write(call.input, json.object({ answer = answer }))
  end
end

---@return boolean
function M.idle()
  return running == 0
end

return M
