-- A publisher: shows one port of a sandbox on the host's loopback. It is given the host's
-- listeners, and moves into the sandbox's network, where no command can see it. The runs of a
-- machine share it.

local uv = require("luv")
local addresses = require("pcsh.net.addresses")
local dial = require("pcsh.net.dial")
local helper = require("pcsh.net.helper")
local net = require("pcsh.net.host")
local task = require("pcsh.task")

---The last is that of the sandbox's own name.
local LOOPBACK =
  { addresses.LOOPBACK_V4, addresses.LOOPBACK_V6, assert(addresses.parse("127.0.1.1")) }
local OUT_OF_FILES_MS = 50

---@type table<integer, uv.uv_poll_t>
local listening = {}

---@param listener integer
---@param on_connection fun(connection: integer)
local function accept_from(listener, on_connection)
  listening[listener] = assert(uv.new_poll(listener))
  listening[listener]:start("r", function()
    local connection, _, errno = net.accept(listener)
    if connection then
      on_connection(connection)
    elseif errno == "EMFILE" then
      uv.sleep(OUT_OF_FILES_MS)
    end
  end)
end

---@param port string the sandbox's
---@param ... "tcp"|"links" what each descriptor after the first link listens for
return function(port, ...)
  local links, has_entered, listeners = 0, false, { tcp = {}, links = {} }
  for index, kind in ipairs({ ... }) do
    table.insert(listeners[kind], helper.FIRST + index)
  end

  local function forward(connection)
    dial.join(connection, function()
      return (
        dial.first(LOOPBACK, tonumber(port) --[[@as integer]])
      )
    end, true)
  end

  ---@param ... integer the namespaces; out of descriptors, fewer arrive
  local function enter(_, _, _, ...)
    if not has_entered then
      has_entered = assert(net.enter_network(...))
      for _, listener in ipairs(listeners.tcp) do
        accept_from(listener, forward)
      end
    end
    for _, namespace in pairs({ ... }) do
      uv.fs_close(namespace)
    end
  end

  task.await(function(wake)
    local function keep(link)
      links = links + 1
      helper.serve(link, enter, function()
        uv.fs_close(link)
        links = links - 1
        if links == 0 then
          -- At once: the port is free for the next, and no run is welcomed any more.
          for listener, poll in pairs(listening) do
            poll:close()
            uv.fs_close(listener)
          end
          wake()
        end
      end)
    end
    keep(helper.FIRST)
    for _, listener in ipairs(listeners.links) do
      accept_from(listener, function(link)
        net.send(link, "welcome")
        keep(link)
      end)
    end
  end)
end
