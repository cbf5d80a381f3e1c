local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local cjson = require("cjson")
local procfs = require("support.procfs")

describe("a machine", function()
  local world = World.per_spec()

  local function mark(name, text)
    expect.success(world:sh('printf %s "$1" >~/mark', { on = name, args = { text } }))
  end

  local function read_mark(name)
    return world:sh("cat ~/mark", { on = name })
  end

  local function start_in_background(name)
    local sleeper = world:sleeper()
    local script = 'sleep "$1" >/dev/null 2>&1 &'
    expect.success(world:sh(script, { on = name, args = { sleeper.duration } }))
    sleeper:await(1)
    return sleeper
  end

  it("is running and listed once created #root", function()
    assert.same({}, world:machines())
    assert.is_true(world:create("box").streams_closed)
    local box = world:machine("box")
    assert.same({ "running", "host", "native" }, { box.status, box.image, box.backend })
    assert.is_true(procfs.is_alive(box.pid))
    expect.mentions(expect.success(world:pcsh({ "list" })), "box", "running", "host")
    expect.mentions(expect.success(world:pcsh({ "status" })), "box", "native")
  end)

  it("has its state in a versioned file", function()
    world:create("box")
    assert.equal(1, cjson.decode(files.read(world.state .. "/machines/box/machine.json")).version)
  end)

  it("gets a name when none is given", function()
    expect.success(world:pcsh({ "create", "host" }))
    expect.success(world:run({ "true" }, { on = world:machines()[1].id }))
  end)

  it("can't be created twice, and the first keeps its files", function()
    world:create("box")
    mark("box", "first")
    expect.refusal(world:pcsh({ "create", "host", "box" }), "box", "exists")
    expect.output("first", read_mark("box"))
  end)

  it("keeps its home and /tmp across stop, and a run starts it again #root", function()
    world:create("box")
    local write = "mkdir -p ~/.config && echo a >~/a && echo b >~/.config/b && echo c >/tmp/c"
    expect.success(world:sh(write, { on = "box" }))
    expect.success(world:pcsh({ "stop", "box" }))
    assert.equal("stopped", world:machine("box").status)
    expect.output("a\nb\nc\n", world:sh("cat ~/a ~/.config/b /tmp/c", { on = "box" }))
    assert.equal("running", world:machine("box").status)
  end)

  it("shares no files with another", function()
    world:create("one")
    world:create("two")
    mark("one", "one")
    expect.output("one", read_mark("one"))
    expect.failure(read_mark("two"))
  end)

  it("serves every project", function()
    world:create("box")
    mark("box", "kept;")
    local other = files.mkdir(world.home .. "/other")
    expect.output(
      "kept;" .. other .. "\n",
      world:sh("cat ~/mark; pwd", { on = "box", cwd = other })
    )
  end)

  it("keeps background processes until stop #root", function()
    world:create("box")
    local sleeper, keeper = start_in_background("box"), world:machine("box").pid
    expect.success(world:run({ "true" }, { on = "box" }))
    assert.equal(1, #sleeper:pids())
    expect.success(world:pcsh({ "stop", "box" }))
    assert.same({}, sleeper:pids())
    assert.is_false(procfs.is_alive(keeper))
  end)

  it("ends a run in progress when it stops, and that run does not succeed", function()
    local sleeper = world:sleeper()
    local run = world:spawn(world:run_argv(sleeper.argv, { on = "dev" }))
    sleeper:await(1)
    expect.success(world:pcsh({ "stop", "dev" }))
    assert.not_equal(0, run:wait().code)
  end)

  it("may be stopped twice", function()
    world:create("box")
    expect.success(world:pcsh({ "stop", "box" }))
    expect.success(world:pcsh({ "stop", "box" }))
  end)

  it("is removed with its processes and files, however they are protected #root", function()
    world:create("box")
    local sleeper = start_in_background("box")
    local kept = files.write(world.project .. "/kept", "kept")
    local script = 'ln -s "$PWD" ~/link; mkdir -p ~/a/b; touch ~/a/b/c; chmod 0 ~/a/b ~/a'
    expect.success(world:sh(script, { on = "box" }))
    expect.success(world:pcsh({ "remove", "box", "--force" }))
    assert.same({}, sleeper:pids())
    assert.same({}, world:machines())
    assert.is_false(files.exists(world.state .. "/machines/box"))
    assert.equal("kept", files.read(kept))
  end)

  it("is not removed without --force when there is nobody to ask", function()
    world:create("box")
    expect.refusal(world:pcsh({ "remove", "box" }, { stdin = "y\n" }), "--force")
    assert.equal("running", world:machine("box").status)
  end)

  it("is removed on a terminal only after a yes", function()
    world:create("box")
    for _, case in ipairs({ { "n\r", 1 }, { "\r", 1 }, { "y\r", 0 } }) do
      local terminal = world:terminal({ World.PCSH, "remove", "box" })
      terminal:expect("box.*%?")
      terminal:type(case[1])
      terminal:wait()
      assert.equal(case[2], #world:machines())
    end
  end)

  it("must exist to be used", function()
    expect.refusal(world:run({ "true" }, { on = "ghost" }), "ghost", "pcsh create")
    expect.refusal(world:pcsh({ "stop", "ghost" }), "ghost")
    expect.refusal(world:pcsh({ "remove", "ghost", "--force" }), "ghost")
    assert.same({}, world:machines())
  end)

  describe("that is the default", function()
    local NO_NAME = { args = {} }

    it("takes runs and stops that name no machine", function()
      world:create("plain")
      world:create("box", "--set-default")
      mark("box", "box")
      expect.output("box", read_mark(NO_NAME))
      expect.success(world:pcsh({ "stop" }))
      assert.equal("stopped", world:machine("box").status)
      assert.equal("running", world:machine("plain").status)
    end)

    it("is the only one", function()
      world:create("one", "--set-default")
      world:create("two", "--set-default")
      assert.is_false(world:machine("one").isDefault)
      assert.is_true(world:machine("two").isDefault)
    end)

    it("gives way to dev once removed", function()
      mark("dev", "dev")
      world:create("box", "--set-default")
      expect.success(world:pcsh({ "remove", "box", "--force" }))
      expect.output("dev", read_mark(NO_NAME))
    end)
  end)

  describe("called dev", function()
    it("is built in, and made silently on first use #root", function()
      local result = world:run({ "uname", "-s" }, { on = "dev" })
      expect.output("Linux\n", result)
      assert.equal("", result.stderr)
      assert.equal("host", world:machine("dev").image)
    end)

    it("gives its place to a created dev, and has its files when that is removed", function()
      mark("dev", "built in")
      world:create("dev")
      expect.failure(read_mark("dev"))
      expect.success(world:pcsh({ "remove", "dev", "--force" }))
      expect.output("built in", read_mark("dev"))
    end)

    it("starts afresh after it is removed", function()
      mark("dev", "old")
      expect.success(world:pcsh({ "remove", "dev", "--force" }))
      assert.same({}, world:machines())
      expect.failure(read_mark("dev"))
    end)
  end)
end)
