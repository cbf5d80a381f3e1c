local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

describe("pcsh image", function()
  local world = World.per_spec()

  local function image(...)
    return world:pcsh({ "image", ... })
  end

  local function pulled(text, tag)
    local built = images.busybox(world.root .. "/image", { { { "motd", text } } }, { tag = tag })
    expect.mentions(expect.success(image("pull", built.reference)), built.digest)
    return built
  end

  local function listed()
    return expect.tool_ok(expect.json(image("list", "--json"))).images
  end

  local function motd(on)
    return world:run({ "cat", "/motd" }, { on = on })
  end

  it("neither overwrites nor collects what a newer pcsh has stored", function()
    local built, tags = pulled("one"), world.state .. "/images/tags/"
    local tag = tags .. files.list(tags)[1]
    local readable = files.read(tag)
    files.write(tag, '{"version": 999}')
    expect.refusal(motd(built.target), "upgrade")
    expect.refusal(image("prune"), "upgrade")
    expect.refusal(image("remove", built.digest), "upgrade")
    assert.equal('{"version": 999}', files.read(tag))
    files.write(tag, readable)
    assert(os.rename(built.folder, built.folder .. ".gone"))
    expect.output("one", motd(built.target))
  end)

  it("lists each image with its digest, size and machines", function()
    assert.matches('"images":%[%]', expect.success(image("list", "--json")))
    local app = pulled("hello")
    expect.success(world:pcsh({ "create", app.reference, "box" }))
    local entry = listed()[1]
    assert.same(
      { app.reference, app.digest, { "box" } },
      { entry.reference, entry.digest, entry.machines }
    )
    assert.equal(#files.read("/bin/busybox") + #"hello", entry.size)
    expect.mentions(expect.success(image("ls")), app.reference, app.digest:sub(8, 19), "box")
  end)

  it("removes an image by its name or the start of its digest", function()
    local one, two = pulled("one", "one"), pulled("two", "two")
    expect.mentions(expect.success(image("remove", one.reference)), "Removed", "Freed")
    expect.refusal(image("remove", one.reference), "no image", "pcsh image list")
    for _, too_short in ipairs({ two.digest:sub(1, 14), two.digest:sub(8, 14) }) do
      expect.refusal(image("remove", too_short), "no image")
    end
    expect.success(image("remove", two.digest:sub(8, 15)))
    assert.same({ {}, {} }, { listed(), files.list(world.state .. "/images/layers") })
  end)

  it("removes only the name of an image that has another", function()
    local one, two = pulled("same", "one"), pulled("same", "two")
    expect.success(image("remove", one.reference))
    assert.equal(1, #listed())
    assert.equal(two.reference, listed()[1].reference)
  end)

  it("never removes what a machine uses, running or stopped", function()
    local used, spare = pulled("used", "used"), pulled("spare", "spare")
    expect.success(world:pcsh({ "create", used.reference, "box" }))
    expect.refusal(image("remove", used.reference), "pcsh remove box")
    expect.success(world:pcsh({ "stop", "box" }))
    assert.same({ spare.reference }, expect.tool_ok(expect.json(image("prune", "--json"))).removed)
    expect.output("used", motd("box"))
    expect.success(world:pcsh({ "remove", "box", "--force" }))
    expect.success(image("prune"))
    assert.same({ {}, {} }, { listed(), files.list(world.state .. "/images/layers") })
    expect.output("Nothing to remove.\n", image("prune"))
  end)

  it("never removes what a running command uses", function()
    local app = pulled("hello")
    local argv = world:run_argv({ "sh", "-c", "echo up; read go; cat /motd" }, { on = app.target })
    local run = world:spawn(argv, { stdin = true })
    run:await_output("up")
    expect.refusal(image("remove", app.reference), "in use")
    expect.output("Nothing to remove.\n", image("prune"))
    run:finish_input("\n")
    expect.output("up\nhello", run:wait())
    expect.success(image("remove", app.reference))
  end)

  it("says that `prune` has removed what a killed command left", function()
    files.write(world.state .. "/scratch/left/blob", "half")
    assert.equal("Removed what earlier commands had left.\n", expect.success(image("prune")))
    assert.same({}, files.list(world.state .. "/scratch"))
    assert.equal("Nothing to remove.\n", expect.success(image("prune")))
  end)

  it("removes nothing while a machine can't be read", function()
    local app = pulled("hello")
    expect.success(world:pcsh({ "create", app.reference, "box" }))
    files.write(world.state .. "/machines/box/machine.json", "{")
    expect.refusal(image("prune"), "pcsh remove box")
    assert.equal(1, #listed())
  end)

  it("leaves a machine as it is when its tag moves on", function()
    local old = pulled("old")
    expect.success(world:pcsh({ "create", old.reference, "box" }))
    expect.success(world:pcsh({ "stop", "box" }))
    pulled("between")
    local new = pulled("new")
    expect.output("old", motd("box"))
    expect.output("new", motd(new.target))
    local entries = listed()
    assert.same({ 2, new.digest, old.digest }, { #entries, entries[1].digest, entries[2].digest })
    assert.is_nil(entries[2].reference)
  end)

  it("works in a project whose config isn't trusted", function()
    local app = pulled("hello")
    expect.success(world:pcsh({ "create", app.reference, "box" }))
    files.write(world.project .. "/pcsh.lua", 'error("never run")')
    expect.mentions(expect.success(image("list")), "box")
    expect.success(image("prune"))
  end)

  it("explains a mistaken command line", function()
    expect.refusal(image("pul", "app"), '"pull"')
    expect.refusal(image("pull"), "needs REF")
    expect.refusal(image("prune", "app"), "takes no REF")
    expect.refusal(image("pull", "oci:app", "--timeout=soon"), "duration")
    expect.refusal(image("list", "--backend=other"), "unknown back end")
    expect.tool_error("unknown_image", expect.json(image("remove", "app", "--json")))
  end)
end)
