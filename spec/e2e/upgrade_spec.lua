local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local host = require("pcsh.host")
local images = require("support.images")
local poll = require("support.poll")
local uv = require("luv")

local IN_DEV = { on = "dev" }

describe("a machine that another version of pcsh started", function()
  local world = World.per_spec()

  -- The same program, but for the name of a step that every run has.
  local function run_with_other_version(script, ...)
    local program, renamed = files.read(World.PCSH):gsub("keep_capabilities", "keep_other_things")
    assert.is_true(renamed > 1)
    local other = files.write(world.root .. "/pcsh", program, "755")
    expect.success(world:host({ other, "run", "dev", "--", "sh", "-c", script, "sh", ... }))
  end

  it("is restarted if it is idle, with its files, and the command runs once #root", function()
    run_with_other_version("echo kept >~/note")
    local options = World.merge(IN_DEV, { stdin = "typed\n" })
    local result = world:sh("echo ran >>log; cat ~/note -", options)
    assert.equal("kept\ntyped\n", expect.success(result))
    expect.mentions(result.stderr, "restarting", "another version")
    assert.equal("ran\n", files.read(world.project .. "/log"))
    assert.equal("", world:run({ "true" }, IN_DEV).stderr)
  end)

  it("is restarted once, and cuts off no run that waits in its keeper's queue", function()
    run_with_other_version("true")
    local keeper, runs, said = world:machine("dev").pid, {}, ""
    local function start_runs(count)
      for _ = 1, count do
        runs[#runs + 1] = world:spawn(world:run_argv({ "sleep", "0.1" }, IN_DEV))
      end
      poll.pause(0.3)
    end
    -- The first run is refused, and gets the lock only once the others are queued.
    local lock = assert(host.try_lock(world.state .. "/machines/dev@builtin/machine.lock"))
    start_runs(1)
    uv.kill(keeper, "sigstop")
    start_runs(3)
    uv.fs_close(lock)
    poll.pause(0.3)
    uv.kill(keeper, "sigcont")
    for _, run in ipairs(runs) do
      local result = run:wait()
      expect.success(result)
      said = said .. result.stderr
    end
    assert.equal(1, select(2, said:gsub("restarting", "")))
  end)

  for _, label in ipairs({ "host", "an image" }) do
    it("keeps a ~/.local that it had while the host had none, on " .. label, function()
      local options = { on = "old", env = { XDG_DATA_HOME = world.root .. "/data" } }
      local image = label == "host" and label or images.busybox(world.root .. "/image").reference
      expect.success(world:pcsh({ "create", image, "old" }, options))
      finally(function()
        world:pcsh({ "remove", "old", "--force" }, options)
      end)
      expect.success(world:pcsh({ "stop", "old" }, options))
      local machine = world.root .. "/data/pcsh/machines/old"
      local home = machine .. (label == "host" and "/home" or "/upper" .. world.home)
      expect.success(world:host({ "rm", "-r", machine .. "/work.local", world.home .. "/.local" }))
      files.write(home .. "/.local/bin/tool", "kept\n")
      for _ = 1, 2 do
        expect.output("kept\n", world:sh("cat ~/.local/bin/tool && touch ~/.local/new", options))
        expect.success(world:pcsh({ "stop", "old" }, options))
      end
    end)
  end

  it("is left alone while something runs in it, and works after `stop`", function()
    local sleeper = world:sleeper()
    run_with_other_version('sleep "$1" >/dev/null 2>&1 &', sleeper.duration)
    sleeper:await(1)
    expect.refusal(world:run({ "true" }, IN_DEV), "another version", "pcsh stop")
    assert.equal(1, #sleeper:pids())
    expect.success(world:pcsh({ "stop" }))
    expect.success(world:run({ "true" }, IN_DEV))
  end)
end)
