-- One end of a JSON-RPC 2.0 connection. Whatever arrives, it answers or ignores it, and goes on.

local json = require("pcsh.json")

---@alias pcsh.RpcId string|integer

---@class pcsh.RpcMethods
---@field requests table<string, fun(id: pcsh.RpcId, params: table)> each answers, now or later
---@field notifications table<string, fun(params: table)>

---@class pcsh.Peer
---@field private write fun(message: table)
---@field private methods pcsh.RpcMethods
---@field private waiting table<pcsh.RpcId, fun(result?: table)>
---@field private last_id integer
local Peer =
  { PARSE = -32700, REQUEST = -32600, METHOD = -32601, PARAMS = -32602, INTERNAL = -32603 }
Peer.__index = Peer

---@param write fun(message: table)
---@param methods pcsh.RpcMethods
---@return pcsh.Peer
function Peer.new(write, methods)
  return setmetatable({ write = write, methods = methods, waiting = {}, last_id = 0 }, Peer)
end

---@param value any
---@return boolean
function Peer.is_id(value)
  return type(value) == "string" or math.type(value) == "integer"
end

---@param value any
---@return boolean
function Peer.is_object(value)
  return type(value) == "table" and value[1] == nil
end

---@param id pcsh.RpcId
---@param result table
function Peer:answer(id, result)
  self.write({ jsonrpc = "2.0", id = id, result = json.object(result) })
end

---@param id? pcsh.RpcId
---@param code integer
---@param format string
---@param ... any
function Peer:fail(id, code, format, ...)
  local problem = { code = code, message = require("pcsh.text").format(format, ...) }
  self.write({ jsonrpc = "2.0", id = id or json.null, error = problem })
end

---@param method string
---@param params? table
function Peer:notify(method, params)
  self.write({ jsonrpc = "2.0", method = method, params = params })
end

---@param method string
---@param params table
---@param on_result fun(result?: table) gets nothing for an error
---@return fun() withdraw
function Peer:request(method, params, on_result)
  self.last_id = self.last_id + 1
  local id = "pcsh-" .. self.last_id
  self.waiting[id] = on_result
  self.write({ jsonrpc = "2.0", id = id, method = method, params = params })
  return function()
    if self.waiting[id] then
      self.waiting[id] = nil
      self:notify("notifications/cancelled", { requestId = id })
    end
  end
end

---@param message table
---@param id? pcsh.RpcId
---@private
function Peer:serve(message, id)
  local params = message.params == nil and {} or message.params
  local handler = self.methods[id and "requests" or "notifications"][message.method]
  if not id then
    if handler and Peer.is_object(params) then
      handler(params)
    end
  elseif not handler then
    self:fail(id, Peer.METHOD, "unknown method %q", message.method)
  elseif not Peer.is_object(params) then
    self:fail(id, Peer.PARAMS, "params must be an object")
  else
    local ran, problem = pcall(handler, id, params)
    if not ran then
      self:fail(id, Peer.INTERNAL, "%s", tostring(problem))
    end
  end
end

---@param id pcsh.RpcId of a request that waits
---@param result? table
---@private
function Peer:take_result(id, result)
  local on_result = self.waiting[id]
  self.waiting[id] = nil
  on_result(result)
end

local ID_WITHIN = 256
local ID_BEFORE, ID_AFTER = '^%s*{[^{[]-"id"%s*:(.-),', '.*[^\\]"id"%s*:([^,{}]*)[^{}%]]*}%s*$'

---Of a line that can't be read, before or after its params. Without it a client waits in vain.
---@param head string
---@param tail string
---@return pcsh.RpcId?
local function guess_id(head, tail)
  local id = json.decode(head:match(ID_BEFORE) or tail:match(ID_AFTER) or "")
  return Peer.is_id(id) and id or nil
end

---@param line string
function Peer:receive(line)
  local message, problem = json.decode(line)
  problem = problem or not utf8.len(line) and "it is not UTF-8" or nil
  if problem then
    local id = guess_id(line:sub(1, ID_WITHIN), line:sub(-ID_WITHIN))
    if id and self.waiting[id] then
      return self:take_result(id)
    end
    return self:fail(id, Peer.PARSE, "the line is not JSON (%s); send one object a line", problem)
  elseif not Peer.is_object(message) then
    return self:fail(nil, Peer.REQUEST, "send one JSON object a line, and no batches")
  end
  local id = Peer.is_id(message.id) and message.id or nil
  if message.method == nil and id and self.waiting[id] then
    self:take_result(id, Peer.is_object(message.result) and message.result or nil)
  elseif message.method == nil and (message.result ~= nil or message.error ~= nil) then
    return
  elseif message.jsonrpc ~= "2.0" or type(message.method) ~= "string" or message.id ~= id then
    self:fail(id, Peer.REQUEST, 'a request has jsonrpc "2.0", a method, and a string or integer id')
  else
    self:serve(message, id)
  end
end

---Refuses a line that was too long to keep.
---@param head string
---@param tail string
---@param message string
function Peer:refuse_unread(head, tail, message)
  self:fail(guess_id(head, tail), Peer.REQUEST, "%s", message)
end

return Peer
