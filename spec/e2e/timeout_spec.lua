local World = require("support.world")
local expect = require("support.expect")
local poll = require("support.poll")

for _, on in ipairs(World.TARGETS) do
  describe("a timeout, " .. on.label, function()
    local world = World.per_spec()

    it("ends the whole tree with 124 and keeps the output so far", function()
      local sleeper = world:sleeper()
      local script = 'echo before; sleep "$0" & setsid sleep "$0" & wait'
      local options = { on = on, flags = { "--timeout", poll.timeout(1) } }
      local run = world:spawn(world:run_argv({ "sh", "-c", script, sleeper.duration }, options))
      sleeper:await(2)
      local result = expect.exit(124, run:wait())
      assert.equal("before\n", result.stdout)
      assert.equal(1, result.seconds // poll.SLOWNESS)
      assert.same({}, sleeper:pids())
      expect.mentions(result.stderr, "pcsh:", "timed out", "--timeout")
    end)

    it("sends TERM to a process whose parent is ended by another", function()
      local script = [[
import os, signal, time
def on_term(action):
    signal.signal(signal.SIGTERM, lambda *_: (action(), os._exit(0)))
for number in range(30):
    if os.fork() == 0:
        middle = os.fork()
        if middle:
            on_term(lambda: (os.kill(middle, signal.SIGKILL), os.wait()))
        elif os.fork() == 0:
            on_term(lambda: os.write(1, b"x"))
        break
time.sleep(60)]]
      local options = { on = on, flags = { "--timeout", poll.timeout(1) } }
      options.env = { PCSH_GRACE_MS = "3000" }
      local result = world:run({ "python3", "-ISc", script }, options)
      assert.equal(30, #expect.exit(124, result).stdout)
    end)

    it("sends TERM first, then KILL to what outlives it #root", function()
      local script = 'trap "echo got TERM" TERM; while :; do sleep "$1" & wait; done'
      local sleeper = world:sleeper()
      local flags = { "--timeout", poll.timeout(0.3) }
      local options = { on = on, flags = flags, args = { sleeper.duration } }
      expect.mentions(expect.exit(124, world:sh(script, options)).stdout, "got TERM")
      assert.same({}, sleeper:pids())
    end)
  end)
end

describe("a timeout", function()
  local world = World.per_spec()

  local function sleep_with(env, ...)
    return world:run(world:sleeper().argv, { env = env, flags = { ... } })
  end

  describe("or a signal ends a write's wait for another run", function()
    local WRITE = { "sh", "-c", "echo up; : >file" }
    local lock

    before_each(function()
      expect.success(world:run({ "true" }, { on = "dev" }))
      lock = assert(require("pcsh.host").try_lock(world.state))
    end)

    local function release()
      require("luv").fs_close(lock)
    end

    it("by the timeout", function()
      finally(release)
      expect.exit(124, world:run(WRITE, { flags = { "--timeout", poll.timeout(0.3) } }))
    end)

    it("by TERM", function()
      finally(release)
      local run = world:spawn(world:run_argv(WRITE, { on = "dev" }))
      run:await_output("up\n")
      poll.pause(0.1)
      run:kill("sigterm")
      expect.exit(143, run:wait())
    end)

    it("by Ctrl-C", function()
      finally(release)
      local terminal = require("support.policy").attend(world, WRITE[3])
      terminal:expect("up")
      poll.pause(0.1)
      terminal:resize(30, 100)
      terminal:type("\3")
      expect.exit(130, terminal:wait())
    end)

    it("but otherwise it goes on", function()
      local run = world:spawn(world:run_argv(WRITE))
      run:await_output("up\n")
      poll.pause(0.5)
      release()
      expect.success(run:wait())
    end)
  end)

  it("spares the other runs of a machine", function()
    local other, doomed = world:sleeper(), world:sleeper()
    world:spawn(world:run_argv(other.argv, { on = "dev" }))
    local pids = other:await(1)
    expect.exit(124, world:run(doomed.argv, { on = "dev", flags = { "--timeout", "200ms" } }))
    assert.same({}, doomed:pids())
    assert.same(pids, other:pids())
  end)

  local function timed(script, seconds)
    local options = { on = "dev", flags = { "--timeout", poll.timeout(seconds) } }
    return world:run_argv({ "python3", "-ISc", script }, options)
  end

  it("ends a command that takes back the output that its supervisor was to pass on", function()
    local script = [[
import os, select, time
back = os.open("/proc/self/fd/1", os.O_RDONLY)
def is_held(pause): return time.sleep(pause) or select.select([back], [], [], 0)[0]
while not (is_held(0.002) and is_held(0.2)):
    os.write(1, bytes(4000))
os.read(back, 9999); open("taken", "w"); time.sleep(99)]]
    local reader = [[
      { "$@"; echo $? >status; touch taken; } | { until test -e taken; do sleep 0.01; done; wc; }]]
    expect.exit(0, world:host(World.join({ "sh", "-c", reader, "sh" }, timed(script, 2))))
    assert.equal("124\n", require("support.files").read(world.project .. "/status"))
  end)

  it("ends a command that has the broker's connect block", function()
    local script = [[
import itertools, os, socket, time
server = socket.create_server(("127.0.0.1", 0), backlog=0)
first = socket.create_connection(server.getsockname())
clients = [socket.socket() for _ in range(200)]
if not os.fork():
    for client in itertools.cycle(clients): client.setblocking(True)
for client in clients:
    if not os.fork(): client.connect_ex(server.getsockname()); os._exit(0)
    time.sleep(0.02)
time.sleep(99)]]
    expect.exit(124, world:host(timed(script, 1)))
  end)

  it("leaves alone a command that ends in time", function()
    expect.output("ok\n", world:run({ "echo", "ok" }, { flags = { "--timeout", "5m" } }))
  end)

  it("comes from PI_CONTAINER_TIMEOUT_MS", function()
    expect.exit(124, sleep_with({ PI_CONTAINER_TIMEOUT_MS = "1000" }))
  end)

  it("comes from PCSH_TIMEOUT_MS before that", function()
    expect.exit(124, sleep_with({ PCSH_TIMEOUT_MS = "200", PI_CONTAINER_TIMEOUT_MS = "90000" }))
  end)

  it("comes from --timeout before either", function()
    local env = { PCSH_TIMEOUT_MS = "90000", PI_CONTAINER_TIMEOUT_MS = "90000" }
    expect.exit(124, sleep_with(env, "--timeout", "200ms"))
  end)

  it("is turned off by 0", function()
    local sleeper = world:sleeper()
    local without_limit = world:run_argv(sleeper.argv, { flags = { "--timeout", "0" } })
    world:spawn(without_limit, { env = { PCSH_TIMEOUT_MS = "200" } })
    local env = { PCSH_TIMEOUT_MS = "0", PI_CONTAINER_TIMEOUT_MS = "1000" }
    world:spawn(world:run_argv(sleeper.argv), { env = env })
    sleeper:await(2)
    poll.pause(1.3)
    assert.equal(2, #sleeper:pids())
  end)

  it("is reported by the tool, with the output so far", function()
    local command = { "sh", "-c", 'echo before; sleep "$0"', world:sleeper().duration }
    local request = { action = "run", image = "host", command = command }
    local answer = world:tool(request, { env = { PCSH_TIMEOUT_MS = "300" } })
    assert.is_false(answer.ok)
    assert.is_true(answer.details.timedOut)
    assert.equal("before\n", answer.details.stdout)
  end)
end)
