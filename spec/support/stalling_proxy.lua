-- A relay on loopback in front of a registry, which holds its answers back on request.
--
-- `budget` is how many more bytes may pass. It starts without limit. Nothing passes from the
-- first answer that has the text `holds_before`.
local poll = require("support.poll")
local uv = require("luv")

local Proxy = {}
Proxy.__index = Proxy

local function flush(self)
  while self.held[1] and self.budget > 0 do
    local answer = self.held[1]
    if self.holds_before and answer.text:find(self.holds_before, 1, true) then
      return
    end
    local size = math.min(#answer.text, self.budget)
    answer.client:write(answer.text:sub(1, size))
    answer.text, self.budget = answer.text:sub(size + 1), self.budget - size
    if answer.text == "" then
      table.remove(self.held, 1)
    end
  end
end

local function relay(self, port)
  local client, server = uv.new_tcp(), uv.new_tcp()
  table.insert(self.handles, client)
  table.insert(self.handles, server)
  self.handles[1]:accept(client)
  server:connect("127.0.0.1", port, function()
    client:read_start(function(_, text)
      local _ = text and server:write(text)
    end)
    server:read_start(function(_, text)
      self.held[#self.held + 1] = text and { client = client, text = text }
      flush(self)
    end)
  end)
end

function Proxy.start(registry)
  local listener = uv.new_tcp()
  local self = setmetatable({ handles = { listener }, held = {}, budget = math.maxinteger }, Proxy)
  assert(listener:bind("127.0.0.1", 0))
  assert(listener:listen(64, function()
    relay(self, tonumber(registry.address:match("%d+$")))
  end))
  self.address = "127.0.0.1:" .. listener:getsockname().port
  return self
end

function Proxy:allow(bytes)
  self.budget = bytes or math.maxinteger
  flush(self)
end

function Proxy:await_stall()
  poll.until_true("the relay to hold an answer back", function()
    return self.held[1]
  end)
end

-- Ends every connection after what it was allowed.
function Proxy:drop()
  self.held = {}
  while self.handles[2] do
    local handle = table.remove(self.handles)
    handle:read_stop()
    if not handle:shutdown(function()
      handle:close()
    end) then
      handle:close()
    end
  end
end

function Proxy:close()
  for _, handle in ipairs(self.handles) do
    handle:close()
  end
  uv.run("nowait")
end

return Proxy
