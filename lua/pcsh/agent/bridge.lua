-- `pcsh --bridge` carries out one call for the MCP server or the Pi extension. A process for each
-- call reads config, trust and grants as they are now, and can be ended like any other pcsh.
--
-- It reads lines of JSON on descriptor 3: the call, then `{answer}` for each question. The end of
-- that input cancels the call. On descriptor 4 it writes `{output}`, `{progress}` and `{question}`,
-- and last `{result}` or `{failure}`. At `{withdraw}` the caller closes a question that is still
-- open, and answers it with nothing. Stdout is left to whatever a user's config prints.

local uv = require("luv")
local json = require("pcsh.json")
local lines = require("pcsh.agent.lines")
local task = require("pcsh.task")

local INPUT, OUTPUT, FAILED = 3, 4, 125

---The module that has each operation, as a function of the call, a context and the bridge.
local OPERATIONS = {
  describe = "pcsh.agent.operations",
  tool = "pcsh.agent.operations",
  hold = "pcsh.agent.pi.lease",
  sweep = "pcsh.agent.pi.lease",
  bash = "pcsh.agent.pi.bash",
  read = "pcsh.agent.pi.files",
  write = "pcsh.agent.pi.files",
  copy = "pcsh.agent.pi.files",
  list = "pcsh.agent.pi.files",
  grep = "pcsh.agent.pi.grep",
  find = "pcsh.agent.pi.find",
  container = "pcsh.agent.pi.container",
  complete = "pcsh.agent.pi.container",
  state = "pcsh.agent.pi.sandbox",
  rules = "pcsh.agent.pi.sandbox",
  allow = "pcsh.agent.pi.sandbox",
}

---@class pcsh.Bridge
---@field can_ask boolean whether the caller has a user to put questions to
---@field steady? boolean set by an operation that must not be cancelled from here on
---@field private output uv.uv_pipe_t
---@field private inbox table[]
---@field private ended? boolean
---@field private wake? fun()
local Bridge = {}
Bridge.__index = Bridge

---@param message table
function Bridge:send(message)
  lines.write(self.output, message)
end

---This line alone is JSON in Latin-1, so that it carries any bytes.
---@param bytes string
function Bridge:send_output(bytes)
  self.output:write({ '{"output":', require("cjson").encode(bytes), "}\n" })
end

---@return table? message nothing once the caller has gone
function Bridge:receive()
  while not self.inbox[1] and not self.ended do
    task.await(function(wake)
      self.wake = wake
    end)
  end
  return table.remove(self.inbox, 1)
end

---@return pcsh.Bridge?
function Bridge.open()
  if uv.guess_handle(INPUT) ~= "pipe" or uv.guess_handle(OUTPUT) ~= "pipe" then
    return nil
  end
  local input, output = lines.open(INPUT), lines.open(OUTPUT)
  -- So that a command's output waits for a slow reader, and doesn't pile up here.
  output:set_blocking(true)
  local self = { output = output, inbox = {}, can_ask = false }
  lines.read(input, {
    on_line = function(line)
      self.inbox[#self.inbox + 1] = json.decode(line) or {}
      if self.wake then
        self.wake()
      end
    end,
    on_end = function()
      self.ended = true
      if not self.steady then
        uv.kill(math.tointeger(uv.os_getpid()), "sigterm")
      end
      if self.wake then
        self.wake()
      end
    end,
  })
  return setmetatable(self, Bridge)
end

---@param bridge pcsh.Bridge
---@return pcsh.Context
local function context_of(bridge)
  local context = {
    note = function(message)
      require("pcsh.console").say(message)
    end,
  }
  if bridge.can_ask then
    function context.confirm(question)
      return require("pcsh.agent.dialogs").confirm(bridge, question)
    end
    function context.ask(question)
      return require("pcsh.agent.dialogs").permit(bridge, question)
    end
  end
  return context
end

---The folder may have been made anew since the caller began there. But a command may also have put
---a link in its place, to choose the next call's project.
---@param folder string without links
---@return pcsh.Failure?
local function enter(folder)
  uv.chdir(folder)
  if uv.cwd() ~= folder then
    local message = "the folder %q was removed, or leads elsewhere now; make it again on the host"
    return require("pcsh.failure").new("bad_workdir", message, folder)
  end
end

---@return integer status
return function()
  local bridge = Bridge.open()
  local call = bridge and bridge:receive()
  if not bridge or not call or not OPERATIONS[call.operation] then
    require("pcsh.console").say("--bridge is for `pcsh mcp` and this version's Pi extension")
    return FAILED
  end
  local folder = call.folder_bytes and string.char(table.unpack(call.folder_bytes)) or call.folder
  local astray = folder and enter(folder)
  if astray then
    bridge:send({ failure = astray })
    return 0
  end
  bridge.can_ask = call.can_ask == true
  if call.replaces_pi_sandbox then
    require("pcsh.agent.pi.session").guard_subfolder()
  end
  local operation = require(OPERATIONS[call.operation])[call.operation]
  local result, refusal = operation(call, context_of(bridge), bridge)
  bridge:send({ result = result and json.object(result), failure = not result and refusal or nil })
  return 0
end
