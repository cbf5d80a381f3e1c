local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local uv = require("luv")

local function python(script, ...)
  return { "python3", "-ISc", "import socket, sys\n" .. script, ... }
end

local function free_port()
  local spare = uv.new_tcp()
  assert(spare:bind("127.0.0.1", 0))
  local port = spare:getsockname().port
  spare:close()
  return port
end

local CONNECT = [[socket.create_connection(("127.0.0.1", int(sys.argv[1])))]]

for _, on in ipairs(World.TARGETS) do
  describe("the network of a run, " .. on.label, function()
    local world = World.per_spec()

    it("has loopback alone #root", function()
      local script = [[sed -n 's/^ *\([^ ]*\):.*/\1/p' /proc/net/dev]]
      expect.output("lo\n", world:sh(script, { on = on }))
    end)

    it("lets the command reach its own server by the name localhost #root", function()
      local script = [[
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(("localhost", server.getsockname()[1])).send(b"hello")
print(server.accept()[0].recv(5).decode())]]
      expect.output("hello\n", world:run(python(script), { on = on }))
    end)

    it("does not reach a server on the host's loopback #root", function()
      local server = world:own(uv.new_tcp())
      assert(server:bind("127.0.0.1", 0))
      assert(server:listen(8, function() end))
      local client = python(CONNECT, tostring(server:getsockname().port))
      expect.success(world:host(client))
      expect.mentions(expect.failure(world:run(client, { on = on })).stderr, "refused")
    end)
  end)
end

describe("a server started in the background of a run in a machine", function()
  local world = World.per_spec()

  it("is reached by the next run there, by no other sandbox, and not after stop", function()
    local serve = [[
import os
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], end="", flush=True)
if os.fork() == 0:
    server.settimeout(60)
    while True:
        server.accept()]]
    local client = python(CONNECT, expect.success(world:run(python(serve), { on = "dev" })))
    expect.success(world:run(client, { on = "dev" }))
    expect.failure(world:run(client))
    expect.success(world:pcsh({ "stop", "dev" }))
    expect.failure(world:run(client, { on = "dev" }))
  end)
end)

-- On the real host, where an image has subordinate ids and root is root.
describe("an image's sandbox", function()
  local world = World.per_spec()

  it("publishes a port, which another reaches as the host's once it is allowed #root", function()
    local port = free_port()
    local on = images.busybox(world.root .. "/image").target
    files.write(world.project .. "/index.html", "published\n")
    local serve = { "sh", "-c", "httpd -p 80 && echo listening && cat" }
    local options = { on = on, flags = { ("--publish=%d:80"):format(port) } }
    world:spawn(world:run_argv(serve, options), { stdin = true }):await_output("listening")
    local client = { "wget", "-qO-", "http://localhost:" .. port }
    expect.failure(world:run(client, { on = on }))
    options.flags = { "--allow-net=localhost:" .. port }
    expect.output("published\n", world:run(client, options))
  end)
end)

describe("a relay and a publisher", function()
  local world = World.per_spec()

  local function publish_flag()
    return "--publish=" .. free_port()
  end

  it("are named by their machine to a run that wants the same port", function()
    local flags = { publish_flag() }
    expect.success(world:sh("sleep 60 >/dev/null 2>&1 &", { on = "dev", flags = flags }))
    expect.refusal(world:run({ "true" }, { flags = flags }), "pcsh stop dev")
    expect.success(world:pcsh({ "stop", "dev" }))
    expect.success(world:run({ "true" }, { flags = flags }))
  end)

  it("hold no lock that pcsh inherited", function()
    local background = { "sh", "-c", "sleep 60 >/dev/null 2>&1 &" }
    local argv = world:run_argv(background, { on = "dev", flags = { publish_flag() } })
    local script = 'exec 200>lock && flock 200 && ! flock -n lock true && exec "$@"'
    expect.success(world:host({ "bash", "-c", script, "bash", table.unpack(argv) }))
    expect.success(world:host({ "flock", "-w", "10", "lock", "true" }))
  end)

  it("leave a script's descriptors to its own children", function()
    local script = [[
local pcsh = require("pcsh")
pcsh.run({ image = "host", command = { "true" }, network = { publish = { %q } } })
os.execute("echo out; echo err >&2; echo more >&3")]]
    local file = files.write(world.project .. "/x.lua", script:format(tostring(free_port())))
    local result = world:host({ "sh", "-c", '"$0" do "$1" 3>&1', World.PCSH, file })
    assert.same({ "out\nmore\n", "err\n" }, { result.stdout, result.stderr })
  end)
end)

describe("the word that starts a relay", function()
  local world = World.per_spec()

  it("is refused from a user", function()
    expect.refusal(world:pcsh({ "--net", "4", "relay" }), "pcsh's own use")
    expect.refusal(world:pcsh({ "--net" }), "pcsh's own use")
  end)
end)
