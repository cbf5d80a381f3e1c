local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

describe("pcsh tool", function()
  local world = World.per_spec()

  it("lists no machines as an empty array", function()
    for _, action in ipairs({ "list", "status" }) do
      local answer, result = world:tool({ action = action })
      assert.equal(action, expect.tool_ok(answer).action)
      assert.matches('"machines":%s*%[%]', result.stdout)
    end
  end)

  it("takes a machine through its whole life #root", function()
    local create =
      { action = "create", image = "host", name = "box", tier = "small", setDefault = true }
    local created = expect.tool_ok(world:tool(create))
    assert.same({ "create", "box", "host" }, { created.action, created.name, created.image })

    local answer, result = world:tool({ action = "list" })
    local box = answer.details.machines[1]
    assert.equal(1, answer.details.count)
    assert.same({ "box", "running", true }, { box.id, box.status, box.isDefault })
    assert.matches('"memory":%s*1073741824[,}%s]', result.stdout)

    assert.equal("box", expect.tool_ok(world:tool({ action = "stop", name = "box" })).name)
    assert.equal("stopped", world:machine("box").status)
    expect.tool_ok(world:tool({ action = "remove", name = "box", force = true }))
    assert.same({}, world:machines())
  end)

  it("says so when a new machine takes the name of the built-in one", function()
    expect.success(world:run({ "true" }, { on = "dev" }))
    local function create(name)
      return world:tool({ action = "create", image = "host", name = name }).text
    end
    expect.omits(create("box"), "built-in")
    expect.mentions(create("dev"), 'keeps its files as "dev@builtin"')
  end)

  it("claims no end for output that a back end has only captured in part", function()
    files.write(
      world.home .. "/.config/pcsh/init.lua",
      [[
      local pcsh = require("pcsh")
      local function run(plan) return pcsh.exec({ command = plan.command }) end
      pcsh.backend("plain", { run = run })
      pcsh.sandbox("box", { backend = "plain" })]]
    )
    local text = world:tool({ action = "run", machine = "box", command = { "seq", "400000" } }).text
    expect.mentions(text, "was cut at")
    expect.omits(text, "it ended with")
  end)

  it("gives each failure a stable code", function()
    local create = { action = "create", image = "host", name = "box" }
    expect.tool_ok(world:tool(create))
    assert.equal("create", expect.tool_error("machine_exists", world:tool(create)).action)
    expect.tool_error("unknown_machine", world:tool({ action = "stop", name = "ghost" }))
    expect.tool_error("bad_request", world:tool({ action = "run", machine = "box" }))
  end)

  it("shows where a request stops being JSON", function()
    for text, place in pairs({
      ['```json\n{"action":"list"}\n```'] = 'at "```json"',
      ['{\n  // all of them\n  "action": "list"\n}'] = 'at "// all of them"',
      ['{"action":"list",}'] = 'at "}"',
      ['{"action":"list"'] = "at its end",
    }) do
      local answer = world:tool(text)
      expect.tool_error("bad_request", answer)
      expect.mentions(answer.text, place)
    end
  end)

  it("removes nothing without force", function()
    world:create("box")
    for _, force in ipairs({ {}, { force = false } }) do
      local answer = world:tool(World.merge({ action = "remove", name = "box" }, force))
      assert.is_true(expect.tool_error("needs_force", answer).needsForce)
    end
    assert.equal(1, #world:machines())
  end)

  it("does not let its caller open the real home", function()
    local function create(mode)
      return world:tool({ action = "create", image = "host", name = "box", homeMount = mode })
    end
    expect.tool_error("needs_approval", create("ro"))
    expect.tool_error("needs_approval", create("rw"))
    assert.same({}, world:machines())
    expect.tool_ok(create("none"))
  end)

  it("asks on the terminal, where it has one", function()
    local notes = files.write(world.home .. "/notes.txt", "private\n")
    local request = '{"action":"run","image":"host","command":["cat","../notes.txt"]}'
    local terminal = world:terminal({ "sh", "-c", 'echo "$1" | "$0" tool', World.PCSH, request })
    terminal:expect("this session")
    terminal:type("s")
    expect.mentions(expect.success(terminal:wait()), notes, '"stdout":"private')
  end)

  it("takes a blank field as absent, but keeps a blank argument", function()
    local blanks = { name = "", machine = "", workdir = "", memory = "", tier = "" }
    local fields = { action = "run", image = "host", command = { "printf", "[%s]", "" } }
    assert.equal("[]", expect.tool_ok(world:tool(World.merge(blanks, fields))).stdout)
    expect.tool_ok(world:tool('{"action": "list", "name": "", "command": []}'))
    expect.tool_error("bad_request", world:tool({ action = "remove", name = "", force = true }))
  end)

  it("removes no machine when two are named", function()
    world:create("one")
    local fields = { action = "remove", name = "one", machine = "other", force = true }
    expect.tool_error("bad_request", world:tool(fields))
    expect.tool_ok(world:tool(World.merge(fields, { machine = "one" })))
  end)

  it("prefers machine to image, and takes name for machine", function()
    world:create("box")
    expect.success(world:sh("echo box >/tmp/mark", { on = "box" }))
    for _, fields in ipairs({ { machine = "box", image = "host" }, { name = "box" } }) do
      local request = World.merge({ action = "run", command = { "cat", "/tmp/mark" } }, fields)
      assert.equal("box\n", expect.tool_ok(world:tool(request)).stdout)
    end
  end)

  for _, on in ipairs(World.TARGETS) do
    describe("running a command, " .. on.label, function()
      local function run(command, fields)
        return world:tool(
          World.merge({ action = "run", command = command }, on.fields, fields or {})
        )
      end

      it("captures both streams #root", function()
        local answer, result = run({ "sh", "-c", "echo out; echo err >&2" })
        local details = expect.tool_ok(answer)
        assert.same({ "run", "out\n", "err\n" }, { details.action, details.stdout, details.stderr })
        assert.same({ 0, false, false }, { details.exitCode, details.timedOut, details.truncated })
        expect.mentions(details.target, on.fields.machine or on.fields.image)
        expect.mentions(answer.text, "out")
        assert.matches('"blocked":%s*%[%]', result.stdout)
        assert.equal("", result.stderr)
      end)

      it("is not ok when the command fails, and keeps the details", function()
        local answer = run({ "sh", "-c", "echo out; echo err >&2; exit 3" })
        local details = expect.tool_error(nil, answer)
        assert.same({ 3, "out\n", "err\n" }, { details.exitCode, details.stdout, details.stderr })
      end)

      it("reports a kill as 137, and a missing program as 127 with its name", function()
        assert.equal(137, expect.tool_error(nil, run({ "sh", "-c", "kill -9 $$" })).exitCode)
        local answer = run({ "no-such-program" })
        assert.equal(127, expect.tool_error(nil, answer).exitCode)
        expect.mentions(answer.text, "no-such-program")
      end)

      it("passes arguments byte for byte, and honours workdir", function()
        local answer = run({ "printf", "[%s]", "a b", "", "$HOME", "x'y", "a!b", "é" })
        assert.equal("[a b][][$HOME][x'y][a!b][é]", expect.tool_ok(answer).stdout)
        assert.equal("/tmp\n", expect.tool_ok(run({ "pwd" }, { workdir = "/tmp" })).stdout)
      end)

      it("answers without waiting for a background child that holds the pipes", function()
        local answer, result =
          run({ "sh", "-c", 'sleep "$0" & echo done', world:sleeper().duration })
        assert.equal("done\n", expect.tool_ok(answer).stdout)
        assert.is_true(result.streams_closed)
      end)

      it("cuts long output at a character, says so, and gives the true size", function()
        local answer = run({ "python3", "-ISc", "print('€' * 1000000, end='')" })
        local details = expect.tool_ok(answer)
        assert.is_true(details.truncated)
        assert.is_true(details.stdoutTruncated)
        assert.same({ 3000000, 0 }, { details.stdoutBytes, details.stderrBytes })
        local rest, characters = details.stdout:gsub("€", "")
        assert.is_true(characters >= 333333 and characters <= (1 << 20) // 3, characters .. " kept")
        expect.omits(rest, "\u{FFFD}")
        expect.mentions(answer.text:gsub("€", ""), { "cut", "truncated" })
      end)

      it("gives valid JSON for bytes 0 to 255", function()
        local answer, result =
          run({ "python3", "-ISc", "import os; os.write(1, bytes(range(256)))" })
        local details = expect.tool_ok(answer)
        assert.equal(256, details.stdoutBytes)
        assert.equal("\0\1\2", details.stdout:sub(1, 3))
        local strict_parser = { "python3", "-ISc", "import json, sys; json.load(sys.stdin)" }
        expect.success(world:host(strict_parser, { stdin = result.stdout }))
      end)
    end)
  end
end)

describe("--json", function()
  local world = World.per_spec()

  it("prints what the tool would", function()
    world:create("box")
    for _, action in ipairs({ "list", "status" }) do
      assert.same((world:tool({ action = action })), expect.json(world:pcsh({ action, "--json" })))
    end
  end)

  it("works for create, stop and remove", function()
    local commands =
      { { "create", "host", "box" }, { "stop", "box" }, { "remove", "box", "--force" } }
    for _, args in ipairs(commands) do
      local details = expect.tool_ok(expect.json(world:pcsh(World.join(args, { "--json" }))))
      assert.same({ args[1], "box" }, { details.action, details.name })
    end
  end)

  it("captures a run, passes it stdin, and keeps its exit status", function()
    local result = world:sh("cat; exit 3", { flags = { "--json" }, stdin = "input" })
    local answer = expect.json(expect.exit(3, result))
    assert.same(
      { false, 3, "input" },
      { answer.ok, answer.details.exitCode, answer.details.stdout }
    )
  end)

  it("reports a refusal as JSON, with 125", function()
    local result = expect.exit(125, world:pcsh({ "stop", "ghost", "--json" }))
    expect.tool_error("unknown_machine", expect.json(result))
  end)
end)
