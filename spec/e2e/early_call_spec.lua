local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

describe("a running machine that is called before the request is read", function()
  local world = World.per_spec()
  local keeper

  before_each(function()
    expect.success(world:run({ "true" }, { on = "dev" }))
    keeper = world:machine("dev").pid
  end)

  local function await_idle()
    poll.until_true("an idle machine", function()
      return files.read(("/proc/%d/task/%d/children"):format(keeper, keeper)) == ""
    end)
  end

  it("has a worker by the time the config runs", function()
    await_idle()
    local look = [[
      local giving_up, children = os.clock() + 1, ""
      while children == "" and os.clock() < giving_up do
        local file <close> = assert(io.open("/proc/%d/task/%d/children"))
        children = file:read("a")
      end
      io.stdout:write(children == "" and "idle\n" or "called\n"):flush()]]
    config.user(world, look:format(keeper, keeper))
    expect.output("called\n", world:run({ "true" }, { on = "dev" }))
  end)

  it("is left idle if the name turns out to mean another", function()
    config.user(world, 'pcsh.sandbox("dev", {})')
    local sleeper = world:sleeper()
    world:spawn(world:run_argv(sleeper.argv, { on = "dev" }))
    sleeper:await(1)
    await_idle()
  end)

  it("does not get the run that was meant for the default machine", function()
    world:create("other", "--set-default")
    expect.output("other\n", world:pcsh({ "run", "--", "hostname" }))
    expect.output("dev\n", world:pcsh({ "run", "dev", "--", "hostname" }))
  end)

  it("is idle while a question is open, and may be stopped meanwhile", function()
    config.untrusted(world, "")
    local terminal = world:terminal(world:run_argv({ "echo", "in" .. "side" }, { on = "dev" }))
    terminal:expect("%[y/N%]")
    await_idle()
    expect.success(world:pcsh({ "stop", "dev" }))
    terminal:type("y\n")
    expect.mentions(expect.success(terminal:wait()), "inside")
  end)

  it("serves a check's run first, with that run's own rules", function()
    local read = { "cat", files.write(world.home .. "/.config/app/settings", "mine") }
    local check = [[pcsh.check("first", function()
      local hidden = { deny_read = { "~/.config" } }
      local result = pcsh.run({ machine = "dev", command = { %q, %q }, filesystem = hidden })
      io.stdout:write(("[%%s]"):format(result.stdout)):flush()
    end)]]
    config.user(world, check:format(table.unpack(read)))
    expect.output("[]mine", world:run(read, { on = "dev" }))
  end)
end)
