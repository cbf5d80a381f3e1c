local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")
local vm = require("support.vm")

-- Stands in for a hub, and answers each request with the next of its arguments, given in hex.
local MOCK_HUB = [[
import socket, sys
server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.bind("vm.sock"); server.listen(); print("listening", flush=True)
answers, held = sys.argv[1:], []
while True:
    held.append(server.accept()[0])
    if held[-1].recv(1 << 16): held[-1].send(bytes.fromhex(answers.pop(0)))
]]
local DATA, EXITED, FAILED = 4, 12, 13

local function frame(kind, value, payload, size)
  local bytes = string.pack("=I4I4i4I4", 0, kind, value, size or #payload) .. payload
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

describe("a run in a VM that is up #kernel", function()
  local world = vm.world()
  vm.share_machine(world, "box", function()
    expect.success(world:pcsh({ "create", "host", "box", "--backend", "vm" }))
  end)

  local function argv(script, ...)
    return world:run_argv({ "sh", "-c", script, "sh", ... }, { on = "box" })
  end

  it("is refused from another project, and with other rules", function()
    local other = files.mkdir(world.home .. "/other")
    local function run(options)
      options.on = "box"
      return world:run({ "true" }, options)
    end
    expect.refusal(run({ cwd = other }), world.project, "pcsh stop box")
    expect.refusal(run({ flags = { "--allow-read", other } }), "allow_read", "fixed")
    expect.refusal(run({ flags = { "--allow-socket", other } }), "Unix socket")
    expect.success(run({}))
  end)

  it("is refused a rule for a path in /dev/shm, which is the guest's own", function()
    local folder = assert(require("luv").fs_mkdtemp("/dev/shm/pcsh-spec.XXXXXX"))
    finally(function()
      os.remove(folder)
    end)
    local function run_with(...)
      return world:run({ "true" }, { on = "box", flags = { ... } })
    end
    expect.refusal(run_with("--allow-write", folder), "guest's own")
    expect.refusal(
      run_with("--allow-read", files.link(world.project .. "/shm", folder)),
      "guest's own"
    )
    expect.refusal(run_with("--allow-write", "/dev/shm"), "pcsh stop")
    expect.success(world:run({ "touch", "/dev/shm/own" }, { on = "box" }))
  end)

  it("gives a warning about the policy, once", function()
    local config = files.write(world.home .. "/.pi/agent/sandbox.json", '{"netwerk": {}}')
    finally(function()
      os.remove(config)
    end)
    expect.mentions(expect.exit(0, world:host(argv("true"))).stderr, "warning", "netwerk")
    assert.equal("", expect.exit(0, world:host(argv("true"))).stderr)
  end)

  it("is refused if another version of pcsh booted it", function()
    local record = world.env.XDG_DATA_HOME .. "/pcsh/machines/box/guest.json"
    local present = files.read(record)
    files.write(record, (present:gsub('"revision":%d+', '"revision":0')))
    local refused = world:run({ "true" }, { on = "box" })
    files.write(record, present)
    expect.refusal(refused, "another version", "pcsh stop box")
    expect.success(world:run({ "true" }, { on = "box" }))
  end)

  it("goes on beside one whose reader doesn't read, and takes long arguments", function()
    local stalled = argv("echo >started; exec yes")
    local reader = world:spawn(
      { "sh", "-c", '"$@" | { read -r _ <&3; }', "sh", table.unpack(stalled) },
      {
        stdin = true,
        via = { "sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh" },
      }
    )
    poll.until_true("the first run", function()
      return files.exists(world.project .. "/started")
    end)
    local long = ("x"):rep(100 * 1000)
    expect.output("100000 100000\n", world:host(argv("echo ${#1} ${#2}", long, long)))
    reader:finish_input("\n")
    expect.success(reader:wait())
  end)

  it("gives a slow reader all that a widened pipe held at the exit", function()
    local writer = "import fcntl, os; fcntl.fcntl(1, 1031, 1 << 20); os.write(1, bytes(1 << 20))"
    local pipeline = '"$@" | { until [ -e done ]; do sleep 0.1; done; sleep 1; wc -c; }'
    local via = { "sh", "-c", pipeline, "sh" }
    expect.output("1048576\n", world:host(argv('python3 -c "$1"; : >done', writer), { via = via }))
  end)

  it("loses only the writer when its reader has gone", function()
    local pipeline = { "sh", "-c", '"$@" | head -n 1', "sh" }
    expect.output("y\n", world:host(argv("yes; echo $? >status"), { via = pipeline }))
    assert.equal("141\n", files.read(world.project .. "/status"))
    local killed = world:sh("kill -PIPE $$", { on = "box", flags = { "--json" } })
    assert.equal(uv.constants.SIGPIPE, expect.json(killed).details.signal)
  end)

  it("passes on what a child writes just after the command has exited", function()
    local script = "{ while kill -0 $$ 2>/dev/null; do :; done; echo late; } & echo early"
    expect.output("early\nlate\n", world:host(argv(script)))
  end)

  it("passes on all that a child writes as it ends, after the command has", function()
    local child = "trap 'head -c 300000 /dev/zero; exit' TERM; : >up; while :; do sleep 0.1; done"
    local run = world:spawn(
      argv('sh -c "$1" 2>/dev/null; true', child),
      { env = { PCSH_GRACE_MS = "60000" } }
    )
    poll.until_true("the child", function()
      return files.exists(world.project .. "/up")
    end)
    run:kill("sigterm")
    assert.equal(300000, #run:wait().stdout)
  end)

  it("keeps the order of two outputs that go to one place", function()
    local script = "for i in 1 2 3; do echo out; echo err >&2; done"
    local via = { "sh", "-c", '"$@" 2>&1', "sh" }
    expect.output(("out\nerr\n"):rep(3), world:host(argv(script), { via = via }))
  end)

  it("sees the host's edits at once", function()
    for _, text in ipairs({ "one", "two" }) do
      files.write(world.project .. "/file", text)
      expect.output(text, world:host(argv("cat file")))
    end
  end)

  it("has FIFOs in /dev/shm", function()
    expect.output("through\n", world:host(argv("cd /dev/shm; mkfifo f; echo through >f & cat f")))
  end)

  it("can listen on a low port, and open many files", function()
    local listens =
      "busybox httpd -p 127.0.0.1:80 && busybox nc 127.0.0.1 80 </dev/null && ulimit -n"
    expect.output("65536\n", world:host(argv(listens)))
  end)

  it("takes only well-formed frames from the guest, and shows its words as text", function()
    local folder = world.env.XDG_DATA_HOME .. "/pcsh/machines/box"
    assert(uv.fs_rename(folder .. "/vm.sock", folder .. "/real.sock"))
    finally(function()
      assert(uv.fs_rename(folder .. "/real.sock", folder .. "/vm.sock"))
    end)
    -- stylua: ignore
    world:spawn({
      "python3", "-c", MOCK_HUB,
      frame(EXITED, 3 << 8, ""), frame(EXITED, uv.constants.SIGSTOP, ""),
      frame(DATA, 0, "x"), frame(DATA, 4, "x"), frame(DATA, 1, "x", 1 << 30), frame(99, 0, ""),
      frame(FAILED, -1, "lost \27[2J"),
    }, { cwd = folder }):await_output("listening")
    expect.exit(3, world:host(argv("true")))
    expect.exit(128 + uv.constants.SIGSTOP, world:host(argv("true")))
    for _ = 1, 5 do
      expect.omits(expect.refusal(world:host(argv("true")), "the guest ended").stderr, "\27")
    end
  end)

  it("has a terminal, with its keys, its size and Ctrl-C", function()
    local terminal = world:terminal(argv([[
trap 'stty size' WINCH; trap 'echo interrupted; exit 7' INT
test -t 0 && test -t 1 && echo ready; read -r line; echo "got $line"
while :; do sleep 0.1; done]]))
    terminal:expect("ready")
    terminal:type("typo\127ed\r")
    terminal:expect("got typed\n")
    terminal:resize(31, 97)
    terminal:expect("31 97")
    terminal:type(terminal.CTRL_C)
    terminal:expect("interrupted")
    expect.exit(7, terminal:wait())
  end)

  local function piped(pipeline, script)
    return world:terminal(world.join({ "sh", "-c", pipeline, "sh" }, argv(script)))
  end

  it("tells of a resize also without the keys", function()
    local script = "trap 'stty size <&1; exit' WINCH; echo ready; while :; do sleep 0.05; done"
    local terminal = piped('"$@" </dev/null', script)
    terminal:expect("ready")
    terminal:resize(30, 100)
    terminal:expect("30 100")
  end)

  it("shows typed text once, and a password not at all, when its output is piped", function()
    local script = "stty -echo; echo first >&2; read -r a; stty echo; echo second >&2; read -r b"
    local terminal = piped('"$@" | cat', script .. '; echo "${#a} ${#b}" >&2')
    terminal:expect("first\n")
    terminal:type("secret\r")
    terminal:expect("second\n")
    terminal:type("name\r")
    assert.equal("first\nsecond\nname\n6 4\n", expect.success(terminal:wait()))
  end)

  it("can ask on its terminal when its input is piped, and ends lines as usual", function()
    local script = "exec 3</dev/tty; stty -echo <&3; echo ready; read -r a <&3; cat"
    local terminal = piped('echo piped | "$@"', script)
    terminal:expect("ready")
    terminal:type("secret\r")
    expect.success(terminal:wait())
    assert.equal("ready\r\npiped\r\n", terminal.process:stdout())
  end)

  it("leaves the keys to the rest of a pipeline", function()
    local pipeline = '"$@" | { head -1; read -r a </dev/tty; echo "got $a"; echo >done; }'
    local terminal = piped(pipeline, "echo ready; until [ -e done ]; do sleep 0.1; done")
    terminal:expect("ready")
    terminal:type("keys\r")
    assert.equal("ready\nkeys\ngot keys\n", expect.success(terminal:wait()))
  end)

  it("stops at Ctrl-Z, and goes on at fg", function()
    local script = '"$@"; echo "status $?"; fg'
    local inner = argv('echo ready; read -r line; echo "got $line"')
    local terminal = world:terminal({ "sh", "-mc", script, "sh", table.unpack(inner) })
    terminal:expect("ready")
    terminal:type(terminal.CTRL_Z)
    terminal:expect("status 148")
    terminal:type("more\r")
    terminal:expect("got more")
    expect.success(terminal:wait())
  end)
end)
