local Conversation = require("support.conversation")
local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

describe("in Pi #pi", function()
  local world = World.per_spec()

  local function configure(text)
    files.write(world.home .. "/.config/pcsh/init.lua", 'local pcsh = require("pcsh")\n' .. text)
  end

  describe("/container", function()
    it("takes a machine through its life, and asks before it removes", function()
      local pi = Pi.start(world)
      expect.mentions(pi:command("/container STATUS"), "native")
      expect.mentions(pi:command("/container create host --tier small box"), "created", "box")
      assert.equal(1 << 30, world:machine("box").memory)
      expect.mentions(pi:command("/container ls"), "box", "running")
      assert.equal(
        "[a b][$HOME][]",
        (pi:command([[/container exec box -- printf [%s] "a b" $HOME '']]))
      )
      assert.same(
        { "pcsh: exit status 3", "error" },
        { pi:command("/container run box -- sh -c 'exit 3'") }
      )
      pi:command("/container stop box")
      assert.equal("stopped", world:machine("box").status)
      pi:command("/container rm box", false)
      expect.mentions(pi.dialogs[1].message, "remove", "box")
      assert.is_table(world:machine("box"))
      pi:command("/container remove box", true)
      assert.is_nil(world:machine("box"))
    end)

    it("has a selector, help, and words for each mistake", function()
      local pi = Pi.start(world)
      assert.equal("", (pi:command("/container")))
      assert.equal(6, #pi.dialogs[1].options)
      pi:command("/container", "create", "", "box", "")
      assert.equal("host", world:machine("box").image)
      assert.matches("\n2$", (pi:command("/container", "run", "box", "expr 1 + 1")))
      pi:command("/container", "remove", "box", true)
      assert.is_nil(world:machine("box"))

      expect.mentions(pi:command("/container --help"), "create", "micro")
      expect.mentions(pi:command("/container craete"), "craete", "create")
      expect.mentions(pi:command("/container create host box --size tiny"), "too small")
      expect.mentions(pi:command("/container run dev -- echo it's"), "not closed")
      expect.mentions(pi:command("/container shell"), "terminal")
    end)

    it("refuses a shell under another name, too", function()
      configure('pcsh.alias("sh", { "shell" })')
      expect.mentions(Pi.start(world):command("/container sh"), "terminal")
    end)

    it("gives each of two questions at once its own answer", function()
      world:create("a")
      world:create("b")
      configure([[
        pcsh.command("both", { run = function()
          pcsh.map({ "a", "b" }, function(name) pcsh.remove({ name = name }) end, { jobs = 2 })
        end })]])
      local pi = Pi.start(world)
      pi:command("/container both", true, false)
      local agreed, spared =
        pi.dialogs[1].message:match('"(.)"'), pi.dialogs[2].message:match('"(.)"')
      assert.is_nil(world:machine(agreed))
      assert.is_table(world:machine(spared))
    end)

    it("closes the question of a command that has ended, and puts the next", function()
      files.write(world.home .. "/a", "first")
      files.write(world.home .. "/b", "second")
      configure([[
        pcsh.command("two", { run = function()
          pcsh.run({ image = "host", command = { "sh", "-c", "timeout -s KILL 1 cat ~/a" } })
          print(pcsh.run({ image = "host", command = { "sh", "-c", "cat ~/b" } }).stdout)
        end })]])
      expect.mentions(Pi.start(world):command("/container two", Pi.WAIT, "session"), "second")
    end)

    it("takes os.exit for a command's end", function()
      configure('pcsh.command("quit", { run = function() print("bye") os.exit(0) end })')
      assert.same({ "bye", "info" }, { Pi.start(world):command("/container quit") })
    end)

    it("ends its command with the session, and works in the next", function()
      local pi, sleeper = Pi.start(world), world:sleeper()
      local id =
        pi:send({ type = "prompt", message = "/container run dev -- sleep " .. sleeper.duration })
      sleeper:await(1)
      pi:request({ type = "new_session" })
      sleeper:await(0)
      pi:response(id)
      assert.same({}, pi.talk:matching({ type = "extension_error" }))
      assert.equal("2", (pi:command("/container run dev -- expr 1 + 1")))
    end)

    it("removes nothing when there is no UI to confirm in", function()
      world:create("box")
      local argv = World.join(Pi.argv({}), { "--mode", "json", "/container remove box" })
      local result = world:host(argv, { env = Pi.env(), deadline = Conversation.DEADLINE })
      expect.mentions(result.stderr, "--force")
      assert.is_table(world:machine("box"))
    end)
  end)

  it("the tool answers as `pcsh tool` does, once `pi install` has added the extension", function()
    local install = { Pi.program(), "install", Pi.EXTENSION }
    expect.success(world:host(install, { env = Pi.env(), deadline = Conversation.DEADLINE }))
    local requests = {
      { action = "run", image = "host", command = { "printf", "[%s]", "a b", "é" } },
      { action = "run", machine = "dev", command = { "sh", "-c", "echo err >&2; exit 3" } },
      { action = "create", image = "host", name = "box", homeMount = "rw" },
      { action = "remove", name = "dev" },
    }
    local calls = {}
    for index, request in ipairs(requests) do
      calls[index] = { "container_sandbox", request }
    end
    for index, result in ipairs((Pi.run(world, calls, { installed = true }))) do
      local answer = { ok = result.ok, text = result.text, details = result.details }
      assert.same(world:tool(requests[index]), answer)
    end
  end)

  it("the tool takes a blank field for absent, and refuses an unknown one", function()
    local blank = '{"action":"list","command":[],"tier":"","homeMount":"","cpus":null,"force":""}'
    local script = '[[["container_sandbox",%s]],[["container_sandbox",{"action":"list","x":""}]]]'
    local pi = Pi.start(world)
    pi:request({ type = "prompt", message = script:format(blank) })
    pi.talk:await({ type = "agent_settled" })
    local ends = pi.talk:matching({ type = "tool_execution_end" })
    assert.same(
      { false, true },
      { ends[1].isError, ends[2].isError },
      ends[1].result.content[1].text
    )
  end)

  it("the tool asks before it opens the home, and can be aborted", function()
    local pi, sleeper = Pi.start(world), world:sleeper()
    local create = { action = "create", image = "host", name = "box", homeMount = "ro" }
    expect.tool_error("needs_approval", pi:tool("container_sandbox", create, false))
    expect.tool_ok(pi:tool("container_sandbox", create, true))
    local finish =
      pi:begin({ "container_sandbox", { action = "run", machine = "box", command = sleeper.argv } })
    sleeper:await(1)
    pi:request({ type = "abort" })
    sleeper:await(0)
    assert.is_false(finish().ok)
  end)

  it("the tool's and /container's prompts wait as long as sandbox.json says", function()
    files.write(world.home .. "/.pi/agent/sandbox.json", '{ "permissionPromptTimeoutSeconds": 77 }')
    local pi, notes = Pi.start(world), files.write(world.home .. "/notes", "private")
    pi:tool("container_sandbox", { action = "run", image = "host", command = { "cat", notes } })
    assert.equal(77000, pi.dialogs[1].timeout)
    pi:tool("container_sandbox", { action = "create", image = "host", homeMount = "ro" })
    assert.equal(77000, pi.dialogs[1].timeout)
    pi:command("/container run --image host -- cat " .. notes)
    assert.equal(77000, pi.dialogs[1].timeout)
    pi:command("/container")
    assert.equal(600000, pi.dialogs[1].timeout)
  end)

  it("the user's tiers, checks and commands hold, also those added while Pi runs", function()
    local pi = Pi.start(world)
    assert.is_true(pi:tool("bash", { command = "echo publish" }).ok)
    configure([[
      print("config was here")
      pcsh.tier("roomy", { memory = "3G" })
      pcsh.command("hello", { run = function() print("hello from Lua") end })
      pcsh.check("no-publish", function(request)
        if table.concat(request.command or {}, " "):find("publish") then
          return "publish from the host instead"
        end
      end)]])
    local created =
      pi:tool("container_sandbox", { action = "create", image = "host", tier = "roomy" })
    assert.equal(3 << 30, expect.tool_ok(created).memory)
    assert.equal("roomy", pi:offered().container_sandbox.properties.tier.enum[6])
    expect.mentions(pi:command("/container hello"), "hello from Lua")
    local run = { action = "run", machine = "dev", command = { "echo", "publish" } }
    for _, text in ipairs({
      pi:tool("container_sandbox", run).text,
      pi:tool("bash", { command = "echo publish" }).text,
      pi:bang("echo publish").output,
      (pi:command("/container run dev -- echo publish")),
    }) do
      expect.mentions(text, "publish from the host instead")
    end
    files.write(world.project .. "/plain.txt", "only this")
    assert.equal("only this", pi:tool("read", { path = "plain.txt" }).text)
  end)

  it(
    "on macOS offers only /container and its tool, says so, and stands beside pi-sandbox",
    function()
      local pretend = files.write(
        world.root .. "/darwin.cjs",
        'Object.defineProperty(process, "platform", { value: "darwin" });'
      )
      -- Pi refuses to start if two extensions claim this tool or this flag.
      local neighbour = files.write(
        world.root .. "/neighbour.mjs",
        [[
      import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";
      export default (pi) => {
        pi.registerFlag("no-sandbox", { type: "boolean" });
        pi.registerTool(createBashToolDefinition(process.cwd()));
      };]]
      )
      local env = { NODE_OPTIONS = "--require " .. pretend }
      world:git({ "init", "--quiet" })
      local folder = world.project .. "/web"
      files.write(folder .. "/.pi/sandbox.json", "{}")
      local pi = Pi.start(world, { env = env, cwd = folder, flags = { "-e", neighbour } })
      assert.equal("ran", (pi:command("/container run --image host -- echo ran")))
      expect.mentions(pi.talk:await({ method = "notify" }).message, "macOS", "only /container")
      local commands = {}
      for _, command in ipairs(pi:request({ type = "get_commands" }).commands) do
        commands[command.name] = true
      end
      assert.same({ true }, { commands.container, commands.sandbox })
      assert.same({}, expect.tool_ok(pi:tool("container_sandbox", { action = "list" })).machines)
    end
  )
end)
