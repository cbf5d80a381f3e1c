local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")
local vm = require("support.vm")

local CONFIG = [[
require("pcsh").policy({ network = {
  allowed_domains = { "api.test", "denied.test", "localhost:%d" },
  denied_domains = { "denied.test" },
  hosts = { ["api.test"] = "127.0.0.1", ["denied.test"] = "127.0.0.1" },
  publish = { "%d:8000" },
} })]]
local FETCH = 'for host in api.test denied.test 10.0.2.2; do busybox nc $host "$1" || echo no; done'
local FETCHED = "hello\nno\nhello\n"

local function listen()
  local server = uv.new_tcp()
  assert(server:bind("127.0.0.1", 0))
  return server, server:getsockname().port
end

describe("a guest's network #kernel", function()
  local world = vm.world()
  local port, published

  before_each(function()
    local server, spare
    server, port = listen()
    world:own(server):listen(8, function()
      local client = uv.new_tcp()
      server:accept(client)
      client:write("hello\n", function()
        client:close()
      end)
    end)
    spare, published = listen()
    spare:close()
    files.write(world.home .. "/.config/pcsh/init.lua", CONFIG:format(port, published))
  end)

  it("obeys the domain rules, and an ephemeral run reports what failed", function()
    local options = { flags = { "--backend", "vm", "--json" }, args = { tostring(port) } }
    local answer = expect.json(world:sh(FETCH .. "; busybox nc api.test 1; echo >.env", options))
    local details = answer.details
    expect.mentions(answer.text, "could not reach api.test:1: connection refused")
    assert.equal(FETCHED, details.stdout)
    local blocked = {}
    for _, entry in ipairs(details.blocked) do
      blocked[entry.kind] = entry.target
    end
    assert.same({ net = "denied.test:" .. port, write = world.project .. "/.env" }, blocked)
  end)

  it("lasts in a machine after the pcsh that booted it, and publishes ports", function()
    expect.success(world:pcsh({ "create", "host", "box", "--backend", "vm" }))
    expect.output(FETCHED, world:sh(FETCH, { on = "box", args = { tostring(port) } }))
    expect.success(
      world:sh("busybox nc -ll -p 8000 -e echo inside >/dev/null 2>&1 &", { on = "box" })
    )
    poll.until_true("the guest's server", function()
      return world:host({ "busybox", "nc", "127.0.0.1", tostring(published) }).stdout == "inside\n"
    end)
  end)
end)
