local dial = require("pcsh.net.dial")
local mutate = require("fuzz.mutate")
local task = require("pcsh.task")
local tunnel = require("pcsh.net.tunnel")
local uv = require("luv")

local check = mutate.check

local PROXY = { host = "127.0.0.1", port = 1 }
local REFUSALS = {
  "^wants a name and password that it accepts %(407%); put them in its URL$",
  "^refused to connect there %([03-9]%d%d%)$",
  "^gave no answer in HTTP$",
}

-- Reads a reply line by line. If it says yes, gives what follows its empty line.
local function after_consent(reply)
  local version, status = reply:match("^(%S*) (%S*)")
  if not (version and version:find("^HTTP/1%.%d$") and status:find("^[12]%d%d$")) then
    return nil
  end
  for line, rest in reply:gmatch("([^\n]*)\n()") do
    if line == "" or line == "\r" then
      local after = rest <= 16 * 1024 + 1 and reply:sub(rest) or nil
      if after and status:find("^1") then
        return after_consent(after)
      end
      return after
    end
  end
end

describe("under fuzzing,", function()
  it("a proxy's reply opens a tunnel only by a whole 2xx, and takes no byte after it", function()
    local samples = {
      "HTTP/1.1 200 Connection established\r\n\r\nSSH-2.0-x\r\n\r\n",
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n\r\nhello",
      "HTTP/1.0 204\nVia: a\n\n\n\0\1",
      "HTTP/1.1 407 Who?\r\nProxy-Authenticate: Basic\r\n\r\n",
      "HTTP/1.1 403 \27[2J\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
    }
    local function reply()
      local text = mutate.one_of(samples)
      local filler = math.random(2000) == 1 and ("x"):rep(16 * 1024 - math.random(60))
      return filler and text:gsub("\n", "\n" .. filler, 1) or text
    end
    -- The proxy is the far end of a pair of sockets. It sends a piece whenever pcsh waits.
    local ends, unsent
    stub(require("pcsh.net.lookup"), "name", {})
    stub(dial, "first", function()
      return ends[1]
    end)
    stub(task, "await_ready", function()
      local piece = unsent:sub(1, math.random(#unsent + 1))
      unsent = unsent:sub(#piece + 1)
      return piece ~= "" and uv.fs_write(ends[2], piece, -1)
    end)
    mutate.fuzz("a proxy's reply", reply, function(text)
      ends, unsent = uv.socketpair(nil, nil, { nonblock = true }, { nonblock = true }), text
      local socket, problem = tunnel.open(PROXY, "a.test:22")
      local rest = socket and (uv.fs_read(socket, #text, -1) or "") .. unsent
      local was_open = uv.fs_close(ends[1])
      uv.fs_close(ends[2])
      task.await_ready:clear()
      check(not socket == not after_consent(text), "it took a no for a yes, or a yes for a no")
      check(rest == after_consent(text), "the server's first bytes were changed")
      check(not was_open == not socket, "it kept a socket that it refused")
      local is_ours = socket
      for _, words in ipairs(REFUSALS) do
        is_ours = is_ours or problem:match("^the proxy 127%.0%.0%.1:1 (.*)"):find(words)
      end
      check(is_ours, "the refusal has the proxy's own words")
      return socket
    end)
  end)
end)
