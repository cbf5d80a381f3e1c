local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

describe("the API", function()
  local world = World.per_spec()

  local function output(text, script)
    expect.output(text, config.run_script(world, script))
  end

  it("gives a failed command as a result, with stdin, env and both streams", function()
    output(
      "false\t3\tfalse\tin a\n\terr\n\tfalse\t0\n",
      [[local r = pcsh.run({
          image = "host", stdin = "in", env = { A = "a" },
          command = { "sh", "-c", "echo $(cat) $A; echo err >&2; exit 3" },
        })
        print(r.ok, r.exit_code, r.timed_out, r.stdout, r.stderr, r.truncated, #r.blocked)]]
    )
  end)

  it("takes a timeout in seconds or as text, and a cap on the output", function()
    output(
      "124\ttrue\n124\ttrue\n1\n2\ttrue\n",
      [[for _, timeout in ipairs({ 0.05, "50ms" }) do
          local r = pcsh.run({ image = "host", command = { "sleep", "99" }, timeout = timeout })
          print(r.exit_code, r.timed_out)
        end
        local r = pcsh.run({ image = "host", command = { "seq", "99" }, max_output = 3 })
        print(r.stdout, r.truncated)]]
    )
  end)

  it("goes on when a command leaves its input unread", function()
    output(
      "true\ttrue\n",
      [[local stdin = ("x"):rep(1 << 22)
        local inside = pcsh.run({ image = "host", command = { "true" }, stdin = stdin })
        print(inside.ok, pcsh.exec({ command = { "true" }, stdin = stdin }).ok)]]
    )
  end)

  it("says what was blocked: in the result, after streamed output, and to a model", function()
    local script = [[
      local result = pcsh.run({ image = "host", command = { "touch", ".env" }, stream = true })
      print(result.blocked[1].kind, result.blocked[1].target)]]
    local result = config.run_script(world, script)
    expect.output("write\t" .. world.project .. "/.env\n", result)
    expect.mentions(result.stderr, "pcsh: ", "!./.env")
    expect.mentions(world:run({ "touch", ".env" }).stderr, "pcsh: ", "!./.env")
    local answer = world:tool({ action = "run", image = "host", command = { "touch", ".env" } })
    expect.mentions(answer.text, "pcsh: ", "!./.env")
  end)

  it("asks at a terminal, for a run and for a step of setup, whose timeout waits", function()
    files.write(world.home .. "/one", "first\n")
    files.write(world.home .. "/two", "second\n")
    local script = config.script(
      world,
      [[pcsh.sandbox("web", { setup = { { "sh", "-c", "cat ~/one" } }, timeout = arg[1] })
        return pcsh.run({ machine = "web", command = { "sh", "-c", "cat ~/two" }, stream = true })]]
    )
    local terminal = world:terminal({ World.PCSH, "do", script, poll.timeout(2) })
    terminal:expect("/home/one")
    poll.outlast(2)
    terminal:type("s")
    terminal:expect("first\n.*/home/two")
    terminal:type("s")
    expect.mentions(expect.success(terminal:wait()), "second")
  end)

  it("puts the questions of runs that are side by side one at a time", function()
    files.write(world.home .. "/one", "first\n")
    files.write(world.home .. "/two", "second\n")
    local script = [[pcsh.map({ "one", "two" }, function(name)
      pcsh.run({ image = "host", command = { "sh", "-c", "cat ~/$0", name }, stream = true })
    end, { jobs = 2 })]]
    local terminal = world:terminal({ World.PCSH, "do", config.script(world, script) })
    for count = 1, 2 do
      terminal:expect("always: ")
      poll.pause(0.2)
      assert.equal(count, select(2, terminal:screen():gsub("wants to", "")))
      terminal:type("s")
    end
    expect.mentions(expect.success(terminal:wait()), "first", "second")
  end)

  it("takes rules for one run", function()
    files.write(world.home .. "/notes", "")
    output(
      "true\tfalse\n",
      [[local function ok(rules)
          local command = { "sh", "-c", "cat ~/notes" }
          return pcsh.run({ image = "host", command = command, filesystem = rules }).ok
        end
        print(ok({ allow_read = { "~/notes" } }), ok())]]
    )
  end)

  it("takes wildcards in a run's rules, and hides a path from the project's top too", function()
    for _, name in ipairs({ "/notes/a.md", "/notes/b.txt" }) do
      files.write(world.home .. name, name)
    end
    for _, name in ipairs({ "/token", "/src/token", "/open", "/src/open" }) do
      files.write(world.project .. name, name)
    end
    files.write(world.project .. "/.git/config", "")
    local script = config.script(
      world,
      [[
      local rules = { allow_read = { "~/notes/*.md" }, deny_read = { "token", "./open" } }
      local command = { "sh", "-c", "cat ~/notes/a.md ~/notes/b.txt ../token token ../open open" }
      print(pcsh.run({ image = "host", command = command, filesystem = rules }).stdout)
      rules.allow_read = { "*.none" }
      print((pcall(pcsh.run, { image = "host", command = { "true" }, filesystem = rules })))]]
    )
    local result = world:pcsh({ "do", script }, { cwd = world.project .. "/src" })
    expect.output("/notes/a.md/open\nfalse\n", result)
  end)

  it("creates, lists, stops and removes machines", function()
    output(
      "box\trunning\ttrue\nstopped\ttrue\n0\n",
      [[local name = pcsh.create({ image = "host", name = "box", set_default = true }).name
        print(name, pcsh.list().machines[1].status, pcsh.list().machines[1].is_default)
        pcsh.stop()
        print(pcsh.status().machines[1].status, pcsh.status().backends[1].available)
        assert(not pcall(pcsh.remove, { name = name }))
        pcsh.remove({ name = name, force = true })
        print(#pcsh.list().machines)]]
    )
  end)

  it("raises an error, at the caller's line, for a request that is wrong", function()
    -- stylua: ignore
    for call, words in pairs({
      ['pcsh.run({ "ls", "-l" })'] = "command = { ... }",
      ['pcsh.run({ comand = { "true" } })'] = 'did you mean "command"',
      ['pcsh.run({ command = "ls -l" })'] = "must be a list of words",
      ['pcsh.run({ command = { "a" }, network = { alowed_domains = {} } })'] = '"allowed_domains"',
      ['pcsh.create({ image = "host", size = "tiny" })'] = "too small",
      ['pcsh.exec({})'] = "needs command",
      ['pcsh.map({ a = 1 }, print)'] = "must be a list",
      ['pcsh.map({ 1 }, print, { jobs = 0 })'] = "jobs must be",
      ['pcsh.sleep("soon")'] = "duration",
    }) do
      local result = expect.exit(1, config.run_script(world, "\n" .. call))
      expect.mentions(result.stderr, "script.lua:2:", words)
      expect.one_line(result.stderr)
    end
  end)

  it("runs a program on the host with pcsh.exec", function()
    files.write(world.home .. "/diary", "secret")
    output(
      "secret a\n\t127\t124\n",
      [[local command = { "sh", "-c", "echo $(cat ~/diary) $A" }
        local read = pcsh.exec({ command = command, env = { A = "a" } })
        local slow = pcsh.exec({ command = { "sleep", "99" }, timeout = 0.05 })
        print(read.stdout, pcsh.exec({ command = { "nowhere" } }).exit_code, slow.exit_code)]]
    )
  end)

  it("takes ~ for home in the workdir of pcsh.exec", function()
    local script = 'io.write(pcsh.exec({ command = { "pwd" }, workdir = "~" }).stdout)'
    output(world.home .. "\n", script)
  end)

  it("streams output while the command still runs, and captures it too", function()
    local script = config.script(
      world,
      [[local command = { "sh", "-c", "echo early; cat; echo err >&2" }
        local result = pcsh.run({ image = "host", command = command, stream = true, stdin = true })
        io.write(result.stdout)]]
    )
    local run = world:spawn({ World.PCSH, "do", script }, { stdin = true })
    run:await_output("early\n")
    run:finish_input("late\n")
    local result = run:wait()
    expect.output("early\nlate\nearly\nlate\n", result)
    assert.equal("err\n", result.stderr)
  end)

  it("streams whole labelled lines, or to a function whose error ends the command", function()
    output(
      "a | one\na | two\nfalse\tgot hi\n\n",
      [[local parts = "printf o; sleep 0.05; printf 'ne\\ntwo'"
        pcsh.exec({ command = { "sh", "-c", parts }, stream = "a" })
        print(pcall(pcsh.run, { image = "host", command = { "sh", "-c", "echo hi; sleep 99" },
          stream = function(chunk) error("got " .. chunk, 0) end }))]]
    )
  end)

  it("lends the terminal to an interactive run", function()
    local script = 'return pcsh.run({ command = { "sh", "-c", "test -t 0" }, interactive = true })'
    expect.success(world:terminal({ World.PCSH, "do", config.script(world, script) }):wait())
  end)

  it("maps side by side, within the bound, and keeps the order", function()
    output(
      "1 2 3 4 5 6\t3\n",
      [[local running, most = 0, 0
        local results = pcsh.map({ 0.06, 0.05, 0.04, 0.03, 0.02, 0.01 }, function(seconds, index)
          running = running + 1
          most = math.max(most, running)
          local command = { "sh", "-c", "sleep $0; printf $1", tostring(seconds), tostring(index) }
          local result = pcsh.run({ image = "host", command = command })
          running = running - 1
          return result.stdout
        end, { jobs = 3 })
        assert(#pcsh.map({}, error) == 0)
        print(table.concat(results, " "), most)]]
    )
  end)

  it("keeps its memory and descriptors flat over many runs", function()
    output(
      "true\ttrue\n",
      [[local function after(count)
          for _ = 1, count do
            assert(pcsh.run({ image = "host", command = { "true" } }).ok)
          end
          pcsh.sleep(0)
          collectgarbage()
          collectgarbage()
          local folder = "/proc/" .. io.open("/proc/self/stat"):read("n") .. "/fd"
          -- Now and then, ls runs before pcsh has closed its copies of the three streams.
          local open = math.huge
          for _ = 1, 3 do
            local _, found = pcsh.exec({ command = { "ls", folder } }).stdout:gsub("\n", "")
            open = math.min(open, found)
          end
          return collectgarbage("count"), open
        end
        local memory, open = after(10)
        local later_memory, later_open = after(100)
        print(later_memory - memory < 5 or later_memory - memory, later_open - open < 3)]]
    )
  end)
end)
