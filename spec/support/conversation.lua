-- Talks to a process in lines of JSON.
local cjson = require("cjson")
local poll = require("support.poll")

local Conversation = {}
Conversation.__index = Conversation

-- Node starts slowly on a busy machine.
Conversation.DEADLINE = 60

-- `process` was started with its stdin open. `on_message` sees each message as it is read.
function Conversation.new(process, on_message)
  local self = { process = process, messages = {}, read = 0, on_message = on_message }
  return setmetatable(self, Conversation)
end

function Conversation:send(message)
  self.process:write((type(message) == "string" and message or cjson.encode(message)) .. "\n")
end

-- Every message so far. A line that is not JSON fails the spec.
function Conversation:all()
  local text = self.process:stdout()
  local newline = text:find("\n", self.read + 1, true)
  while newline do
    local message = cjson.decode(text:sub(self.read + 1, newline))
    self.read, self.messages[#self.messages + 1] = newline, message
    if self.on_message then
      self.on_message(message)
    end
    newline = text:find("\n", newline + 1, true)
  end
  return self.messages
end

-- The messages past the first `skipped` that have all these fields.
function Conversation:matching(fields, skipped)
  local found = {}
  for index, message in ipairs(self:all()) do
    local matches = index > (skipped or 0)
    for key, value in pairs(fields) do
      matches = matches and message[key] == value
    end
    found[#found + 1] = matches and message or nil
  end
  return found
end

-- Waits for the first such message.
function Conversation:await(fields, skipped)
  poll.within(Conversation.DEADLINE, function()
    return self:matching(fields, skipped)[1] or self.process.output.ended
  end)
  return self:matching(fields, skipped)[1]
    or self.process:fail("never sent " .. cjson.encode(fields))
end

return Conversation
