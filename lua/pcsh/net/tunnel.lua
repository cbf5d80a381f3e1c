-- Has an HTTP proxy open a tunnel, with CONNECT. Nothing that the proxy says reaches the sandbox.

local uv = require("luv")
local dial = require("pcsh.net.dial")
local lookup = require("pcsh.net.lookup")
local task = require("pcsh.task")

local M = {}

local MAX_REPLY, MAX_REPLIES = 16 * 1024, 4

---Byte by byte, since what follows is the server's: ssh and MySQL speak first.
---@param socket integer
---@return string? reply
local function read_reply(socket)
  local reply, deadline = "", uv.now() + dial.TIMEOUT_MS
  while not reply:find("\n\r?\n$", -3) do
    local byte, _, errno = uv.fs_read(socket, 1, -1)
    if byte and byte ~= "" and #reply < MAX_REPLY then
      reply = reply .. byte
    elseif
      errno ~= "EAGAIN" or not task.await_ready({ socket }, "r", math.max(deadline - uv.now(), 0))
    then
      return nil
    end
  end
  return reply
end

---@param socket integer
---@return string? status of the first reply that is not an interim one
local function read_status(socket)
  for _ = 1, MAX_REPLIES do
    local status = (read_reply(socket) or ""):match("^HTTP/1%.%d (%d%d%d)%s")
    if not (status and status:find("^1")) then
      return status
    end
  end
end

---@param status? string
---@return string
local function refusal(status)
  if status == "407" then
    return "wants a name and password that it accepts (407); put them in its URL"
  end
  return status and ("refused to connect there (%s)"):format(status) or "gave no answer in HTTP"
end

---Call it in a task.
---@param proxy pcsh.Proxy
---@param destination string HOST:PORT
---@return integer? socket
---@return string? problem
function M.open(proxy, destination)
  local name = ("the proxy %s:%d"):format(proxy.host, proxy.port)
  local found, why_none = lookup.name(proxy.host, dial.TIMEOUT_MS)
  local socket, problem = dial.first(found, proxy.port)
  if not socket then
    return nil, ("%s can't be reached (%s)"):format(name, why_none or problem)
  end
  local login = proxy.credentials
    and ("Proxy-Authorization: Basic %s\r\n"):format(require("pcsh.base64")(proxy.credentials))
  local request = "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n"
  uv.fs_write(socket, request:format(destination, destination, login or ""), -1)
  local status = read_status(socket)
  if status and status:sub(1, 1) == "2" then
    return socket
  end
  uv.fs_close(socket)
  return nil, name .. " " .. refusal(status)
end

return M
