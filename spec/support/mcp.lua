-- `pcsh mcp`, with the official SDK as its client. Specs that use it are tagged #mcp.
local Conversation = require("support.conversation")
local World = require("support.world")
local assert = require("luassert")
local uv = require("luv")

local Mcp = {}
Mcp.__index = Mcp

local TOP = uv.cwd()

-- options: those of World:spawn; `forms`, whether the client offers elicitation; `flags`.
function Mcp.connect(world, options)
  options = options or {}
  local argv = World.join({
    TOP .. "/.tools/node/bin/node",
    TOP .. "/spec/support/mcp_client.mjs",
    TOP .. "/.tools/mcp",
    options.forms and '{"elicitation":{}}' or "{}",
    World.PCSH,
    "mcp",
  }, options.flags or {})
  local talk = Conversation.new(world:spawn(argv, World.merge(options, { stdin = true })))
  local ready = talk:await({ event = "ready" })
  return setmetatable({ talk = talk, last = 0, server = ready.server, tools = ready.tools }, Mcp)
end

-- Starts a call, or with no arguments lists the tools. options: progress, timeout (milliseconds).
function Mcp:start(arguments, options)
  self.last = self.last + 1
  self.talk:send(World.merge({ id = self.last, call = arguments }, options or {}))
  return self.last
end

-- The result, with its text as `text` and its structured content as `details`.
function Mcp:result(id)
  local reply = self.talk:await({ id = id })
  assert.is_nil(reply.error)
  assert.same({}, self.talk:matching({ event = "error" }))
  local result = reply.result
  result.text, result.details = result.content and result.content[1].text, result.structuredContent
  result.ok = not result.isError
  return result
end

function Mcp:call(arguments, options)
  return self:result(self:start(arguments, options))
end

-- Makes a call that brings up one form, and sends `reply` for it. Returns the result and the form.
function Mcp:call_answering(arguments, reply)
  local skipped, id = #self.talk:all(), self:start(arguments)
  local form = self.talk:await({ event = "form" }, skipped)
  self.talk:send({ form = reply })
  return self:result(id), form
end

function Mcp.accept(answer)
  return { action = "accept", content = { answer = answer } }
end

-- The arguments that run a fixed script in `dev`.
function Mcp.sh(script, ...)
  return { action = "run", machine = "dev", command = { "sh", "-c", script, "sh", ... } }
end

return Mcp
