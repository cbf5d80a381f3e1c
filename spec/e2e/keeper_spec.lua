local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

local IN_DEV = { on = "dev" }

describe("a running machine", function()
  local world = World.per_spec()

  it("lets a background process clean up when it is stopped #root", function()
    local sleeper = world:sleeper()
    local script = '(trap "echo saved >note; exit" TERM; sleep "$1" & wait) &'
    expect.success(world:sh(script, { on = "dev", args = { sleeper.duration } }))
    sleeper:await(1)
    expect.success(world:pcsh({ "stop" }))
    assert.equal("saved\n", files.read(world.project .. "/note"))
  end)

  it("is not called stopped because its lock was deleted", function()
    world:create("box")
    local pid, lock = world:machine("box").pid, world.state .. "/machines/box/keeper.lock"
    assert(os.remove(lock))
    local result = world:pcsh({ "stop", "box" })
    assert(pid > 1 and require("luv").kill(math.tointeger(pid), "sigkill"))
    expect.refusal(result, lock .. " was deleted")
    poll.until_true("a stop", function()
      return world:pcsh({ "stop", "box" }).code == 0
    end)
  end)

  it("keeps its processes when a restart was interrupted with its socket set aside", function()
    local sleeper = world:sleeper()
    world:spawn(world:run_argv(sleeper.argv, IN_DEV))
    sleeper:await(1)
    local socket = world.state .. "/machines/dev@builtin/keeper.sock"
    assert(os.rename(socket, socket .. ".old"))
    expect.success(world:run({ "pgrep", "-x", "sleep" }, IN_DEV))
  end)

  it("ends a run with TERM when it is stopped, and with KILL one that ignores that", function()
    local sleeper = world:sleeper()
    local deaf = { "sh", "-c", 'trap "" TERM; exec sleep "$1"', "sh", sleeper.duration }
    local polite_run = world:spawn(world:run_argv(sleeper.argv, IN_DEV))
    local deaf_run = world:spawn(world:run_argv(deaf, IN_DEV))
    sleeper:await(2)
    expect.success(world:pcsh({ "stop" }))
    expect.mentions(expect.exit(143, polite_run:wait()).stderr, "the machine was stopped")
    expect.mentions(expect.exit(137, deaf_run:wait()).stderr, "killed along with its sandbox")
    assert.equal("", expect.exit(143, world:sh("kill $$", IN_DEV)).stderr)
  end)

  it("says that it was stopped to a run that then exits with 0", function()
    local script = 'trap "exit 0" TERM; echo ready; sleep 600 & wait'
    local run = world:spawn(world:run_argv({ "sh", "-c", script }, IN_DEV))
    run:await_output("ready")
    expect.success(world:pcsh({ "stop" }))
    expect.mentions(expect.exit(0, run:wait()).stderr, "the machine was stopped")
    assert.equal("", expect.exit(0, world:sh("kill $PPID; true", IN_DEV)).stderr)
  end)

  it("waits for a process that saves as it ends, but not for one that ignores TERM", function()
    local sleeper = world:sleeper()
    local save = 'save() { trap "" TERM; sleep 2.5; echo saved >note; exit; }; '
    local slow = save .. '(trap save TERM; sleep "$1" & wait) &'
    local deaf = '(trap "" TERM; exec sleep "$1") &'
    expect.success(world:sh(slow .. deaf, { on = "dev", args = { sleeper.duration } }))
    sleeper:await(2)
    local said = expect.exit(0, world:pcsh({ "stop" })).stderr
    assert.equal("saved\n", files.read(world.project .. "/note"))
    assert.equal('pcsh: killing "sleep", which ignores TERM\n', said)
  end)

  for second, action in pairs({ ["would end"] = "-", ["is ignored by"] = '""' }) do
    it("lets a save outlast an interrupted stop, if a new TERM " .. second .. " it", function()
      local sleeper = world:sleeper()
      local save = "trap %s TERM; >begun; until [ -e go ]; do sleep 0.02; done; >saved; exit"
      local script = ("(trap '%s' TERM; sleep $1 & wait) &"):format(save:format(action))
      expect.success(world:sh(script, { on = "dev", args = { sleeper.duration } }))
      sleeper:await(1)
      local stop = world:spawn({ World.PCSH, "stop" })
      poll.until_true("the save to begin", function()
        return files.read(world.project .. "/begun")
      end)
      stop:kill("sigkill")
      stop:wait()
      local run = world:spawn(world:run_argv({ "true" }, IN_DEV))
      poll.pause(2)
      files.write(world.project .. "/go", "")
      expect.success(run:wait())
      assert.equal("", files.read(world.project .. "/saved"))
    end)
  end

  it("kills after ten seconds a process that heeds TERM and doesn't end", function()
    local sleeper = world:sleeper()
    local script = '(trap "sleep 600" TERM; sleep "$1" & wait) &'
    expect.success(world:sh(script, { on = "dev", args = { sleeper.duration } }))
    sleeper:await(1)
    local stop = world:spawn({ World.PCSH, "stop" })
    expect.mentions(
      expect.exit(0, stop:wait(30)).stderr,
      'killing "sh", which still runs 10s after TERM'
    )
  end)

  it("gives a slow process the time that PCSH_GRACE_MS says, and tells of a KILL", function()
    local sleeper = world:sleeper()
    local slow = 'trap "sleep ${2-1.5}; echo saved >note; exit" TERM; sleep "$1" & wait'
    local patient = { env = { PCSH_GRACE_MS = "60000" } }
    local function stop(options, seconds)
      local args = { sleeper.duration, seconds }
      expect.success(world:sh("(" .. slow .. ") &", { on = "dev", args = args }))
      sleeper:await(1)
      return world:pcsh({ "stop" }, options).stderr, os.remove(world.project .. "/note")
    end
    local said, was_saved = stop({ env = { PCSH_GRACE_MS = "200" } }, "60")
    expect.mentions(said, "killing", "PCSH_GRACE_MS")
    assert.is_nil(was_saved)
    assert.same({ "", true }, { stop(patient) })
    local run = world:spawn(world:run_argv({ "sh", "-c", slow, "sh", sleeper.duration }), patient)
    sleeper:await(1)
    run:kill("sigterm")
    run:wait()
    assert.equal("saved\n", files.read(world.project .. "/note"))
  end)

  it("lets a second INT cut a long PCSH_GRACE_MS short, and refuses a run for a bad one", function()
    local script = 'trap "echo heard" INT; echo ready; while :; do sleep 0.01; done'
    local run =
      world:spawn(world:run_argv({ "sh", "-c", script }), { env = { PCSH_GRACE_MS = "600000" } })
    run:await_output("ready")
    run:kill("sigint")
    run:await_output("heard")
    run:kill("sigint")
    assert.equal("ready\nheard\n", run:wait().stdout)
    local mistyped = { on = "dev", env = { PCSH_GRACE_MS = "30s" } }
    expect.success(world:run({ "true" }, IN_DEV))
    expect.refusal(world:run({ "true" }, mistyped), "PCSH_GRACE_MS", "milliseconds")
    expect.success(world:pcsh({ "stop" }, mistyped))
  end)

  it("ends a run that has lost its supervisor, and no other", function()
    local orphan, bystander = world:sleeper(), world:sleeper()
    world:spawn(world:run_argv(bystander.argv, IN_DEV))
    bystander:await(1)
    local command =
      { "sh", "-c", 'sleep "$1" & read go; kill -9 $PPID; wait', "sh", orphan.duration }
    local run = world:spawn(world:run_argv(command, IN_DEV), { stdin = true })
    orphan:await(1)
    run:write("go\n")
    expect.exit(137, run:wait())
    orphan:await(0)
    assert.equal(1, #bystander:pids())
  end)

  it("gives each run its caller's CPUs, not those of the run that started it", function()
    local first_cpu = files.read("/proc/self/status"):match("Cpus_allowed_list:%s*(%d+)")
    local pinned = { on = "dev", via = { "taskset", "--cpu-list", first_cpu } }
    expect.output("1\n", world:run({ "nproc" }, pinned))
    expect.output(expect.success(world:host({ "nproc" })), world:run({ "nproc" }, IN_DEV))
    expect.output("1\n", world:run({ "nproc" }, pinned))
  end)

  it("shows a ~/.config that was made after it started", function()
    expect.success(world:run({ "true" }, IN_DEV))
    local path = files.write(world.home .. "/.config/app/settings", "new\n")
    expect.output("new\n", world:run({ "cat", path }, IN_DEV))
  end)

  it("shows a file in ~/.config or ~/.cache that an earlier run found missing", function()
    files.mkdir(world.home .. "/.cache")
    local options = { on = "dev", flags = { "--allow-read", world.home } }
    for _, folder in ipairs({ "/.config", "/.cache" }) do
      local path = world.home .. folder .. "/late"
      expect.failure(world:run({ "cat", path }, options))
      files.write(path, "new\n")
      expect.output("new\n", world:run({ "cat", path }, options))
    end
  end)

  it("has its name as its full host name", function()
    expect.output("dev\n", world:run({ "hostname", "--fqdn" }, IN_DEV))
  end)
end)
