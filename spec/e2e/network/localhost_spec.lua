local Internet = require("support.internet")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

local allowing, curl, python = Internet.allowing, Internet.curl, Internet.python

-- Serves on an address and a port until its stdin ends, or with a third word, in the background.
local SERVE = [[
import os, threading
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
is_mapped = sys.argv[1].startswith("::ffff:")
server = socket.create_server(
    (sys.argv[1], int(sys.argv[2])), family=family, dualstack_ipv6=is_mapped)
def serve():
    while True:
        with server.accept()[0] as peer:
            peer.recv(1000)
            peer.sendall(b"HTTP/1.0 200 OK\r\n\r\ninside\n")
print("listening", flush=True)
if not sys.argv[3:]:
    threading.Thread(target=serve, daemon=True).start()
    sys.stdin.read()
elif os.fork() == 0:
    serve()]]

describe("localhost", function()
  local _, world = Internet.per_suite()

  local function start(command, options, ready)
    local run = world:spawn(world:run_argv(command, options), { stdin = true })
    run:await_output(ready)
    return run
  end

  local function serve(address, port, options)
    return start(python(SERVE, address, port), options, "listening")
  end

  local function finish(run)
    run:finish_input("")
    expect.success(run:wait())
  end

  local function await_closed(url)
    poll.until_true(url .. " to be closed", function()
      return world:host(curl(url)).code == 7
    end)
  end

  for _, on in ipairs(World.TARGETS) do
    it("is the host's for an allowed port, and for no other, " .. on.label .. " #root", function()
      local options = World.merge(allowing("localhost:5001", "localhost:5003"), { on = on })
      local urls = curl("localhost:5001", "127.0.0.1:5001", "localhost:5003", "[::1]:5003")
      expect.output("near 5001\nnear 5001\nnear 5003\nnear 5003\n", world:run(urls, options))
      expect.mentions(
        expect.failure(world:run(curl("localhost:5002"), options)).stderr,
        "pcsh allow net localhost:5002"
      )
      expect.output("near 5002\n", world:host(curl("localhost:5002")))
    end)

    it("lets a server have any usual port, whatever was connected to, " .. on.label, function()
      local script = [[
places = ("site.test", 80), ("site.test", 443), ("localhost", 5001)
peers = [socket.create_connection(place) for place in places]
socket.socket(type=socket.SOCK_DGRAM).bind(("0.0.0.0", 53))
for port in 80, 443, 5001, 53, 3000, 8080:
    for address in "0.0.0.0", "127.0.0.1":
        with socket.socket() as server:
            server.bind((address, port))
            server.listen()]]
      expect.success(
        world:run(python(script), World.merge(allowing("site.test", "localhost:5001"), { on = on }))
      )
    end)

    for _, address in ipairs({ "127.0.0.1", "::1" }) do
      it(
        ("shows a published server on %s, while it runs, %s #root"):format(address, on.label),
        function()
          local run = serve(address, "80", { on = on, flags = { "--publish=3000:80" } })
          expect.output("inside\ninside\n", world:host(curl("127.0.0.1:3000", "[::1]:3000")))
          expect.exit(7, world:host(curl("203.0.113.1:3000"), { far = true }))
          finish(run)
          await_closed("localhost:3000")
          Internet.await_no_helpers(world)
        end
      )
    end

    it("refuses to publish on a busy port, " .. on.label, function()
      for _, port in ipairs({ "5001", "5003" }) do
        local result = world:run({ "echo", "ran" }, { on = on, flags = { "--publish", port } })
        expect.refusal(result, "cannot publish port " .. port, "using it", "--publish")
      end
      expect.refusal(world:run({ "true" }, { on = on, flags = { "--publish=81" } }), "only root")
    end)
  end

  it("is the sandbox's own server first, even where the host's is allowed", function()
    serve("127.0.0.1", "5001", { on = "dev" })
    local options = World.merge(allowing("localhost"), { on = "dev" })
    expect.output(
      "inside\nnear 5002\n",
      world:run(curl("127.0.0.1:5001", "127.0.0.1:5002"), options)
    )
  end)

  it("is the sandbox's own server also where that has only one of its two addresses", function()
    local options = World.merge(allowing("localhost"), { on = "dev" })
    for own, hosts in pairs({
      ["127.0.0.1"] = "[::1]:5003",
      ["::ffff:127.0.0.1"] = "[::1]:5003", -- as Java binds it
      ["::1"] = "127.0.0.1:5001",
    }) do
      local port = hosts:match("%d+$")
      expect.output("near " .. port .. "\n", world:run(curl(hosts), options))
      local run = serve(own, port, { on = "dev" })
      expect.exit(7, world:run(curl(hosts), options))
      expect.output("inside\n", world:run(curl("localhost:" .. port), options))
      finish(run)
    end
  end)

  it("stays the host's where a server inside has another loopback address", function()
    local run = serve("127.0.0.2", "5003", { on = "dev" })
    local options = World.merge(allowing("localhost"), { on = "dev" })
    expect.output("near 5003\n", world:run(curl("[::1]:5003"), options))
    finish(run)
  end)

  it("is the host's also where the client is given that very port as its own", function()
    local server = world:spawn(python(SERVE, "127.0.0.1", "50000"), { stdin = true })
    server:await_output("listening")
    local script = [[
import contextlib, struct
LOCAL_PORT_RANGE = 51  # since Linux 6.3
socket.create_connection(("127.0.0.1", 50000)).sendall(b"GET")
peer = socket.socket()
with contextlib.suppress(OSError):
    peer.setsockopt(socket.IPPROTO_IP, LOCAL_PORT_RANGE, struct.pack("HH", 50000, 50000))
peer.connect(("127.0.0.1", 50000))
peer.sendall(b"GET")
print(peer.recv(8))]]
    expect.output("b'HTTP/1.0'\n", world:run(python(script), allowing("localhost")))
  end)

  it("is the host's also on the port that the way out happens to have", function()
    local script = [[
port = socket.create_connection(("127.0.0.1", 5001)).getpeername()[1]
print(port, "is taken", flush=True)
input()
peer = socket.create_connection(("127.0.0.1", port))
peer.sendall(b"GET")
print(peer.recv(8))]]
    local run = start(python(script), allowing("localhost"), "is taken")
    local server = python(SERVE, "127.0.0.1", run:stdout():match("%d+"))
    world:spawn(server, { stdin = true }):await_output("listening")
    run:write("\n")
    expect.mentions(expect.success(run:wait()), "HTTP/1.0")
  end)

  it("answers a connect that doesn't block as the kernel does", function()
    local probe = python([[
import select
server = socket.create_server(("127.0.0.1", 0))
for blocks in False, True:
    client = socket.socket()
    client.setblocking(blocks)
    print(client.connect_ex(server.getsockname()), select.select([], [client], [])[1] != [],
          client.connect_ex(server.getsockname()), client.connect_ex(server.getsockname()))]])
    expect.output(expect.success(world:host(probe)), world:run(probe))
  end)

  it("lets a socket that is bound connect to itself", function()
    local script = [[
peer = socket.socket()
peer.bind(("127.0.0.1", 5001))
peer.connect(("127.0.0.1", 5001))
peer.sendall(b"me")
print(peer.recv(8))]]
    expect.output("b'me'\n", world:run(python(script), allowing("localhost")))
  end)

  it("is not its own published port to a process in the background either", function()
    local script = [[
import os, time
if os.fork() == 0:
    while not os.path.exists("go"):
        time.sleep(0.01)
    errors = [socket.socket().connect_ex(("127.0.0.1", port)) for port in (5001, 3000)]
    print(*map(os.strerror, errors), sep=", ", file=open("found", "w"), flush=True)]]
    local flags = { "--publish=3000", "--allow-net=localhost" }
    expect.success(world:run(python(script), { on = "dev", flags = flags }))
    files.write(world.project .. "/go", "")
    local found = poll.until_true("the background's answer", function()
      return (files.read(world.project .. "/found") or ""):match(".*\n")
    end)
    assert.equal("Success, Connection refused\n", found)
  end)

  it("publishes a server that listens on the sandbox's own name", function()
    local run = serve("sandbox", "3000", { flags = { "--publish=3000" } })
    expect.output("inside\n", world:host(curl("localhost:3000")))
    finish(run)
  end)

  it(
    "takes no port that another run of the machine publishes for a server of the host's",
    function()
      local first = start(
        { "sh", "-c", "echo idle; cat" },
        { on = "dev", flags = { "--publish=3000" } },
        "idle"
      )
      expect.omits(
        expect.exit(7, world:run(curl("127.0.0.1:3000"), { on = "dev" })).stderr,
        "pcsh:"
      )
      finish(first)
      await_closed("localhost:3000")
    end
  )

  it("simply refuses a port on which nobody listens, allowed or not", function()
    for _, options in ipairs({ {}, allowing("localhost"), { flags = { "--publish=5999" } } }) do
      local result =
        expect.failure(world:run(python('socket.create_connection(("localhost", 5999))'), options))
      expect.mentions(result.stderr, "ConnectionRefusedError")
      expect.omits(result.stderr, "pcsh:")
    end
  end)

  describe("loses no connection to a server that has a short queue and speaks first", function()
    local GREET = [[
import time
server, peers = socket.create_server(("127.0.0.1", 3000), backlog=2), []
print("listening", flush=True)
while len(peers) < 60:
    time.sleep(0.02)
    peers.append(server.accept()[0])
    peers[-1].send(b"x")
sys.stdin.read()]]
    local LISTEN = python([[
peers = [socket.create_connection(("127.0.0.1", 3000)) for _ in range(60)]
print(len(b"".join(peer.recv(1) for peer in peers)))]])

    it("on the host", function()
      local server = world:spawn(python(GREET), { stdin = true })
      server:await_output("listening")
      expect.output("60\n", world:run(LISTEN, allowing("localhost:3000")))
      finish(server)
    end)

    it("that takes none for over a second", function()
      local late = GREET:gsub("while len", "time.sleep(1.5)\n%0")
      local server = world:spawn(python(late), { stdin = true })
      server:await_output("listening")
      expect.output("60\n", world:run(LISTEN, allowing("localhost:3000")))
      finish(server)
    end)

    it("that is published", function()
      local server = start(python(GREET), { flags = { "--publish", "3000" } }, "listening")
      expect.output("60\n", world:host(LISTEN))
      finish(server)
    end)
  end)

  it("publishes several ports, and the same ones in run after run", function()
    for _ = 1, 3 do
      local run = serve(
        "127.0.0.1",
        "3000",
        { flags = { "--publish=3000", "--publish=3001:3000", "--publish=3002" } }
      )
      expect.output("inside\ninside\n", world:host(curl("localhost:3000", "localhost:3001")))
      expect.failure(world:host(curl("localhost:3002")))
      finish(run)
    end
  end)

  it("lets the runs of one machine share a published port, and no other sandbox", function()
    config.user(
      world,
      [[pcsh.sandbox("web", { image = "host", network = { publish = { 3000 } } })]]
    )
    local first = start({ "sh", "-c", "echo idle; cat" }, { on = "web" }, "idle")
    local second = serve("127.0.0.1", "3000", { on = "web" })
    expect.output("inside\n", world:run(curl("localhost:3000"), { on = "web" }))
    finish(first)
    expect.output("inside\n", world:host(curl("localhost:3000")))
    expect.refusal(
      world:run({ "true" }, { on = "dev", flags = { "--publish=3000" } }),
      "pcsh stop web"
    )
    finish(second)
    await_closed("localhost:3000")
  end)

  it("does without a definition's busy port in its setup, and when a flag gives another", function()
    config.project(
      world,
      [[pcsh.sandbox("web", { network = { publish = { "5001:3000" } }, setup = { { "true" } } })]]
    )
    expect.refusal(world:run({ "true" }, { on = "web" }), "port 5001", "--publish 5002:3000")
    assert.equal("running", world:machine("web").status)
    local run = serve("127.0.0.1", "3000", { on = "web", flags = { "--publish", "3001:3000" } })
    expect.output("inside\n", world:host(curl("localhost:3001")))
    finish(run)
  end)

  it("is still the host's on a busy port that was published elsewhere instead", function()
    local flags = { "--publish=5001", "--publish=3001:5001", "--allow-net=localhost:5001" }
    for _, on in ipairs(World.TARGETS) do
      expect.output("near 5001\n", world:run(curl("127.0.0.1:5001"), { on = on, flags = flags }))
    end
  end)

  it("keeps a server in a machine's background published until the machine stops", function()
    local options = { on = "dev", flags = { "--publish=3000" } }
    expect.success(world:run(python(SERVE, "127.0.0.1", "3000", "background"), options))
    expect.success(world:run({ "true" }, options))
    expect.output("inside\n", world:host(curl("localhost:3000")))
    expect.success(world:pcsh({ "stop", "dev" }))
    await_closed("localhost:3000")
    Internet.await_no_helpers(world)
  end)
end)
