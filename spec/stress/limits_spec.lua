local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

local GIB = 1 << 30
local SMALL_LIMIT = { PCSH_MAX_PROCESSES = "20" }

-- Each probe is bounded, so it is harmless where no limit holds.
local START_SLEEPS = 'for _ in $(seq "$1"); do sleep "$2" >/dev/null 2>&1 & done'
local IGNORE_FAILED_FORKS = [=[
import os, sys, time
for _ in range(40):
    try:
        os.spawnvp(os.P_NOWAIT, "sleep", ["sleep", sys.argv[1]])
    except OSError:
        pass
time.sleep(60)
]=]

describe("a run past a limit ends alone, with the reason:", function()
  local world = World.per_spec()

  -- Calls `body` while another run waits in the same place, and then has that one fork.
  local function beside_a_neighbour(options, body)
    local script = "echo ready; read -r _; /bin/echo unharmed"
    local argv = world:run_argv({ "sh", "-c", script }, options)
    local neighbour = world:spawn(argv, { stdin = true, env = options.env })
    neighbour:await_output("ready")
    body()
    neighbour:finish_input("\n")
    expect.output("ready\nunharmed\n", neighbour:wait())
  end

  local SIZED = {
    ephemeral = function()
      return { flags = { "--size", "small" }, env = SMALL_LIMIT }
    end,
    ["in a machine"] = function()
      world:create("box", "--size", "small")
      return { on = "box", env = SMALL_LIMIT }
    end,
  }

  for label, sized in pairs(SIZED) do
    it("processes, " .. label .. " #cgroup #root", function()
      local options, sleeper = sized(), world:sleeper()
      beside_a_neighbour(options, function()
        options.args = { "40", sleeper.duration }
        local result = expect.exit(137, world:sh(START_SLEEPS, options))
        expect.mentions(result.stderr, "too many processes", "is 20", "PCSH_MAX_PROCESSES")
        sleeper:await(0)
      end)
      options.args = { "10", sleeper.duration }
      assert.equal("", expect.exit(0, world:sh(START_SLEEPS, options)).stderr)
    end)

    it("processes, when the command would go on regardless, " .. label .. " #cgroup", function()
      local sleeper = world:sleeper()
      local result = world:run({ "python3", "-c", IGNORE_FAILED_FORKS, sleeper.duration }, sized())
      expect.mentions(expect.exit(137, result).stderr, "too many processes")
      sleeper:await(0)
    end)

    it("memory, " .. label .. " #cgroup", function()
      local options = sized()
      beside_a_neighbour(options, function()
        local allocate = { "dd", "if=/dev/zero", "of=/dev/null", "count=1", "bs=1100M" }
        local result = world:run(allocate, World.merge(options, { deadline = 60 }))
        expect.mentions(expect.exit(137, result).stderr, "out of memory", "1G")
      end)
    end)
  end

  it("processes, which each run of a machine counts for itself #cgroup", function()
    local options, sleeper = SIZED["in a machine"](), world:sleeper()
    options.args = { "12", sleeper.duration }
    for _ = 1, 3 do
      expect.success(world:sh(START_SLEEPS, options))
    end
    sleeper:await(36)
  end)

  it("processes, for which the tool has a code #cgroup", function()
    local command = { "sh", "-c", START_SLEEPS, "sh", "40", world:sleeper().duration }
    local request = { action = "run", image = "host", cpus = 1, command = command }
    expect.tool_error("too_many_processes", world:tool(request, { env = SMALL_LIMIT }))
    expect.tool_ok(world:tool(request, { env = { PCSH_MAX_PROCESSES = "0" } }))
  end)

  it("processes, of which a size allows 4096 unless a valid number is given #cgroup", function()
    local sleeper, flags = world:sleeper(), { "--size", "micro" }
    world:spawn(world:run_argv(sleeper.argv, { flags = flags }))
    local own = require("pcsh.backends.native.cgroup_hierarchy").find(sleeper:await(1)[1])
    assert.equal("4096\n", files.read((own.pids or own.unified) .. "/pids.max"))
    for _, bad in ipairs({ "many", "-1", "1", "2.5", "0x20", "99999999999999999999" }) do
      local result = world:run({ "true" }, { flags = flags, env = { PCSH_MAX_PROCESSES = bad } })
      expect.refusal(result, "PCSH_MAX_PROCESSES", bad)
    end
  end)

  describe("captured output", function()
    local function print_bytes(count)
      local command = { "head", "-c", tostring(count), "/dev/zero" }
      local request = { action = "run", machine = "dev", command = command }
      return (world:tool(request, { deadline = 60 }))
    end

    it("past 1G", function()
      beside_a_neighbour({ on = "dev" }, function()
        local answer = print_bytes(8 * GIB)
        local details = expect.tool_error("too_much_output", answer)
        expect.mentions(answer.text, "too much output", "1G", "file")
        assert.equal(137, details.exitCode)
        assert.is_true(details.stdoutBytes < 2 * GIB)
      end)
    end)

    it("but up to that it is only cut", function()
      local details = expect.tool_ok(print_bytes(GIB))
      assert.same({ true, GIB }, { details.truncated, details.stdoutBytes })
    end)

    it("but not output that goes to the caller's own pipe", function()
      local argv = world:run_argv({ "head", "-c", tostring(GIB + GIB // 8), "/dev/zero" })
      local count = World.join({ "sh", "-c", '"$@" | wc -c', "sh" }, argv)
      expect.output(GIB + GIB // 8 .. "\n", world:host(count, { deadline = 60 }))
    end)
  end)
end)
