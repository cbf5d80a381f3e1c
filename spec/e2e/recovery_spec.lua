local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

describe("machines", function()
  local world = World.per_spec()

  local function side_by_side(count, argv)
    local results = {}
    for index = 1, count do
      results[index] = world:spawn(argv)
    end
    for index, process in ipairs(results) do
      results[index] = process:wait()
    end
    return results
  end

  -- A run starts its event loop only when it has to wait: for a lock, or after its last steps.
  local function await_waiting(run)
    poll.until_true("the run to wait", function()
      return world:host({ "ls", "-l", ("/proc/%d/fd"):format(run.pid) }).stdout:find("eventpoll")
    end)
  end

  local function kill_keeper(name)
    local keeper = math.tointeger(world:machine(name).pid)
    assert(uv.kill(keeper, "sigkill"))
    poll.until_true("the keeper to die", function()
      return not procfs.is_alive(keeper)
    end)
  end

  describe("under a race", function()
    it("are created by exactly one of eight creates", function()
      local winners = 0
      for _, result in ipairs(side_by_side(8, { World.PCSH, "create", "host", "box" })) do
        if result.code == 0 then
          winners = winners + 1
        else
          expect.refusal(result, "exists")
        end
      end
      assert.equal(1, winners)
      assert.equal(1, #world:machines())
      expect.success(world:run({ "true" }, { on = "box" }))
    end)

    it("are started once by eight first runs", function()
      local results =
        side_by_side(8, world:run_argv({ "readlink", "/proc/self/ns/pid" }, { on = "dev" }))
      for _, result in ipairs(results) do
        expect.output(results[1].stdout, result)
      end
    end)

    it("still work after runs and stops have crossed", function()
      world:create("box")
      local processes = {}
      for _ = 1, 6 do
        table.insert(processes, world:spawn(world:run_argv({ "true" }, { on = "box" })))
        table.insert(processes, world:spawn({ World.PCSH, "stop", "box" }))
      end
      for _, process in ipairs(processes) do
        expect.omits(process:wait().stderr, "traceback")
      end
      expect.output("fine\n", world:run({ "echo", "fine" }, { on = "box" }))
    end)

    it("start no command once they are stopping, but afterwards", function()
      world:create("box")
      local keeper, gate = math.tointeger(world:machine("box").pid), world.root .. "/gate"
      local waits = 'while os.getenv("GATE") and not io.open(os.getenv("GATE")) do end'
      files.write(world.home .. "/.config/pcsh/init.lua", waits)
      local sleeper, options = world:sleeper(), { env = { GATE = gate } }
      world:spawn(world:run_argv(sleeper.argv, { on = "box" }), options)
      poll.until_true("the run's worker", function()
        return files.read(("/proc/%d/task/%d/children"):format(keeper, keeper)) ~= ""
      end)
      local stop = world:spawn({ World.PCSH, "stop", "box" }, { env = { PCSH_GRACE_MS = "60000" } })
      poll.until_true("the keeper to stop listening", function()
        return not files
          .read(("/proc/%d/net/unix"):format(keeper))
          :find("00010000 0001 01 %d+ keeper")
      end)
      files.write(gate, "")
      expect.success(stop:wait())
      sleeper:await(1)
      assert.not_equal(keeper, world:machine("box").pid)
    end)

    it("run what waited in the queue of a keeper that was told to stop", function()
      world:create("box")
      local keeper, runs = math.tointeger(world:machine("box").pid), {}
      assert(uv.kill(keeper, "sigstop"))
      for index = 1, 3 do
        runs[index] = world:spawn(world:run_argv({ "echo", "ran" }, { on = "box" }))
      end
      for _, run in ipairs(runs) do
        await_waiting(run)
      end
      assert(uv.kill(keeper, "sigterm"))
      assert(uv.kill(keeper, "sigcont"))
      for _, run in ipairs(runs) do
        expect.output("ran\n", run:wait())
      end
    end)

    it("are not said to have stopped while a restart has their socket aside", function()
      world:create("box")
      local script = "echo ready; read go; kill $$"
      local run =
        world:spawn(world:run_argv({ "sh", "-c", script }, { on = "box" }), { stdin = true })
      run:await_output("ready")
      local socket = world.state .. "/machines/box/keeper.sock"
      assert(os.rename(socket, socket .. ".old"))
      run:finish_input("\n")
      assert.equal("", expect.exit(143, run:wait()).stderr)
    end)

    it("are not started from the record of one that was replaced meanwhile", function()
      world:create("box")
      expect.success(world:pcsh({ "stop", "box" }))
      local holder = world:hold_lock("box")
      local run = world:spawn(world:run_argv({ "true" }, { on = "box" }))
      await_waiting(run)
      run:kill("sigstop")
      holder:finish_input("\n")
      expect.success(holder:wait())
      expect.success(world:pcsh({ "remove", "box", "--force" }))
      world:create("box")
      expect.success(world:pcsh({ "stop", "box" }))
      run:kill("sigcont")
      expect.refusal(run:wait(), "removed meanwhile")
      assert.equal("stopped", world:machine("box").status)
    end)

    it("say so when the keeper can start no worker", function()
      world:create("box")
      local keeper = ("%d"):format(world:machine("box").pid)
      expect.success(world:host({ "prlimit", "--pid", keeper, "--nproc=1" }))
      expect.refusal(world:run({ "true" }, { on = "box" }), "out of processes")
    end)

    it("are not stopped by a run that may not connect", function()
      world:create("box")
      local keeper = world:machine("box").pid
      assert(uv.fs_chmod(world.state .. "/machines/box/keeper.sock", 0))
      expect.refusal(world:run({ "true" }, { on = "box" }), "cannot reach machine")
      assert.equal(keeper, world:machine("box").pid)
    end)

    for _, on in ipairs(World.TARGETS) do
      it("serve twenty loops of runs in one project, " .. on.label, function()
        local loop = { "sh", "-ec", 'for round in 1 2 3 4 5; do "$@"; done', "sh" }
        local argv = World.join(loop, world:run_argv({ "printf", "x" }, { on = on }))
        for _, result in ipairs(side_by_side(20, argv)) do
          expect.output("xxxxx", result)
        end
        assert.same({}, files.list(world.project))
      end)
    end
  end)

  describe("after pcsh is killed", function()
    -- Kills it after 1 to 12 ms, which spans the whole of its work.
    local function at_each_moment(args, check)
      for milliseconds = 1, 12 do
        local limit = ("0.%03d"):format(milliseconds)
        world:pcsh(args, { via = { "timeout", "--foreground", "--signal=KILL", limit } })
        check()
      end
    end

    it("during create are either whole or absent", function()
      at_each_moment({ "create", "host", "box" }, function()
        if not world:machine("box") then
          world:create("box")
        end
        expect.success(world:run({ "true" }, { on = "box" }))
        expect.success(world:pcsh({ "remove", "box", "--force" }))
      end)
    end)

    it("during remove can be removed, and made again", function()
      world:create("box")
      at_each_moment({ "remove", "box", "--force" }, function()
        if world:machine("box") then
          expect.success(world:pcsh({ "remove", "box", "--force" }))
        end
        world:create("box")
      end)
    end)

    it("during the run that started them keep running", function()
      local sleeper = world:sleeper()
      local run = world:spawn(world:run_argv(sleeper.argv, { on = "dev" }))
      sleeper:await(1)
      local keeper = world:machine("dev").pid
      run:kill("sigkill")
      sleeper:await(0)
      expect.success(world:run({ "true" }, { on = "dev" }))
      assert.equal(keeper, world:machine("dev").pid)
    end)
  end)

  -- A reboot leaves the same: state on disk, and no keeper.
  describe("after their keeper is killed", function()
    it("are stopped, lose their processes, and start again with their files #root", function()
      local sleeper = world:sleeper()
      local script = 'echo kept >~/mark; sleep "$1" >/dev/null 2>&1 &'
      expect.success(world:sh(script, { on = "dev", args = { sleeper.duration } }))
      sleeper:await(1)
      kill_keeper("dev")
      sleeper:await(0)
      assert.equal("stopped", world:machine("dev").status)
      expect.output("kept\n", world:sh("cat ~/mark", { on = "dev" }))
    end)

    it("can be stopped and removed", function()
      world:create("box")
      kill_keeper("box")
      expect.success(world:pcsh({ "stop", "box" }))
      expect.success(world:pcsh({ "remove", "box", "--force" }))
      assert.same({}, world:machines())
    end)
  end)

  describe("whose state can't be read", function()
    local STATES = { damaged = '{"version": 1, "na', ["from a later pcsh"] = '{"version": 999}' }
    STATES["edited wrongly"] =
      '{"version": 1, "name": "box", "image": "host", "backend": "native", "memory": "4G"}'

    it("are not replaced by `dev` as the default", function()
      world:create("box", "--set-default")
      local file = files.write(world.state .. "/default.json", '{"version": 999}')
      for _, words in ipairs({ { "run", "--", "true" }, { "stop" }, { "policy" } }) do
        expect.refusal(world:pcsh(words), file, "name the machine")
      end
      expect.success(world:run({ "true" }, { on = "box" }))
    end)

    for kind, text in pairs(STATES) do
      it(
        "because it is " .. kind .. " refuse to run, spare the rest, and can be removed",
        function()
          world:create("good")
          world:create("box")
          expect.success(world:pcsh({ "stop", "box" }))
          files.write(world.state .. "/machines/box/machine.json", text)
          expect.refusal(world:run({ "true" }, { on = "box" }), "box")
          assert.equal("running", world:machine("good").status)
          expect.success(world:pcsh({ "remove", "box", "--force" }))
          assert.is_false(files.exists(world.state .. "/machines/box"))
        end
      )
    end
  end)
end)
