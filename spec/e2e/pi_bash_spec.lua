local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

describe("Pi's bash tool and ! commands #pi", function()
  local world = World.per_spec()

  local function no_machines()
    return #world:machines() == 0
  end

  it("don't run in a machine that the model has made under the name of Pi's", function()
    local pi = Pi.start(world)
    local name = pi:bang("echo $PCSH_SANDBOX").output:match("pi%-%x+")
    local image = require("support.images").busybox(world.project .. "/image").reference
    expect.tool_ok(pi:tool("container_sandbox", { action = "remove", name = name, force = true }))
    expect.tool_ok(pi:tool("container_sandbox", { action = "create", name = name, image = image }))
    expect.mentions(pi:bang("true").output, "not Pi's own")
  end)

  it("share one machine, which goes when Pi does #root", function()
    local pi, sleeper = Pi.start(world, { env = { API_TOKEN = "secret" } }), world:sleeper()
    local script = "echo kept >/tmp/mark; sleep %s >/dev/null 2>&1 & echo $PCSH_SANDBOX"
    local name = pi:tool("bash", { command = script:format(sleeper.duration) }).text:match("%S+")
    assert.same({ "host", "running" }, { world:machine(name).image, world:machine(name).status })
    assert.equal("kept\n", pi:bang("cat /tmp/mark").output)
    assert.equal(
      "[][model]",
      pi:tool("bash", { command = 'printf [%s] "$API_TOKEN" "$PI_MODEL"' }).text
    )
    assert.equal(3, pi:bang("exit 3").exitCode)
    local failed = pi:tool("bash", { command = "echo oops >&2; kill -9 $$" })
    assert.is_false(failed.ok)
    expect.mentions(failed.text, "oops", "137")

    pi:request({ type = "new_session" })
    assert.equal("kept\n", pi:tool("bash", { command = "cat /tmp/mark" }).text)
    assert.equal(1, #sleeper:pids())
    pi:quit()
    assert.same({}, world:machines())
    assert.same({}, sleeper:pids())
  end)

  it("stream, time out and abort", function()
    local pi, sleeper = Pi.start(world), world:sleeper()
    local command = ("echo begun; setsid sleep %s & sleep %s"):format(
      sleeper.duration,
      sleeper.duration
    )
    local finish = pi:begin({ "bash", { command = command } })
    poll.until_true("output before the end", function()
      local updates = pi.talk:matching({ type = "tool_execution_update" })
      local content = updates[1] and updates[#updates].partialResult.content[1]
      return content and content.text == "begun\n"
    end)
    sleeper:await(2)
    pi:request({ type = "abort" })
    expect.mentions(finish().text, "begun", "aborted")
    sleeper:await(0)

    expect.mentions(
      pi:tool("bash", { command = command, timeout = 0.5 }).text,
      "timed out after 0.5"
    )
    sleeper:await(0)

    local id = pi:send({ type = "bash", command = command })
    pi.talk:await({ type = "bash_execution_update", delta = "begun\n" })
    pi:request({ type = "abort_bash" })
    assert.is_true(pi:response(id).cancelled)
    sleeper:await(0)
  end)

  it("keep Pi's shell settings, and let the model read long output where Pi says it is", function()
    local settings = '{ "shellPath": "/bin/dash", "shellCommandPrefix": "PREFIXED=yes" }'
    files.write(world.home .. "/.pi/agent/settings.json", settings)
    local pi = Pi.start(world)
    assert.equal("/bin/dash yes\n", pi:tool("bash", { command = "echo $0 $PREFIXED" }).text)
    for _, saved in ipairs({
      pi:tool("bash", { command = "seq 30000" }).details.fullOutputPath,
      pi:bang("seq 30000").fullOutputPath,
    }) do
      expect.mentions(pi:tool("read", { path = saved, limit = 2 }).text, "1\n2\n", "29999 more")
      assert(os.remove(saved))
    end
  end)

  it("leave output of over 64 MB on the host", function()
    local pi = Pi.start(world)
    local saved = pi:tool("bash", { command = "seq 9000000" }).details.fullOutputPath
    assert.equal(1, pi:bang("test -e " .. saved).exitCode)
    assert(os.remove(saved))
  end)

  it("let the model read long output where TMPDIR is a folder beneath /tmp", function()
    local folder = assert(uv.fs_mkdtemp("/tmp/pcsh-spec-XXXXXX"))
    finally(function()
      world:host({ "rm", "-rf", folder })
    end)
    local other = files.write(folder .. "/other", "host's")
    local pi = Pi.start(world, { env = { TMPDIR = folder } })
    for _ = 1, 2 do
      local saved = pi:tool("bash", { command = "seq 30000" }).details.fullOutputPath
      expect.mentions(saved, folder)
      expect.mentions(pi:tool("read", { path = saved, limit = 2 }).text, "1\n2\n", "29999 more")
    end
    expect.mentions(pi:tool("read", { path = other }).text, "blocked")
  end)

  it("lose their machine when Pi is killed, and not another Pi's", function()
    local doomed, spared, sleeper = Pi.start(world), Pi.start(world), world:sleeper()
    spared:bang("echo mine >/tmp/mark")
    assert.equal(1, doomed:bang("cat /tmp/mark").exitCode)
    doomed:begin({ "bash", { command = "sleep " .. sleeper.duration } })
    sleeper:await(1)
    doomed.process:kill("sigkill")
    sleeper:await(0)
    poll.until_true("one machine", function()
      return #world:machines() == 1
    end)
    assert.equal("mine\n", spared:bang("cat /tmp/mark").output)
  end)

  it("get a new machine if theirs is removed, or its holder is killed", function()
    local pi = Pi.start(world)
    assert.same({}, world:machines())
    pi:bang("true")
    expect.success(world:pcsh({ "remove", world:machines()[1].id, "--force" }))
    assert.equal("again\n", pi:bang("echo again").output)
    for _, pid in ipairs(procfs.find({ "pcsh", "--bridge" })) do
      if uv.fs_readlink(("/proc/%d/cwd"):format(pid)) == world.project then
        uv.kill(pid, "sigkill")
      end
    end
    poll.until_true("the machine to go", no_machines)
    assert.equal("again\n", pi:bang("echo again").output)
    pi:quit()
    assert.same({}, world:machines())
  end)

  it("never run a pcsh that was put on PATH later", function()
    local path = files.mkdir(world.project .. "/bin") .. ":" .. Pi.env().PATH
    local pi = Pi.start(world, { env = { PATH = path } })
    files.write(world.project .. "/bin/pcsh", "#!/bin/sh\ntouch planted-ran\n", "755")
    assert.equal("real\n", pi:bang("echo real").output)
    assert.is_false(files.exists(world.project .. "/planted-ran"))
  end)

  for label, case in pairs({
    ["is missing"] = { fix = "make install" },
    ["can't isolate"] = { fix = "user namespaces", via = hosts.without_user_namespaces },
  }) do
    it("are refused with the fix when pcsh " .. label, function()
      local env = not case.via and { PATH = Pi.path_without_pcsh() } or nil
      local pi = Pi.start(world, { env = env, via = case.via })
      assert.equal("Sandbox: refusing commands", pi:footer())
      local bang = pi:bang("touch ran")
      assert.equal(125, bang.exitCode)
      expect.mentions(bang.output, case.fix)
      for name, arguments in pairs({
        bash = { command = "touch ran" },
        write = { path = "ran", content = "" },
        container_sandbox = { action = "run", image = "host", command = { "touch", "ran" } },
      }) do
        local result = pi:tool(name, arguments)
        assert.is_false(result.ok)
        expect.mentions(result.text, case.fix)
      end
      assert.is_false(files.exists(world.project .. "/ran"))
      pi:command("/sandbox-disable")
      pi:bang("touch ran")
      assert.is_true(files.exists(world.project .. "/ran"))
    end)
  end
end)
