local World = require("support.world")
local expect = require("support.expect")

for _, on in ipairs(World.TARGETS) do
  describe("when pcsh is signalled during a run, " .. on.label, function()
    local world = World.per_spec()

    for signal, number in pairs({ sighup = 1, sigint = 2, sigkill = 9, sigterm = 15 }) do
      it("the command is gone within a second of " .. signal .. " #root", function()
        local sleeper = world:sleeper()
        local run = world:spawn(world:run_argv(sleeper.argv, { on = on }))
        sleeper:await(1)
        run:kill(signal)
        sleeper:await(0, 1)
        expect.exit(128 + number, run:wait())
      end)
    end

    it("KILL ends the whole tree, with children that left the session", function()
      local sleeper = world:sleeper()
      local script = 'sleep "$0" & setsid sleep "$0" & wait'
      local run = world:spawn(world:run_argv({ "sh", "-c", script, sleeper.duration }, { on = on }))
      sleeper:await(2)
      run:kill("sigkill")
      sleeper:await(0, 1)
      expect.exit(137, run:wait())
    end)

    it("TERM reaches the command, which may clean up", function()
      local script = 'trap "echo cleaned; exit 0" TERM; echo ready; sleep "$0" & wait'
      local command = { "sh", "-c", script, world:sleeper().duration }
      local run = world:spawn(world:run_argv(command, { on = on }))
      run:await_output("ready\n")
      run:kill("sigterm")
      assert.equal("ready\ncleaned\n", run:wait().stdout)
    end)
  end)

  describe("a command, " .. on.label, function()
    local world = World.per_spec()

    it("starts with no signal ignored or blocked, whatever pcsh inherited", function()
      local via = { "env", "--ignore-signal=PIPE,QUIT,USR1", "--block-signal=USR2" }
      -- glibc keeps signals 32 and 33 for itself, and leaves them ignored in what make starts.
      local probe = { "grep", "-cE", "^Sig(Blk|Ign):\\s0{7}[01][08]0{7}$", "/proc/self/status" }
      assert.equal("0\n", world:host(probe, { via = via }).stdout)
      expect.output("2\n", world:run(probe, { on = on, via = via }))
    end)
  end)
end

describe("when pcsh is signalled while it starts a machine", function()
  local world = World.per_spec()

  it("the command does not go on, whatever the moment", function()
    local script = [[
import subprocess, sys, time
pcsh = sys.argv[1]
for step in range(60):
    subprocess.run([pcsh, "stop", "dev"], capture_output=True)
    run = subprocess.Popen([pcsh, "run", "dev", "--timeout=5", "--", "sleep", "9"])
    time.sleep(step / 4000)
    run.terminate()
    sent = time.monotonic()
    assert run.wait() == -15 and time.monotonic() - sent < 5, step]]
    expect.success(world:run({ "true" }, { on = "dev" }))
    expect.success(world:host({ "python3", "-ISc", script, World.PCSH }, { deadline = 60 }))
  end)
end)
