local Conversation = require("support.conversation")
local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

describe("Pi's sandbox #pi", function()
  local world = World.per_spec()
  local WHERE = "echo ${PCSH_SANDBOX:+inside}."
  local notes

  before_each(function()
    notes = files.write(world.home .. "/notes.txt", "private\n")
  end)

  local function settings(text)
    return files.write(world.home .. "/.pi/agent/sandbox.json", text)
  end

  it("keeps its machine and the user's choice through a subagent's session", function()
    settings('{ "enabled": false }')
    local pi = Pi.start(world, { flags = { "-e", Pi.SUBAGENT } })
    pi:command("/sandbox-enable")
    pi:bang("echo kept >/tmp/note-of-the-parent")
    assert.equal("it had 1 extension", pi:command("/subagent " .. Pi.EXTENSION))
    assert.equal("inside.\n", pi:bang(WHERE).output)
    assert.equal("kept\n", pi:bang("cat /tmp/note-of-the-parent").output)
    pi:quit()
    assert.same({}, world:machines())
  end)

  it("shows a warning about the policy that a file tool is the first to meet", function()
    files.write(world.project .. "/.pi/sandbox.json", '{ "credentials": {} }')
    local pi = Pi.start(world)
    local read = pi:tool("read", { path = ".pi/sandbox.json" }, true)
    assert.is_true(read.ok, read.text)
    local notices = pi.talk:matching({ method = "notify" })
    expect.mentions(notices[#notices].message, "warning", "credentials")
  end)

  it("finishes a write although Pi is killed meanwhile", function()
    expect.success(world:host({ "mkfifo", "slow" }))
    local pi = Pi.start(world)
    local reader = world:spawn(
      { "sh", "-c", "exec 3<slow; echo open; read _; wc -c <&3" },
      { stdin = true }
    )
    pi:begin({ "write", { path = "slow", content = ("x"):rep(200000) } })
    reader:await_output("open\n")
    pi.process:kill("sigkill")
    poll.pause(0.5)
    reader:write("\n")
    expect.output("open\n200000\n", reader:wait())
    poll.until_true("the machine to go", function()
      return #world:machines() == 0
    end)
  end)

  it("asks about a command's file while the command waits", function()
    local pi = Pi.start(world)
    local command = "echo once >>count; cat ~/notes.txt"
    local refused = pi:tool("bash", { command = command }, "Deny")
    expect.mentions(pi.dialogs[1].title, "cat", "read", notes)
    expect.mentions(refused.text, "blocked", "pcsh allow read")
    assert.equal("private\n", pi:bang(command, "all projects").output)
    assert.equal("once\nonce\n", files.read(world.project .. "/count"))
    expect.output(
      "private\n",
      world:run({ "cat", notes }, { cwd = files.mkdir(world.home .. "/other") })
    )
  end)

  it("shows one dialog at a time, and one for the same question", function()
    local other = files.write(world.home .. "/other.txt", "other\n")
    local pi = Pi.start(world)
    pi.answers = { Pi.WAIT, "session" }
    local finish = pi:begin(
      { "read", { path = notes } },
      { "read", { path = other } },
      { "read", { path = notes } }
    )
    local first = pi.talk:await({ method = "select" })
    poll.pause(1.5)
    assert.equal(1, #pi.talk:matching({ method = "select" }))
    pi:answer(first, "session")
    for _, result in ipairs({ finish() }) do
      assert.is_true(result.ok, result.text)
    end
    assert.equal(2, #pi.dialogs)
  end)

  it("asks again when the call that opened a shared dialog ends first", function()
    local pi = Pi.start(world)
    pi.answers = { Pi.WAIT, "session" }
    local wait = "until [ -e %s ]; do sleep 0.05; done; "
    local finish = pi:begin(
      { "bash", { command = "cat ~/notes.txt & " .. wait:format("leave") } },
      { "bash", { command = wait:format("join") .. "touch joined; cat ~/notes.txt" } }
    )
    pi.talk:await({ method = "select" })
    files.write(world.project .. "/join", "")
    poll.until_true("the second command to read", function()
      return files.exists(world.project .. "/joined")
    end)
    poll.pause(0.5)
    files.write(world.project .. "/leave", "")
    assert.equal("private\n", select(2, finish()).text)
  end)

  it("refuses to go on without the sandbox.json of a subfolder that Pi starts in", function()
    world:git({ "init", "--quiet" })
    local folder = world.project .. "/web"
    files.write(folder .. "/.pi/sandbox.json", '{ "filesystem": { "denyRead": ["secret"] } }')
    files.write(folder .. "/secret", "private\n")
    local pi = Pi.start(world, { cwd = folder })
    assert.equal("Sandbox: refusing commands", pi:footer())
    local command = { command = "cat secret || echo hidden" }
    expect.mentions(pi:tool("bash", command).text, "would not hold")
    local run = { action = "run", image = "host", command = { "sh", "-c", command.command } }
    expect.tool_error("bad_config", pi:tool("container_sandbox", run))
    expect.mentions(pi:command("/container run dev -- cat secret"), "would not hold")
    expect.tool_ok(pi:tool("container_sandbox", { action = "list" }))
    files.write(folder .. "/pcsh.lua", "")
    local text = pi:tool("bash", command, true).text
    expect.mentions(text, "hidden")
    expect.omits(text, "private")
    assert.equal("hidden\n", expect.tool_ok(pi:tool("container_sandbox", run)).stdout)
    assert.equal("ran", (pi:command("/container run --image host -- echo ran")))
  end)

  it("names a dotfile that a command only looked for if the command failed", function()
    files.write(world.home .. "/.npmrc", "token\n")
    local results = Pi.run(world, {
      { "bash", { command = "cat ~/.npmrc 2>/dev/null; echo done" } },
      { "bash", { command = "cat ~/.npmrc" } },
    })
    assert.equal("done\n", results[1].text)
    expect.mentions(results[2].text, "blocked", ".npmrc")
  end)

  it("takes no answer in time, or an abort, as no", function()
    settings('{ "permissionPromptTimeoutSeconds": 0.2 }')
    local pi = Pi.start(world)
    expect.mentions(pi:tool("read", { path = notes }, Pi.WAIT).text, "blocked")
    settings('{ "permissionPromptTimeoutSeconds": 99999999 }')
    pi.answers = { Pi.WAIT }
    local skipped, finish = #pi.talk:all(), pi:begin({ "bash", { command = "cat ~/notes.txt" } })
    assert.equal((1 << 31) - 1, pi.talk:await({ method = "select" }, skipped).timeout)
    pi:request({ type = "abort" })
    expect.mentions(finish().text, "aborted")
    assert.equal("private\n", pi:tool("read", { path = notes }, "session").text)
  end)

  it(
    "with no UI tells the model what a command was refused, and how the user can allow it",
    function()
      local results = Pi.run(world, {
        { "bash", { command = "cat ~/notes.txt" } },
        { "bash", { command = "echo x >key.pem || true" } },
      })
      expect.mentions(results[1].text, "blocked", "pcsh allow read", "notes.txt")
      expect.mentions(results[2].text, "blocked", "key.pem")
      assert.same({}, world:machines())
    end
  )

  it("shows the config files and the rules, and takes /sandbox-allow", function()
    local file = settings('{ "network": { "deniedDomains": ["tracker.test"] } }')
    local pi = Pi.start(world)
    expect.mentions(
      pi:command("/sandbox"),
      "Sandbox: on",
      file,
      "pcsh.lua",
      "tracker.test",
      "*.pem"
    )
    expect.mentions(pi:command("/sandbox-allow read ~/notes.txt", "Deny"), "nothing")
    expect.omits(pi:command("/sandbox"), "notes.txt")
    pi:command("/sandbox-allow read ~/notes.txt", "session")
    pi:command("/sandbox-allow domain api.example.test", "this project")
    expect.mentions(pi:command("/sandbox"), "notes.txt", "api.example.test")
    assert.equal("private\n", pi:bang("cat ~/notes.txt").output)
    expect.exit(0, world:pcsh({ "policy", "check", "net", "api.example.test" }))
    assert.equal("error", select(2, pi:command("/sandbox-allow write .env", "session")))
    expect.mentions(pi:command("/sandbox-allow"), "domain|read|write")
  end)

  it("is turned off by --no-sandbox and /sandbox-disable, and on by /sandbox-enable", function()
    local pi = Pi.start(world, { flags = { "--no-sandbox" } })
    local function observe()
      local read = pi:tool("read", { path = notes }).ok
      return { pi:footer(), pi:bang(WHERE).output, pi:tool("bash", { command = WHERE }).text, read }
    end
    assert.same({ "Sandbox: off", ".\n", ".\n", true }, observe())
    assert.same({}, world:machines())
    pi:command("/sandbox-enable")
    assert.same({ "Sandbox: on", "inside.\n", "inside.\n", false }, observe())
    pi:command("/sandbox-disable")
    assert.same({ "Sandbox: off", ".\n", ".\n", true }, observe())

    local offered = pi:offered()
    assert.same({ true, nil }, { offered.edit and true, offered.grep })
  end)

  it("is on again in a new session after /sandbox-disable", function()
    local pi = Pi.start(world)
    pi:command("/sandbox-disable")
    assert.equal(".\n", pi:bang(WHERE).output)
    pi:request({ type = "new_session" })
    assert.equal("inside.\n", pi:bang(WHERE).output)
  end)

  it("stays on in a clone of the session after /sandbox-enable", function()
    settings('{ "enabled": false }')
    local pi = Pi.start(world)
    pi:command("/sandbox-enable")
    assert.is_true(pi:tool("bash", { command = "true" }).ok)
    assert.is_false(pi:request({ type = "clone" }).cancelled)
    assert.equal("inside.\n", pi:bang(WHERE).output)
  end)

  it("sends a file tool to bash for the kernel's files", function()
    local pi = Pi.start(world)
    expect.mentions(pi:tool("read", { path = "/proc/cpuinfo" }).text, "only bash")
    assert.is_true(pi:tool("bash", { command = "cat /proc/cpuinfo" }).ok)
  end)

  it("honours enabled and sandboxUserShell, but a project's only once it is trusted", function()
    settings('{ "sandboxUserShell": false }')
    local pi = Pi.start(world)
    assert.same(
      { ".\n", "inside.\n" },
      { pi:bang(WHERE).output, pi:tool("bash", { command = WHERE }).text }
    )
    files.write(world.project .. "/.pi/sandbox.json", '{ "enabled": false }')
    local refused = pi:tool("bash", { command = WHERE }, false)
    expect.mentions(pi.dialogs[1].message, "trust")
    expect.mentions(refused.text, "pcsh trust", "125")
    assert.equal("Sandbox: refusing commands", pi:footer())
    assert.equal("inside.\n", pi:tool("bash", { command = WHERE }, true).text)
    assert.equal(".\n", pi:tool("bash", { command = WHERE }).text)
    assert.equal("Sandbox: off", pi:footer())
  end)

  it("confines the very next call once the config no longer turns it off", function()
    local file = settings('{ "enabled": false }')
    local results = Pi.run(world, {
      { "bash", { command = ("%s; echo {} >%s"):format(WHERE, file) } },
      { "bash", { command = WHERE } },
    })
    assert.same({ ".\n", "inside.\n" }, { results[1].text, results[2].text })
    settings('{ "sandboxUserShell": false }')
    local pi = Pi.start(world)
    assert.equal(".\n", pi:bang(WHERE).output)
    settings("{}")
    assert.equal("inside.\n", pi:bang(WHERE).output)
  end)

  it("names Pi's folder when that has been removed", function()
    local folder = files.mkdir(world.project .. "/gone")
    local pi = Pi.start(world, { cwd = folder })
    assert.is_true(pi:tool("bash", { command = "true" }).ok)
    assert(os.remove(folder))
    expect.mentions(pi:tool("bash", { command = "true" }).text, folder, "was removed")
  end)

  it("doesn't follow a link that a command has put in its folder's place", function()
    world:git({ "init", "--quiet" })
    local secret = files.write(world.home .. "/other/secret", "private\n")
    local pi = Pi.start(world, { cwd = files.mkdir(world.project .. "/part") })
    assert.is_true(pi:tool("bash", { command = "cd .. && mv part old && ln -s ../other part" }).ok)
    expect.mentions(pi:tool("read", { path = secret }).text, "leads elsewhere")
  end)

  it("blocks the powershell tool, which it can't confine", function()
    local flags = { "--tools", "powershell" }
    local results = Pi.run(world, { { "powershell", { command = "echo" } } }, { flags = flags })
    expect.mentions(results[1].text, "outside the sandbox")
  end)

  it("works in Pi's terminal UI", function()
    local function tmux(...)
      local argv = { "tmux", "-S", world.env.XDG_RUNTIME_DIR .. "/tmux", "-f", "/dev/null", ... }
      return world:host(argv, { env = Pi.env() })
    end
    local function await(text)
      local screen
      local shown = poll.within(Conversation.DEADLINE, function()
        screen = tmux("capture-pane", "-p", "-S", "-100").stdout
        return screen:find(text, 1, true) or poll.pause(0.1)
      end)
      assert(shown, ("never showed %q:\n%s"):format(text, screen))
    end
    local function enter(text)
      tmux("send-keys", "-l", text)
      await(text)
      tmux("send-keys", "Enter")
    end
    expect.success(tmux("new-session", "-d", "-x", "150", "-y", "50", table.unpack(Pi.argv({}))))
    finally(function()
      tmux("kill-server")
    end)
    await("Sandbox: on")
    enter("!tr a-z A-Z <~/notes.txt")
    await("Allow for this session")
    tmux("send-keys", "j", "u", "s", "t", "Enter")
    await("blocked")
    enter("!tr a-y A-Y <~/notes.txt")
    await("Allow for this session")
    tmux("send-keys", "Down", "Enter")
    await("PRIVATE")
    -- Pi's own preview of an edit would read the file on the host.
    local hidden = files.write(world.home .. "/hidden", "one\nhush\n")
    local edit = { path = hidden, edits = { { oldText = "one", newText = "two" } } }
    tmux("send-keys", "-l", Pi.script({ { "edit", edit } }))
    await("oldText")
    tmux("send-keys", "Enter")
    await("A yes lets it read")
    tmux("send-keys", "Enter")
    await("did not allow it")
    expect.omits(tmux("capture-pane", "-p", "-S", "-100").stdout, "hush")
    enter("/container")
    await("What would you like to do?")
    tmux("send-keys", "Down", "Enter")
    await("running")
    -- A stray Enter is a no.
    world:create("box")
    enter("/container remove box")
    await("all its files?")
    tmux("send-keys", "Enter")
    await("was kept")
    enter("/container rm box")
    await("all its files?")
    tmux("send-keys", "Down", "Enter")
    poll.until_true("box to go", function()
      return not world:machine("box")
    end)
    local sleeper = world:sleeper()
    enter("/container run --image host -- " .. table.concat(sleeper.argv, " "))
    sleeper:await(1)
    await("Esc ends it")
    tmux("send-keys", "Escape")
    await("ended by Esc")
    sleeper:await(0)
    tmux("send-keys", "-l", "/container sto")
    await("End a machine's processes")
    tmux("send-keys", "C-u")
    tmux("send-keys", "M-s")
    await("Sandbox: off")
    enter("/reload")
    await("Reloaded")
    enter("!echo $((7 * 8)) ${PCSH_SANDBOX:-outside}")
    await("56 outside")
    tmux("send-keys", "M-s")
    enter("!echo $((6 * 7)) ${PCSH_SANDBOX:+inside} $(cat ~/notes.txt)")
    await("42 inside private")
    tmux("send-keys", "C-d")
    poll.until_true("the machine to go", function()
      return #world:machines() == 0
    end)
  end)
end)
