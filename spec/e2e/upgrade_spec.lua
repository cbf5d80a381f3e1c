local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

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

  it("is restarted once for many runs at a time", function()
    run_with_other_version("true")
    local runs, said = {}, ""
    for index = 1, 6 do
      runs[index] = world:spawn(world:run_argv({ "sleep", "0.1" }, IN_DEV))
    end
    for _, run in ipairs(runs) do
      local result = run:wait()
      expect.success(result)
      said = said .. result.stderr
    end
    assert.equal(1, select(2, said:gsub("restarting", "")))
  end)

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
