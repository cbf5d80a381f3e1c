-- The other specs prove something only while the fake is as awkward as the real CLI.
local backends = require("support.backends")
local expect = require("support.expect")
local files = require("support.files")
local heartbeat = require("support.heartbeat")
local poll = require("support.poll")

describe("the fake of Apple's CLI", function()
  local world = backends.apple_world()

  local function cli(line, ...)
    local words = {}
    for word in line:gmatch("%S+") do
      words[#words + 1] = word
    end
    return world.apple:cli(table.move({ ... }, 1, select("#", ...), #words + 1, words))
  end

  local function make_machine()
    expect.success(cli("machine create -n box alpine"))
    expect.success(cli("machine stop box"))
  end

  it("passes a machine's command through a shell, and a container's intact", function()
    make_machine()
    expect.output("a,b,/home/guest,", cli("machine run -n box -- printf %s,", "a b", "", "$HOME"))
    expect.output("a b,,$HOME,", cli("run --rm alpine printf %s,", "a b", "", "$HOME"))
    expect.output("entrypoint -- x\n", cli("run --rm app -- x"))
  end)

  it("leaves the guest running when the CLI is signalled or killed", function()
    local mount = ("--volume=%s:/project"):format(world.project)
    local words =
      { "run", "--name=job", mount, "alpine", "sh", "-c", heartbeat.LOOP, "/project/beat" }
    local run = world:spawn(world.apple:argv(words))
    heartbeat.await_beating(world, "beat")
    run:kill("sigterm")
    poll.until_true("the complaint", function()
      return run:stderr():find("failed to send signal")
    end)
    run:kill("sigkill")
    run:wait()
    heartbeat.await_beating(world, "beat")
    expect.mentions(expect.exit(1, cli("delete job")).stderr, "is running")
    expect.success(cli("delete --force job"))
    heartbeat.await_silence(world, "beat")
  end)

  it("stops a machine whose first boot gets a run without a terminal", function()
    expect.success(cli("machine create -n box alpine"))
    expect.exit(1, cli("machine run -n box -- true"))
    assert.equal("stopped", world.apple:machines()[1].status)
    expect.success(cli("machine run -n box -- true"))
  end)

  it("gives a machine the home and the SSH agent unasked", function()
    world.env.SSH_AUTH_SOCK = files.write(world.root .. "/agent", "agent")
    make_machine()
    expect.output("agent", cli("machine run -n box -- cat $SSH_AUTH_SOCK; touch file"))
    assert.is_true(files.exists(world.project .. "/file"))
  end)

  it("exits with 1 for its own failures, and 64 for bad usage", function()
    for line, wanted in pairs({
      ["run alpine no-such-tool"] = { 1, "failed to find target executable" },
      ["run --memory 100M alpine true"] = { 1, "minimum memory" },
      ["run --name a alpine true"] = { 1, "not a valid container ID" },
      ["machine run -n nowhere -- true"] = { 1, "not found" },
      ["machine create -n box --memory 512M alpine"] = { 1, "invalid memory" },
      ["machine create alpine:3.22"] = { 1, "must start and end" },
      ["machine create -n box ubuntu"] = { 1, "not running" },
      ["run --cpus 1.5 alpine"] = { 64, "invalid" },
      ["run --workdir -x alpine"] = { 64, "Missing value" },
      ["run alpine echo ---"] = { 64, "---" },
      ["machine run --progress none"] = { 64, "Unknown option" },
      ["machine delete --force box"] = { 64, "Unknown option" },
    }) do
      expect.mentions(expect.exit(wanted[1], cli(line)).stderr, "Error: ", wanted[2])
    end
  end)
end)
