local backends = require("support.backends")
local expect = require("support.expect")
local files = require("support.files")
local heartbeat = require("support.heartbeat")
local poll = require("support.poll")

describe("an ephemeral run on Apple's CLI", function()
  local world = backends.apple_world()
  local LOOP = { "sh", "-c", heartbeat.LOOP, "beat" }

  local function run(command, flags, options)
    options = options or {}
    options.on, options.flags = options.on or backends.ALPINE, flags
    return world:run(command, options)
  end

  local function image(name)
    return { args = { "--image", name } }
  end

  it("gets flags for a size, and none without one", function()
    expect.success(run({ "true" }))
    assert.not_matches("cpus", world.apple:options("run"))
    assert.not_matches("memory", world.apple:options("run"))
    expect.success(run({ "true" }, { "--size", "micro" }))
    expect.mentions(world.apple:options("run"), " --cpus=1 ", " --memory=256M ")
    assert.same({}, world.apple:containers())
  end)

  it("says so when the CLI gives up on a slow reader, and drops the command's status", function()
    local function read_after(seconds)
      local script = 'set -o pipefail; "${@:2}" | (head -c1 >/dev/null; sleep $1; wc -c)'
      local around = { "bash", "-c", script, "-", seconds }
      return run({ "head", "-c", "170000", "/dev/zero" }, nil, { via = around })
    end
    expect.output("169999\n", read_after("0"))
    expect.mentions(expect.exit(125, read_after("6")).stderr, "output was cut", "to a file")
    local own = { "sh", "-c", "echo 'Error: CancellationError()' >&2; exit 1" }
    expect.exit(1, run(own, nil, { via = { "sh", "-c", '"$@" >log 2>&1', "sh" } }))
  end)

  it("prints nothing of the CLI's own", function()
    local result = run({ "echo", "hello" }, {}, { env = { CONTAINER_DEBUG = "1" } })
    assert.same({ "hello\n", "" }, { result.stdout, result.stderr })
  end)

  it("runs the command itself, not the image's entrypoint", function()
    expect.output("mine\n", run({ "echo", "mine" }, {}, { on = image("app") }))
  end)

  it("starts in the image's WorkingDir outside a project, or else in its home", function()
    expect.output("/bin\n", run({ "pwd" }, {}, { on = image("app"), cwd = world.home }))
    expect.output("/root\n", run({ "pwd" }, {}, { cwd = world.home }))
    expect.output("/\n", run({ "pwd" }, { "--env", "HOME=/nonexistent" }, { cwd = world.home }))
  end)

  it("does without a shell in the image, unless input would be lost", function()
    local command = { "/app/busybox", "echo", "a  b" }
    local request = { action = "run", image = "distroless", command = command }
    assert.equal("a  b\n", expect.tool_ok((world:tool(request))).stdout)
    expect.refusal(run(command, {}, { on = image("distroless"), stdin = "input" }), "/bin/sh")
  end)

  it("makes no mistyped folder in the project, when the image has no shell", function()
    local options = { on = image("distroless"), via = { "sh", "-c", '"$@" </dev/null', "sh" } }
    local command = { "/app/busybox", "pwd" }
    expect.refusal(run(command, { "--workdir", "scr" }, options), "no such folder", "--workdir")
    assert.same({}, files.list(world.project))
    local folder = files.mkdir(world.project .. "/src")
    expect.output(folder .. "\n", run(command, { "--workdir", "src" }, options))
  end)

  it("keeps the host's values out of the CLI's arguments", function()
    local result = run(
      { "sh", "-c", "echo $TOKEN" },
      { "--env", "TOKEN" },
      { env = { TOKEN = "s3cret" } }
    )
    expect.output("s3cret\n", result)
    expect.omits(world.apple:options("run"), "s3cret")
  end)

  it("is told only of certificates that it can see", function()
    local env = { SSL_CERT_FILE = "/etc/ssl/cert.pem", PIP_CERT = world.project .. "/ca" }
    local command = { "sh", "-c", 'echo "${SSL_CERT_FILE-unset} $PIP_CERT"' }
    expect.output(("unset %s\n"):format(env.PIP_CERT), run(command, {}, { env = env }))
  end)

  it("shares a project whose path has the CLI's separators, or says why it can't", function()
    for _, name in ipairs({ "a,readonly=b", "a:b" }) do
      local folder = files.mkdir(world.home .. "/" .. name)
      expect.output(folder .. "\n", run({ "sh", "-c", "touch file && pwd" }, {}, { cwd = folder }))
    end
    expect.refusal(run({ "true" }, {}, { cwd = files.mkdir(world.home .. "/a:b,c") }), "rename")
  end)

  it("leaves stdin blocking for its next reader", function()
    local script = '"$@" && exec grep ^flags /proc/self/fdinfo/0'
    local argv = world:run_argv({ "true" }, { on = backends.ALPINE })
    local flags = expect.success(world:host({ "sh", "-c", script, "sh", table.unpack(argv) }))
    assert.equal(0, tonumber(flags:match("%d+"), 8) & tonumber("4000", 8))
  end)

  it("counts neither the pull nor the boot against its timeout", function()
    world.apple:set({ pull_ticks = 12, boot_ms = 1200 })
    expect.output("in time\n", run({ "echo", "in time" }, { "--timeout", "1s" }))
  end)

  for _, forwards in ipairs({ false, true }) do
    local kind = forwards and "passes signals on" or "can't pass signals on"
    it("leaves no container after a timeout or a signal, when the CLI " .. kind, function()
      world.apple:set({ forwards_signals = forwards })
      expect.exit(124, run({ "sleep", "200" }, { "--timeout", "100ms" }))
      assert.same({}, world.apple:containers())

      local stubborn = { "sh", "-c", "trap '' INT; " .. heartbeat.LOOP, "beat" }
      local running = world:spawn(world:run_argv(stubborn, { on = backends.ALPINE }))
      heartbeat.await_beating(world, "beat")
      running:kill("sigint")
      expect.exit(130, running:wait())
      assert.same({}, world.apple:containers())
    end)
  end

  for _, signal in ipairs({ "sigint", "sigkill" }) do
    it(("leaves no container when pcsh gets %s during the boot"):format(signal:upper()), function()
      world.apple:set({ boot_ms = 60000 })
      local running = world:spawn(world:run_argv(LOOP, { on = backends.ALPINE }))
      poll.until_true("the container", function()
        return world.apple:containers()[1]
      end)
      running:kill(signal)
      poll.until_true("its removal", function()
        return not world.apple:containers()[1]
      end)
    end)
  end

  it("says so if the command could not be ended", function()
    world.apple:set({ hangs = "delete" })
    local result = run(
      { "sleep", "200" },
      { "--timeout", "100ms" },
      { env = { PCSH_TIMEOUT_MS = "2000" } }
    )
    expect.mentions(expect.exit(124, result).stderr, "container delete --force pcsh-")
  end)

  it("names a missing program as the native back end does", function()
    local result = expect.exit(127, world:run({ "nosuch" }, { on = backends.ALPINE }))
    assert.equal('pcsh: "nosuch": command not found\n', result.stderr)
  end)

  it("suggests an image that this back end has, for a machine that there is not", function()
    expect.refusal(world:run({ "true" }, { on = "nope" }), "pcsh create alpine:latest nope")
  end)
end)
