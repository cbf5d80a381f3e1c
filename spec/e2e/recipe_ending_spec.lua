local Terminal = require("support.terminal")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

describe("when a recipe ends", function()
  local world = World.per_spec()

  local function start(script, ...)
    return world:spawn({ World.PCSH, "do", config.script(world, script), ... }, { stdin = true })
  end

  -- Not by `pcsh list`, which would sweep them away.
  local function stored()
    return files.list(world.state .. "/machines")
  end

  local SLEEPERS = [[
    local duration = ...
    local _ <close> = setmetatable({}, { __close = function() print("closed") end })
    pcsh.map({ 1, 2, 3, 4 }, function(index)
      if index == 4 then print("never started") end
      local machine <close> = pcsh.temporary()
      while true do
        pcall(machine.run, machine, { command = { "sleep", duration } })
      end
    end, { jobs = 3 })
    print("went on")]]

  it("a temporary machine lasts until its variable is closed #root", function()
    local script = [[
      do
        local machine <close> = pcsh.temporary({ image = "host" })
        machine:run({ command = { "sh", "-c", "echo kept >~/file" } })
        pcsh.run({ machine = machine.name, command = { "sh", "-c", "cat ~/file" }, stream = true })
        print(#pcsh.list().machines)
      end
      print(#pcsh.list().machines)]]
    expect.output("kept\n1\n0\n", config.run_script(world, script))
  end)

  for ending, status in pairs({ ["return"] = 0, ['error("boom")'] = 1, ["os.exit(3)"] = 3 }) do
    it("by " .. ending .. ", a temporary machine goes, with what runs in it", function()
      local sleeper = world:sleeper()
      local script =
        'pcsh.temporary():run({ command = { "sh", "-c", "sleep $0 &", ... } }) io.read() '
      local run = start(script .. ending, sleeper.duration)
      sleeper:await(1)
      run:write("\n")
      expect.exit(status, run:wait())
      sleeper:await(0)
      assert.same({}, stored())
    end)
  end

  it("by Ctrl-C in os.execute, its next step is not taken", function()
    local script = config.script(world, 'os.execute("echo ready; exec sleep 60") print("went on")')
    local terminal = world:terminal({ World.PCSH, "do", script })
    terminal:expect("ready")
    terminal:type("\3")
    expect.omits(expect.exit(130, terminal:wait()).stdout, "went on")
  end)

  it("by Ctrl-C in an interactive run, its next step is not taken, unless that copes", function()
    local script = config.script(
      world,
      [[
      pcsh.run({ image = "host", command = { "sh", "-c", ... }, interactive = true })
      print("went on")]]
    )
    local function interrupt(command)
      local terminal = world:terminal({ World.PCSH, "do", script, command })
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_C)
      return terminal:wait()
    end
    expect.omits(expect.exit(130, interrupt("echo ready; exec sleep 60")).stdout, "went on")
    local coping = "trap 'exit 1' INT; echo ready; while :; do sleep 0.01; done"
    expect.mentions(expect.success(interrupt(coping)), "went on")
  end)

  it("by returning what os.execute did, the failure is told in words", function()
    local result = config.run_script(world, 'return os.execute("exit 3")')
    expect.mentions(expect.exit(1, result).stderr, "ended with exit 3")
  end)

  it("by os.exit in a stream's function, a temporary machine goes, and the status holds", function()
    local script = [[pcsh.temporary():run({ command = { "sh", "-c", "echo up; sleep 60" },
      stream = function() os.exit(0) end })]]
    expect.exit(0, start(script):wait())
    assert.same({}, stored())
  end)

  it("by os.exit in a map, a machine that another call is removing goes too", function()
    local script = [[
      local is_removing
      pcsh.map({ 1, 2 }, function(index)
        if index == 1 then
          local _ <close> = pcsh.temporary()
          is_removing = true
        else
          repeat pcsh.sleep(0) until is_removing
          os.exit(3)
        end
      end, { jobs = 2 })]]
    expect.exit(3, start(script):wait())
    assert.same({}, stored())
  end)

  it("by an error in one call of a map, the others' commands end, and no more start", function()
    local sleeper = world:sleeper()
    local script = [[
      local duration = ...
      local _, problem = pcall(pcsh.map, { 1, 2, 3, 4, 5 }, function(index)
        if index == 1 then
          pcsh.exec({ command = { "head", "-n1" }, stdin = true })
          error("first", 0)
        elseif index == 2 then
          local machine <close> = pcsh.temporary()
          machine:run({ command = { "sleep", duration } })
        elseif index == 3 then
          pcsh.map({ 1 }, function() pcsh.exec({ command = { "sleep", duration } }) end)
        elseif index == 4 then
          pcsh.sleep(99)
        end
        print("went on")
      end, { jobs = 4 })
      print(problem, #pcsh.list().machines, pcsh.run({ image = "host", command = { "true" } }).ok)]]
    local run = start(script, sleeper.duration)
    sleeper:await(2)
    run:write("\n")
    expect.output("first\t0\ttrue\n", run:wait())
    sleeper:await(0)
  end)

  it(
    "by an error in one call of a map, another's pull ends too, and a third's wait for it",
    function()
      local server, connection = world:own(uv.new_tcp()), world:own(uv.new_tcp())
      local reached = false
      server:bind("127.0.0.1", 0)
      server:listen(1, function()
        reached = reached or server:accept(connection)
      end)
      local script = [[
      local image = ...
      pcsh.map({ 1, 2, 3 }, function(index)
        if index == 1 then
          pcsh.exec({ command = { "head", "-n1" }, stdin = true })
          error("first")
        end
        pcsh.run({ image = image, command = { "true" } })
      end, { jobs = 3 })]]
      local run = start(script, ("127.0.0.1:%d/silent"):format(server:getsockname().port))
      poll.until_true("the pull", function()
        return reached
      end)
      run:write("\n")
      expect.mentions(expect.exit(1, run:wait(5)).stderr, "first")
    end
  )

  for signal, number in pairs({ sighup = 1, sigint = 2, sigterm = 15 }) do
    it("by " .. signal .. ", every command ends and what was temporary goes", function()
      local sleeper = world:sleeper()
      local run = start(SLEEPERS, sleeper.duration)
      sleeper:await(3)
      run:kill(signal)
      local result = expect.exit(128 + number, run:wait())
      assert.same({ "closed\n", "" }, { result.stdout, result.stderr })
      sleeper:await(0, 1)
      assert.same({}, stored())
    end)
  end

  it("by Ctrl-C at a terminal, a shell's loop around it ends too", function()
    local sleeper = world:sleeper()
    local loop = 'for i in 1 2; do "$@"; echo again; done'
    local script = config.script(world, SLEEPERS)
    local terminal =
      world:terminal({ "bash", "-c", loop, "-", World.PCSH, "do", script, sleeper.duration })
    sleeper:await(3)
    terminal:type(Terminal.CTRL_C)
    expect.omits(terminal:wait().stdout, "again")
    sleeper:await(0, 1)
    assert.same({}, stored())
  end)

  for _, busy in ipairs({
    "while true do end",
    "io.read()",
    "pcsh.sleep(99)",
    "pcsh.map({ 1 }, function() while true do pcall(function() while true do end end) end end)",
  }) do
    it("by a signal during `" .. busy .. "`, it still cleans up", function()
      local run =
        start('local machine <close> = pcsh.temporary() print("ready") ' .. busy .. " print(1)")
      run:await_output("ready\n")
      run:kill("sigint")
      assert.equal("ready\n", expect.exit(130, run:wait()).stdout)
      assert.same({}, stored())
    end)
  end

  for _, blocking in ipairs({ "True", "False" }) do
    it("by a signal while a full pipe waits, it cleans up; blocking: " .. blocking, function()
      local caller = [[
import os, select, subprocess, sys, time
_, stdout = os.pipe()
os.set_blocking(stdout, %s)
pcsh = subprocess.Popen(sys.argv[1:], stdout=stdout)
while select.select([], [stdout], [], 0)[1]:
    time.sleep(0.01)
time.sleep(0.1)
pcsh.terminate()
print(pcsh.wait())]]
      local script = config.script(
        world,
        'local _ <close> = pcsh.temporary() while true do print(("x"):rep(99)) end'
      )
      local argv = { "python3", "-ISc", caller:format(blocking), World.PCSH, "do", script }
      expect.output("-15\n", world:host(argv))
      assert.same({}, stored())
    end)
  end

  describe("on a user's back end that runs commands", function()
    before_each(function()
      config.user(
        world,
        [[
        local function note(word)
          return pcsh.exec({ command = { "sh", "-c", "sleep 0.1; echo $0 >>log", word } }).ok
        end
        pcsh.backend("mine", {
          run = function() return { exit_code = 0 } end,
          create = function() return note("made") end,
          remove = function() return note("removed") end,
        })
        pcsh.sandbox("box", { image = "host", backend = "mine" })]]
      )
    end)

    local function log()
      return files.read(world.project .. "/log")
    end

    it("its temporary machine goes at a normal end, and after a signal", function()
      expect.success(start('pcsh.temporary({ backend = "mine" })'):wait())
      local run =
        start('local _ <close> = pcsh.temporary({ backend = "mine" }) print("ready") io.read()')
      run:await_output("ready\n")
      run:kill("sigint")
      expect.exit(130, run:wait())
      assert.same({ {}, ("made\nremoved\n"):rep(2) }, { stored(), log() })
    end)

    -- `removal` is the body of the back end's `remove`, and makes the log when it has begun.
    local function terminate_during(removal, script)
      local backend = [[pcsh.backend("slow", {
        run = function() return { exit_code = 0 } end,
        remove = function() %s end,
      })]]
      config.user(world, backend:format(removal))
      local run = start(script)
      poll.until_true("the removal", log)
      run:kill("sigterm")
      return run:wait()
    end

    it("a removal that the first signal cuts short is done again", function()
      local removal = [[
        local script = "test -e log || { touch log; sleep 60; }; echo removed >>log"
        return pcsh.exec({ command = { "sh", "-c", script } }).ok]]
      expect.exit(143, terminate_during(removal, 'pcsh.temporary({ backend = "slow" }):remove()'))
      assert.same({ {}, "removed\n" }, { stored(), log() })
    end)

    it("a signal ends a removal at the recipe's end that would never succeed", function()
      local removal = 'while true do pcsh.exec({ command = { "touch", "log" } }) end'
      expect.exit(143, terminate_during(removal, 'pcsh.temporary({ backend = "slow" })'))
    end)

    it("cleans up to the end, though it goes on printing to a closed pipe", function()
      local script = config.script(
        world,
        [[pcsh.run({ machine = "box", command = { "true" } })
        local _ <close> = setmetatable({}, { __close = function()
          pcsh.status()
          print("removing")
          pcsh.remove({ name = "box", force = true })
          io.open("done", "w"):close()
        end })
        while true do print("x") pcsh.sleep(0.01) end]]
      )
      world:host({ "sh", "-c", '"$0" do "$1" | head -1', World.PCSH, script })
      assert.is_true(files.exists(world.project .. "/done"))
    end)

    it("two first runs have made one machine", function()
      local script = [[pcsh.map({ 1, 2 }, function()
        pcsh.run({ machine = "box", command = { "true" } })
      end, { jobs = 2 })]]
      expect.success(start(script):wait())
      assert.equal("made\n", log())
    end)
  end)

  it("by a signal while another pcsh makes its machine, it makes no second one", function()
    config.user(
      world,
      [[pcsh.backend("slow", {
        run = function() return { exit_code = 0 } end,
        create = function()
          return os.execute("echo made >>log; until test -e go; do sleep 0.01; done")
        end,
      })
      pcsh.sandbox("box", { image = "host", backend = "slow" })]]
    )
    local first = world:spawn(world:run_argv({ "true" }, { on = "box" }))
    poll.until_true("the first", function()
      return files.exists(world.project .. "/log")
    end)
    local second = start([[pcsh.map({ 1, 2 }, function(number)
      if number == 1 then pcsh.run({ machine = "box", command = { "true" } }) end
      print("waiting")
      pcsh.sleep(60)
    end, { jobs = 2 })]])
    second:await_output("waiting\n")
    second:kill("sigterm")
    expect.exit(143, second:wait())
    files.write(world.project .. "/go", "")
    expect.success(first:wait())
    assert.equal("made\n", files.read(world.project .. "/log"))
  end)

  it("by a signal during a stop, it takes no further step", function()
    local sleeper = world:sleeper()
    local script = 'trap "touch stopping; sleep 0.5" TERM; sleep "$0" & wait'
    world:spawn(world:run_argv({ "sh", "-c", script, sleeper.duration }, { on = "dev" }))
    sleeper:await(1)
    local run = start('pcsh.stop({ name = "dev" }) print("went on")')
    poll.until_true("the stop", function()
      return files.exists(world.project .. "/stopping")
    end)
    run:kill("sigint")
    assert.equal("", expect.exit(130, run:wait()).stdout)
  end)

  it("by a signal while it waits for a machine's lock, it waits no longer", function()
    world:create("box")
    expect.success(world:pcsh({ "stop", "box" }))
    world:hold_lock("box")
    local run = start('print("ready") pcsh.run({ machine = "box", command = { "true" } })')
    run:await_output("ready\n")
    poll.pause(0.1)
    run:kill("sigterm")
    expect.exit(143, run:wait())
  end)

  it("by a signal, its clean-up still catches an ordinary error", function()
    world:create("db")
    local run = start([[
      local _ <close> = setmetatable({}, { __close = function()
        for _, name in ipairs({ "app", "db" }) do
          print((pcall(pcsh.remove, { name = name, force = true })))
        end
        pcall(pcsh.sleep, 99)
        print("went on")
      end })
      print("ready") io.read()]])
    run:await_output("ready\n")
    run:kill("sigint")
    assert.equal("ready\nfalse\ntrue\n", expect.exit(130, run:wait()).stdout)
    assert.same({}, stored())
  end)

  it("by an error, a setup that it cuts short doesn't count as done", function()
    config.user(
      world,
      [[
      local step = "trap 'exit 0' TERM; touch begun; sleep 99 & wait"
      pcsh.sandbox("web", { image = "host", setup = { { "sh", "-c", step } } })]]
    )
    local run = start([[
      pcsh.map({ 1, 2 }, function(index)
        if index == 1 then pcsh.run({ machine = "web", command = { "true" } }) end
        repeat pcsh.sleep("10ms") until io.open("begun")
        error("second")
      end, { jobs = 2 })]])
    expect.mentions(expect.exit(1, run:wait()).stderr, "second")
    assert.same({}, stored())
  end)

  it("because its reader is gone, it cleans up", function()
    local script =
      config.script(world, 'pcsh.temporary():run({ command = { "yes" }, stream = true })')
    expect.output("y\n", world:host({ "sh", "-c", '"$0" do "$1" | head -n1', World.PCSH, script }))
    assert.same({}, stored())
  end)

  it("by KILL, the next `pcsh list` removes its temporary machine, and no live one's", function()
    local run = start('local machine <close> = pcsh.temporary() print("ready") io.read()')
    run:await_output("ready\n")
    assert.equal(1, #world:machines())
    run:kill("sigkill")
    run:wait()
    assert.same({}, world:machines())
    assert.same({}, stored())
  end)
end)
