-- The real Pi, offline, with a scripted model and pcsh's extension. Its specs are tagged #pi.
--
-- The options are those of World:spawn, and:
--   flags      more arguments for Pi
--   installed  whether Pi is to find the extension by itself
local Conversation = require("support.conversation")
local World = require("support.world")
local cjson = require("cjson")
local expect = require("support.expect")
local uv = require("luv")

local Pi = {}
Pi.__index = Pi

local TOP = uv.cwd()

Pi.EXTENSION = TOP .. "/src/pi"
Pi.SUBAGENT = TOP .. "/spec/support/subagent.mjs"
Pi.ALL_TOOLS = { "--tools", "read,write,edit,bash,grep,find,ls,container_sandbox" }

function Pi.program()
  return uv.fs_realpath(TOP .. "/.tools/pi") .. "/node_modules/.bin/pi"
end

function Pi.path_without_pcsh()
  return uv.fs_realpath(TOP .. "/.tools/node") .. "/bin:/usr/bin:/bin"
end

function Pi.env()
  local path = TOP .. "/build:" .. Pi.path_without_pcsh()
  return { PATH = path, PI_OFFLINE = "1", PI_SKIP_VERSION_CHECK = "1" }
end

function Pi.argv(options)
  return World.join(
    { Pi.program(), "--no-session", "--model", "scripted/model" },
    { "-e", TOP .. "/spec/support/scripted_model.mjs" },
    options.installed and {} or { "-e", Pi.EXTENSION },
    options.flags or {}
  )
end

local function spawn(world, options, mode, stdin)
  local env = World.merge(Pi.env(), options.env or {})
  local argv = World.join(Pi.argv(options), { "--mode", mode })
  return world:spawn(argv, World.merge(options, { env = env, stdin = stdin }))
end

-- The prompt that has the model make these calls, each { tool, arguments }, one after another.
function Pi.script(calls)
  local turns = {}
  for index, call in ipairs(calls) do
    turns[index] = { call }
  end
  return cjson.encode(turns)
end

-- Each is { ok, text, details, content }.
local function tool_results(talk, skipped)
  local results = {}
  for index, event in ipairs(talk:matching({ type = "tool_execution_end" }, skipped)) do
    local result = event.result
    results[index] = World.merge(result, { ok = not event.isError, text = result.content[1].text })
  end
  return results
end

-- Runs Pi in JSON mode, which has no UI. Returns each call's result, then the process's.
function Pi.run(world, calls, options)
  local process = spawn(world, options or {}, "json", Pi.script(calls))
  local ended = expect.exit(0, process:wait(Conversation.DEADLINE))
  local results = tool_results(Conversation.new(process))
  assert(#results == #calls, "not every call ended: " .. ended.stderr)
  return results, ended
end

-- Starts Pi in RPC mode. Its dialogs are gathered in `dialogs`, and answered from `answers`.
function Pi.start(world, options)
  local self = setmetatable({ last = 0, dialogs = {}, answers = {} }, Pi)
  self.process = spawn(world, options or {}, "rpc", true)
  self.talk = Conversation.new(self.process, function(message)
    if message.method == "select" or message.method == "confirm" or message.method == "input" then
      self.dialogs[#self.dialogs + 1] = message
      local answer = table.remove(self.answers, 1)
      if answer ~= Pi.WAIT then
        self:answer(message, answer)
      end
    end
  end)
  self:request({ type = "get_state" })
  return self
end

-- An answer that leaves the dialog open.
Pi.WAIT = {}

-- A boolean confirms, text picks the option that holds it or is typed, and nil leaves the dialog.
function Pi:answer(dialog, answer)
  local reply = { type = "extension_ui_response", id = dialog.id, cancelled = answer == nil or nil }
  reply[type(answer) == "boolean" and "confirmed" or "value"] = answer
  for index = #(answer and dialog.options or {}), 1, -1 do
    reply.value = dialog.options[index]:find(answer, 1, true) and dialog.options[index]
      or reply.value
  end
  self.talk:send(reply)
end

function Pi:send(request)
  self.last = self.last + 1
  self.talk:send(World.merge(request, { id = "r" .. self.last }))
  return "r" .. self.last
end

function Pi:response(id)
  local response = self.talk:await({ type = "response", id = id })
  assert(response.success, response.error)
  return response.data
end

function Pi:request(request)
  return self:response(self:send(request))
end

-- Has the model make these calls side by side. Returns a function that waits for their results.
function Pi:begin(...)
  local skipped = #self.talk:all()
  self:request({ type = "prompt", message = cjson.encode({ { ... } }) })
  return function()
    self.talk:await({ type = "agent_settled" }, skipped)
    return table.unpack(tool_results(self.talk, skipped))
  end
end

-- Each of these three takes the answers to the dialogs that it brings up.
function Pi:tool(name, arguments, ...)
  self.dialogs, self.answers = {}, { ... }
  return self:begin({ name, arguments })()
end

-- A `!` command.
function Pi:bang(command, ...)
  self.dialogs, self.answers = {}, { ... }
  return self:request({ type = "bash", command = command })
end

-- A slash command. Returns what it told the user, and at which level.
function Pi:command(line, ...)
  self.dialogs, self.answers = {}, { ... }
  local skipped, texts, level = #self.talk:all(), {}, nil
  self:request({ type = "prompt", message = line })
  for index, notice in ipairs(self.talk:matching({ method = "notify" }, skipped)) do
    texts[index], level = notice.message, notice.notifyType
  end
  return table.concat(texts, "\n"), level
end

-- The schema of each tool that the model has.
function Pi:offered()
  return cjson.decode((self:command("/offered")))
end

function Pi:footer()
  local updates = self.talk:matching({ method = "setStatus", statusKey = "sandbox" })
  return updates[1] and updates[#updates].statusText
end

function Pi:quit()
  self.process:finish_input("")
  return expect.exit(0, self.process:wait(Conversation.DEADLINE))
end

return Pi
