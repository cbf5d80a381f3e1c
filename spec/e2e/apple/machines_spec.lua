local backends = require("support.backends")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

describe("a machine of Apple's", function()
  local world = backends.apple_world()

  local function create(...)
    return world:pcsh({ "create", ... })
  end

  it("is said to mirror the home, unless a home mount was chosen", function()
    local result = expect.exit(0, create("alpine", "box"))
    expect.mentions(result.stderr, "mirrors your home", "--home-mount")
    expect.mentions(result.stdout .. result.stderr, "deny_read", "deny_write", "allowed_domains")
    assert.equal("rw", world:machine("box").homeMount)
    expect.omits(expect.exit(0, create("alpine", "shut", "--home-mount", "none")).stderr, "mirrors")
    expect.mentions(world:tool({ action = "create", image = "alpine" }).text, "mirrors your home")
  end)

  it("gets flags for a size, and none without one", function()
    expect.success(create("alpine", "plain"))
    assert.not_matches("cpus", world.apple:options("machine", "create"))
    assert.not_matches("memory", world.apple:options("machine", "create"))
    local row = world:machine("plain")
    assert.same({ 5, 8 << 30, "192.168.64.7" }, { row.cpus, row.memory, row.ipAddress })

    expect.success(create("alpine", "sized", "--size", "medium", "--memory", "1.5G"))
    expect.mentions(world.apple:options("machine", "create"), " --cpus=4 ", " --memory=1536M ")
  end)

  it("needs a name that Apple takes, and gets one from any image", function()
    local advice = { my_box = "my-box", ["v1.2"] = "v1-2", x = "x-1", ["box-"] = "box" }
    for name, better in pairs(advice) do
      expect.refusal(create("alpine", name), ('"%s"'):format(better))
    end
    expect.refusal(create("alpine", ("n"):rep(58)), "57")
    assert.same({ {}, {} }, { world:machines(), world.apple:calls("machine") })
    expect.success(create("alpine:3.22"))
    assert.equal("alpine-3-22", world.apple:machines()[1].id)
  end)

  it("takes the user's text for no flag", function()
    expect.refusal(world:pcsh({ "run", "--image=--rm", "--", "true" }), "image")
    expect.success(create("debian", "box"))
    expect.refusal(world:run({ "-a", "name", "true" }, { on = "box" }), "looks like a flag")
    local folder = files.mkdir(world.project .. "/--root")
    local flags = { "--workdir=--root", "--env=A=--tty" }
    local result = world:sh('printf "[%s]" "$PWD" "$A" "$@"', {
      on = "box",
      flags = flags,
      args = { "a b", "", "x'y", "a!b", "$HOME" },
    })
    expect.output(("[%s][--tty][a b][][x'y][a!b][$HOME]"):format(folder), result)
  end)

  it("refuses a command that the CLI would mangle or could not pass", function()
    expect.success(create("alpine", "box"))
    expect.refusal(world:run({ "echo", "\255" }, { on = "box" }), "UTF-8")
    local long = ("x"):rep(70000)
    expect.success(world:run({ "true", long }, { on = "box" }))
    expect.refusal(world:run({ "true", long, long }, { on = "box" }), "128K")
  end)

  it("leaves alone a machine that pcsh did not make", function()
    expect.success(world.apple:cli({ "machine", "create", "--name", "theirs", "alpine" }))
    expect.refusal(create("alpine", "theirs"), "did not make")
    assert.same({}, world:machines())
    assert.equal("running", world.apple:machines()[1].status)
  end)

  it("is deleted from Apple's service too, or forgotten if it has gone there", function()
    expect.success(create("alpine", "box"))
    expect.success(create("alpine", "lost"))
    expect.success(world.apple:cli({ "machine", "delete", "lost" }))
    assert.equal("missing", world:machine("lost").status)
    expect.refusal(world:run({ "true" }, { on = "lost" }), "pcsh remove")
    expect.success(world:pcsh({ "remove", "lost", "--force" }))
    expect.success(world:pcsh({ "remove", "box", "--force" }))
    assert.same({ {}, {} }, { world:machines(), world.apple:machines() })
  end)

  for kind, claim in pairs({ damaged = "{", newer = '{"version": 99}' }) do
    it(("whose claim is %s can't be stopped, and is removed with a note"):format(kind), function()
      expect.success(create("alpine", "box"))
      files.write(world.state .. "/machines/box/apple.json", claim)
      expect.refusal(world:pcsh({ "stop", "box" }), "apple.json", kind)
      assert.equal("unknown", world:machine("box").status)
      local removed = expect.exit(0, world:pcsh({ "remove", "box", "--force" }))
      expect.mentions(removed.stderr, "apple.json", "container machine delete box")
      assert.same({ {}, "box" }, { world:machines(), world.apple:machines()[1].id })
    end)
  end

  it("is not left half made by an image that can't boot or be pulled", function()
    expect.refusal(create("ubuntu", "box"), "/sbin/init")
    expect.refusal(create("unheard-of", "box"), "404")
    expect.refusal(create("host", "box"), "alpine:latest")
    assert.same({ {}, {} }, { world:machines(), world.apple:machines() })
  end)

  local function end_creation(signal)
    world.apple:set({ boot_ms = 60000 })
    local creating = world:spawn({ world.binary, "create", "alpine", "box" })
    poll.until_true("the machine", function()
      return world.apple:machines()[1]
    end)
    world.apple:set({})
    creating:kill(signal)
    return creating:wait()
  end

  it("is taken back if pcsh is interrupted while making it", function()
    expect.exit(130, end_creation("sigint"))
    assert.same({ {}, {} }, { world:machines(), world.apple:machines() })
  end)

  it("is made anew if pcsh was killed while making it", function()
    end_creation("sigkill")
    expect.output("Linux\n", world:run({ "uname" }, { on = "box" }))
  end)

  it("is made once by first runs side by side", function()
    local runs = {}
    for index = 1, 3 do
      runs[index] = world:spawn(world:run_argv({ "uname" }, { on = "dev" }))
    end
    for _, run in ipairs(runs) do
      expect.output("Linux\n", run:wait(30))
    end
    assert.equal(1, #world.apple:calls("machine", "create"))
  end)

  it("starts a command in its own home, with a note, when it can't see the project", function()
    expect.success(create("alpine", "box", "--home-mount", "none"))
    local result = world:run({ "pwd" }, { on = "box" })
    expect.output("/root\n", result)
    expect.mentions(result.stderr, "cannot see the project", "--image")
  end)

  it("is set up in its own home too", function()
    local setup = 'setup = { { "sh", "-c", "pwd >log" } }'
    config.user(
      world,
      ('pcsh.sandbox("box", { image = "alpine", home_mount = "none", %s })'):format(setup)
    )
    expect.output("/root\n", world:run({ "cat", "log" }, { on = "box" }))
  end)

  it("doesn't count its boot against the timeout of a setup's step", function()
    world.apple:set({ reboot_ms = 1500 })
    config.user(world, 'pcsh.sandbox("box", { image = "alpine", setup = { { "true" } } })')
    expect.success(world:run({ "true" }, { on = "box", flags = { "--timeout", "1s" } }))
  end)
end)
