local Mcp = require("support.mcp")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

describe("pcsh mcp, with the official SDK #mcp", function()
  local world = World.per_spec()

  local function configure(text)
    files.write(world.home .. "/.config/pcsh/init.lua", 'local pcsh = require("pcsh")\n' .. text)
  end

  it(
    "lists the tool, with a schema that has the user's tiers and no way to widen the policy",
    function()
      configure('pcsh.tier("huge", { cpus = 16, memory = "16G" })')
      local client = Mcp.connect(world)
      assert.equal("pcsh " .. client.server.version .. "\n", world:pcsh({ "--version" }).stdout)
      assert.same({ 1, "container_sandbox" }, { #client.tools, client.tools[1].name })
      local properties, types = client.tools[1].inputSchema.properties, {}
      for name, property in pairs(properties) do
        types[name] = property.type
      end
    -- stylua: ignore
    assert.same({
      action = "string", name = "string", machine = "string", image = "string", command = "array",
      workdir = "string", tier = "string", cpus = "integer", memory = "string",
      homeMount = "string", setDefault = "boolean", force = "boolean",
    }, types)
      assert.same({ "status", "list", "create", "run", "stop", "remove" }, properties.action.enum)
      assert.same({ "micro", "tiny", "small", "medium", "large", "huge" }, properties.tier.enum)
    end
  )

  it("answers as `pcsh tool` does #root", function()
    local client = Mcp.connect(world)
    expect.tool_ok(client:call({ action = "create", image = "host", name = "box" }))
    for _, request in ipairs({
      { action = "list" },
      { action = "run", machine = "box", command = { "printf", "[%s]", "a b", "", "$HOME", "é" } },
      {
        action = "run",
        image = "host",
        command = { "sh", "-c", "echo out; echo err >&2; exit 3" },
      },
      { action = "run", image = "host", command = { "cat" } },
      { action = "run", machine = "box", command = "ls" },
      {
        action = "run",
        machine = "box",
        command = { "true" },
        filesystem = { allow_read = { "/" } },
      },
      { action = "remove", name = "box" },
    }) do
      local result = client:call(request)
      assert.same(
        world:tool(request),
        { ok = result.ok, text = result.text, details = result.details }
      )
    end
    expect.tool_ok(client:call({ action = "remove", name = "box", force = true }))
    assert.same({}, world:machines())
  end)

  it("runs calls side by side", function()
    local client = Mcp.connect(world)
    local waiter = client:start(Mcp.sh("until [ -e /tmp/go ]; do sleep 0.02; done; echo second"))
    assert.equal("first\n", client:call(Mcp.sh("echo first; touch /tmp/go")).details.stdout)
    assert.equal("second\n", client:result(waiter).details.stdout)
  end)

  it("answers each of more calls than it runs at once", function()
    local client, ids = Mcp.connect(world), {}
    for number = 1, 50 do
      ids[number] = client:start(Mcp.sh('echo "$1"', tostring(number)))
    end
    for number, id in ipairs(ids) do
      assert.equal(number .. "\n", client:result(id).details.stdout)
    end
  end)

  it("reports progress with the latest line, also while the command is silent", function()
    local client = Mcp.connect(world)
    local script = "echo one; echo two; until [ -e go ]; do sleep 0.02; done"
    local id = client:start(Mcp.sh(script), { progress = true })
    client.talk:await({ event = "progress", message = "two" })
    client.talk:await({ event = "progress", message = "two" }, #client.talk:all())
    files.write(world.project .. "/go", "")
    assert.equal("one\ntwo\n", client:result(id).details.stdout)
    for index, report in ipairs(client.talk:matching({ event = "progress" })) do
      assert.equal(index, report.progress)
    end
  end)

  it("ends a cancelled command's whole tree, and no other", function()
    local client, doomed, spared = Mcp.connect(world), world:sleeper(), world:sleeper()
    local id = client:start(Mcp.sh('setsid sleep "$1" & sleep "$1"', doomed.duration))
    client:start(Mcp.sh('sleep "$1"', spared.duration))
    doomed:await(2)
    spared:await(1)
    client.talk:send({ cancel = id })
    doomed:await(0)
    expect.tool_ok(client:call({ action = "list" }))
    assert.equal(1, #spared:pids())
  end)

  it("times a command out", function()
    local client = Mcp.connect(world, { env = { PCSH_TIMEOUT_MS = "300" } })
    local result = client:call(Mcp.sh('sleep "$1"', world:sleeper().duration))
    assert.equal(124, expect.tool_error("timed_out", result).exitCode)
  end)

  it("keeps the largest answer within what the SDK reads", function()
    local client = Mcp.connect(world)
    for _, byte in ipairs({ "\\0", "\\v" }) do
      local script = 'fill() { head -c 1000000 /dev/zero | tr "\\0" "$1"; }; fill $1; fill $1 >&2'
      local details = expect.tool_ok(client:call(Mcp.sh(script, byte)))
      assert.same({ true, 1000000 }, { details.truncated, details.stdoutBytes })
    end
  end)

  it("shows how output that was cut ends", function()
    local result = Mcp.connect(world):call(Mcp.sh("seq 400000; echo 3 failed; exit 1"))
    assert.matches("bytes]\n%[it ended with]\n[%d\n]+\n400000\n3 failed\nThe command", result.text)
    expect.omits(result.details.stdout, "failed")
  end)

  describe("with a machine that has a setup", function()
    local RUN = { action = "run", machine = "box", command = { "true" } }

    local function connect(script)
      configure(('pcsh.sandbox("box", { setup = { { "sh", "-c", %q } } })'):format(script))
      return Mcp.connect(world)
    end

    it("says what a failed step printed", function()
      local result = connect("echo $((6 * 7)) is needed; exit 1"):call(RUN, { progress = true })
      expect.tool_error("setup_failed", result)
      expect.mentions(result.text, "42 is needed")
    end)

    it("says what a step that succeeded was refused, but for dotfiles", function()
      files.write(world.home .. "/.npmrc", "")
      local result = connect("cat ~/.npmrc; echo K=1 >.env; true"):call(RUN)
      local notes = expect.tool_ok(result).notes
      assert.equal(2, #notes)
      expect.mentions(notes[2], "blocked: write " .. world.project .. "/.env")
    end)

    it("sets it up for a call that waited for one which is then cancelled", function()
      local client = connect("echo >>begun; until [ -e go ]; do sleep 0.02; done")
      local first = client:start(RUN)
      local function await_tries(text)
        assert(poll.within(poll.DEADLINE, function()
          return files.read(world.project .. "/begun") == text
        end))
      end
      await_tries("\n")
      local second = client:start(RUN, { progress = true })
      client.talk:await({ event = "progress" })
      client.talk:send({ cancel = first })
      await_tries("\n\n")
      files.write(world.project .. "/go", "")
      expect.tool_ok(client:result(second))
    end)
  end)

  it("advises a grant that helps, with a project and without one", function()
    local call = Mcp.sh('cat "$1"', files.write(world.home .. "/notes.txt", "private\n"))
    local advice = "`pcsh allow read " .. world.home .. "/notes.txt"
    expect.mentions(Mcp.connect(world):call(call).text, advice .. "` in " .. world.project)
    expect.mentions(Mcp.connect(world, { cwd = "/" }):call(call).text, advice .. " --global`")
  end)

  it("follows config that changes, breaks or prints while it serves", function()
    configure('print("hello") io.write("there")')
    local client = Mcp.connect(world)
    expect.tool_ok(client:call(Mcp.sh("true")))
    configure([[
      pcsh.tier("huge", { cpus = 16, memory = "16G" })
      pcsh.check("never", function() return "not today" end)]])
    expect.mentions(client:call(Mcp.sh("true")).text, "not today")
    client.talk:await({ event = "changed" })
    assert.equal("huge", client:call().tools[1].inputSchema.properties.tier.enum[6])
    configure("this is not Lua")
    local broken = client:call(Mcp.sh("true"))
    expect.tool_error("bad_config", broken)
    expect.mentions(broken.text, "init.lua:2")
  end)

  it("follows the project's trust", function()
    local client = Mcp.connect(world)
    files.write(world.project .. "/pcsh.lua", "")
    expect.tool_error("untrusted", client:call(Mcp.sh("true")))
    expect.success(world:pcsh({ "trust" }))
    expect.tool_ok(client:call(Mcp.sh("true")))
  end)

  it("works in the folder that --project names", function()
    local client = Mcp.connect(world, { cwd = "/", flags = { "--project", world.project } })
    expect.tool_ok(client:call(Mcp.sh("echo made >here")))
    assert.equal("made\n", files.read(world.project .. "/here"))
    expect.success(world:host({ "sh", "-c", 'rm -r "$0" && mkdir "$0"', world.project }))
    expect.tool_ok(client:call(Mcp.sh("echo again >here")))
    assert.equal("again\n", files.read(world.project .. "/here"))
    expect.refusal(world:pcsh({ "mcp", "--project", "missing" }), "missing", "--project")
  end)

  it("takes ~ in --project for home, since a client has no shell", function()
    local flags = { "--project", "~" .. world.project:sub(#world.home + 1) }
    local client = Mcp.connect(world, { cwd = "/", flags = flags })
    assert.equal(world.project .. "\n", client:call(Mcp.sh("pwd")).details.stdout)
  end)

  it("serves a project whose path is not UTF-8", function()
    local folder = files.mkdir(world.home .. "/caf\xE9")
    files.link(world.home .. "/shortcut", folder)
    local client = Mcp.connect(world, { cwd = world.home .. "/shortcut" })
    expect.tool_ok(client:call(Mcp.sh("touch made")))
    assert.same({ "made" }, files.list(folder))
  end)

  it("doesn't follow a link that a command has put in its folder's place", function()
    world:git({ "init", "--quiet" })
    local secret = files.write(world.home .. "/other/secret", "private\n")
    local client = Mcp.connect(world, { cwd = files.mkdir(world.project .. "/part") })
    expect.tool_ok(client:call(Mcp.sh("cd .. && mv part old && ln -s ../other part")))
    local answer = client:call(Mcp.sh('cat "$1"', secret))
    expect.tool_error("bad_workdir", answer)
    expect.mentions(answer.text, "leads elsewhere")
    expect.refusal(world:pcsh({ "mcp", "--project", "part" }), "is a link in a project")
    files.link(world.project .. "/current", "old")
    expect.success(world:pcsh({ "mcp", "--project", "current" }, { stdin = "" }))
    world:git({ "init", "--quiet", "vendor" })
    files.link(world.project .. "/inner", "vendor")
    expect.refusal(world:pcsh({ "mcp", "--project", "inner" }), "is a link in a project")
    files.link(world.home .. "/shortcut", world.project)
    expect.success(world:pcsh({ "mcp", "--project", world.home .. "/shortcut" }, { stdin = "" }))
  end)

  describe("and a client that shows forms", function()
    local CREATE = { action = "create", image = "host", name = "box", homeMount = "ro" }

    it("opens the real home only on a yes", function()
      local client = Mcp.connect(world, { forms = true })
      local refusals = { { action = "decline" }, { action = "cancel" }, Mcp.accept(false) }
      for _, reply in ipairs(refusals) do
        expect.tool_error("needs_approval", client:call_answering(CREATE, reply))
      end
      local result, form = client:call_answering(CREATE, Mcp.accept(true))
      expect.mentions(form.message, "box", '"host"', "read your home")
      assert.equal("ro", expect.tool_ok(result).homeMount)
    end)

    it("withdraws the form of a cancelled call", function()
      local client = Mcp.connect(world, { forms = true })
      local id = client:start(CREATE)
      client.talk:await({ event = "form" })
      client.talk:send({ cancel = id })
      client.talk:await({ event = "withdrawn" })
      assert.same({}, client:call({ action = "list" }).details.machines)
    end)

    it("withdraws the form of a setup step that has ended, and puts the next", function()
      files.write(world.home .. "/a", "first")
      files.write(world.home .. "/b", "second")
      configure([[
        require("pcsh").sandbox("dev", {
          image = "host",
          setup = { { "sh", "-c", "timeout -s KILL 1 cat ~/a; true" } },
        })]])
      local client = Mcp.connect(world, { forms = true })
      local id = client:start(Mcp.sh("cat ~/b"))
      client.talk:await({ event = "withdrawn" })
      poll.until_true("the second form", function()
        return #client.talk:matching({ event = "form" }) == 2
      end)
      client.talk:send({ form = Mcp.accept("session") })
      assert.equal("second", client:result(id).details.stdout)
    end)

    it("withdraws a form after the time that sandbox.json gives", function()
      local settings = world.home .. "/.pi/agent/sandbox.json"
      files.write(settings, '{ "permissionPromptTimeoutSeconds": 0.2 }')
      local client = Mcp.connect(world, { forms = true })
      local read = Mcp.sh('cat "$1"', files.write(world.home .. "/notes.txt", "private\n"))
      expect.mentions(client:call(read).text, "blocked")
      client.talk:await({ event = "withdrawn" })
      files.write(settings, '{ "permissionPromptTimeoutSeconds": 1e300 }')
      assert.equal("private\n", client:call_answering(read, Mcp.accept("session")).details.stdout)
    end)

    it("doesn't call it a no if the run ends before the answer", function()
      local client = Mcp.connect(world, { forms = true })
      local script = 'cat "$1" & until [ -e go ]; do sleep 0.02; done'
      local id = client:start(Mcp.sh(script, files.write(world.home .. "/notes.txt", "")))
      client.talk:await({ event = "form" })
      files.write(world.project .. "/go", "")
      expect.mentions(client:result(id).text, "the run ended before the user had answered")
    end)

    it("says that a port on localhost is the host's", function()
      local server = world:own(assert(uv.new_tcp()))
      local other = world:own(assert(uv.new_tcp()))
      assert(server:bind("127.0.0.1", 0) and server:listen(1, function() end))
      assert(other:bind("127.0.1.1", 0) and other:listen(1, function() end))
      local client = Mcp.connect(world, { forms = true })
      for host, listener in pairs({ localhost = server, ["127.0.1.1"] = other }) do
        local place = host .. ":" .. listener:getsockname().port
        local _, form = client:call_answering(Mcp.sh('curl "$1"', place), Mcp.accept("no"))
        expect.mentions(form.message, place .. " outside the sandbox")
      end
    end)

    it("asks about a hidden file while the command waits", function()
      local client = Mcp.connect(world, { forms = true })
      local notes = files.write(world.home .. "/notes.txt", "private\n")
      local read = Mcp.sh('cat "$1"', notes)
      local refused, form = client:call_answering(read, Mcp.accept("no"))
      expect.mentions(form.message, "read", notes, "deny_read ~")
      assert.equal("no", form.requestedSchema.properties.answer.default)
      local entry = { kind = "read", target = notes, rule = "deny_read ~", asked = true }
      assert.same({ entry }, expect.tool_error(nil, refused).blocked)
      expect.mentions(refused.text, "the user was asked, and did not allow it")
      assert.equal("private\n", client:call_answering(read, Mcp.accept("session")).details.stdout)
      assert.equal("private\n", client:call(read).details.stdout)
    end)
  end)

  it("with nobody to ask says what was blocked, and sees a later grant", function()
    local client = Mcp.connect(world)
    local notes = files.write(world.home .. "/notes.txt", "private\n")
    expect.mentions(client:call(Mcp.sh('cat "$1"', notes)).text, "blocked", "pcsh allow read")
    expect.success(world:pcsh({ "allow", "read", notes }))
    assert.equal("private\n", client:call(Mcp.sh('cat "$1"', notes)).details.stdout)
  end)
end)
