local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local images = require("support.images")
local uv = require("luv")

describe("the store", function()
  local world = World.per_spec()
  local BOX = { on = "box" }

  local function image(text)
    return images.busybox(world.root .. "/" .. text, { { { "motd", text } } }).reference
  end

  local function box()
    local reference = image("hello")
    expect.success(world:pcsh({ "create", reference, "box" }))
    expect.success(world:pcsh({ "stop", "box" }))
    return reference
  end

  local function while_closed(target, work)
    expect.success(world:host({ "chmod", "0", target }))
    local results = work()
    expect.success(world:host({ "chmod", "700", target }))
    return results
  end

  local function first_in(folder)
    return folder .. "/" .. files.list(world.state .. folder)[1]
  end

  it("takes nothing that is closed for absent", function()
    local reference = box()
    local names = { "", "/machines", "/machines/box", "/machines/box/machine.json" }
    for _, folder in ipairs({ "/images/tags", "/images/records" }) do
      table.move({ folder, first_in(folder) }, 1, 2, #names + 1, names)
    end
    for _, name in ipairs(names) do
      local results = while_closed(world.state .. name, function()
        return {
          world:pcsh({ "image", "prune" }),
          world:pcsh({ "image", "list" }),
          world:pcsh({ "image", "remove", reference }),
        }
      end)
      for _, result in ipairs(results) do
        expect.refusal(result, "Permission denied", "chmod u+r", world.state .. name .. "`")
      end
    end
    expect.output("hello", world:run({ "cat", "/motd" }, BOX))
  end)

  it("says of no machine that it exists, or doesn't, while their folder is closed", function()
    box()
    local results = while_closed(world.state .. "/machines", function()
      return {
        world:pcsh({ "list" }),
        world:pcsh({ "stop", "box" }),
        world:pcsh({ "remove", "box", "--force" }),
        world:pcsh({ "create", "host", "other" }),
        world:run({ "true" }, BOX),
      }
    end)
    for _, result in ipairs(results) do
      expect.refusal(result, "chmod u+rx " .. world.state .. "/machines`")
    end
    local status = while_closed(world.state .. "/machines", function()
      return world:pcsh({ "status" })
    end)
    expect.mentions(expect.success(status), "Back end native", "chmod u+rx")
    expect.omits(status.stdout, "No machines")
    expect.refusal(
      while_closed(world.state .. "/machines", function()
        return world:pcsh({ "create", "host" })
      end),
      "permission denied"
    )
  end)

  it("has no sound machine removed for what is closed", function()
    box()
    for _, name in ipairs({ "/images", "/images/layers", "/machines/box/machine.json" }) do
      local result = while_closed(world.state .. name, function()
        return world:run({ "true" }, BOX)
      end)
      expect.refusal(result, "chmod u+r", name .. "`")
      assert.is_nil(result.stderr:find("remove"))
    end
  end)

  it("keeps an image through a pull while its name can't be read", function()
    expect.success(world:pcsh({ "image", "pull", image("one") }))
    expect.success(while_closed(world.state .. first_in("/images/tags"), function()
      return world:pcsh({ "image", "pull", image("two") })
    end))
    assert.equal(2, #expect.tool_ok(expect.json(world:pcsh({ "image", "list", "--json" }))).images)
  end)

  it("takes no link to a disk that is away for an empty folder", function()
    box()
    for _, name in ipairs({
      "",
      "/machines",
      "/images",
      "/images/records",
      first_in("/images/records"),
      first_in("/images/tags"),
    }) do
      local folder = world.state .. name
      assert(uv.fs_rename(folder, world.root .. "/moved"))
      files.link(folder, world.root .. "/away")
      expect.refusal(world:pcsh({ "image", "prune" }), folder, "link to nothing")
      assert.is_nil(world:run({ "true" }, BOX).stderr:find("pcsh remove"))
      world:pcsh({ "stop", "box" })
      assert(os.remove(folder))
      assert(uv.fs_rename(world.root .. "/moved", folder))
    end
    expect.output("hello", world:run({ "cat", "/motd" }, BOX))
  end)

  it("names a link in it that keeps a machine from starting", function()
    box()
    for _, name in ipairs({ "/machines", "/images" }) do
      local folder = world.state .. name
      assert(uv.fs_rename(folder, world.root .. "/moved"))
      files.link(folder, world.root .. "/moved")
      expect.refusal(world:run({ "true" }, BOX), folder .. " is a link")
      assert(os.remove(folder))
      assert(uv.fs_rename(world.root .. "/moved", folder))
    end
    expect.success(world:run({ "true" }, BOX))
  end)

  it("keeps commands from the grants and the trust that have been linked out of it", function()
    expect.success(world:pcsh({ "allow", "net", "example.test" }))
    config.project(world, "")
    local kept = files.mkdir(world.project .. "/kept")
    local way = files.link(world.project .. "/way", "kept")
    files.mkdir(world.state .. "/machines")
    for _, name in ipairs({ "/grants.json", "/trust", "/machines" }) do
      assert(uv.fs_rename(world.state .. name, kept .. name))
      files.link(world.state .. name, way .. name)
    end
    files.link(world.state .. "/default.json", kept .. "/default.json")
    local before = files.tree(kept)
    for _, script in ipairs({
      "echo >kept/grants.json",
      "echo >kept/trust/new",
      "mkdir kept/machines/new",
      "echo >kept/default.json",
      "mv kept old",
      "rm way",
    }) do
      expect.failure(world:sh(script, { on = World.TARGETS[1] }))
    end
    assert.same(before, files.tree(kept))
    expect.success(world:sh("echo >kept/plain"))
  end)

  it("deletes nothing of what is mounted in a machine's folder", function()
    world:create("box")
    expect.success(world:pcsh({ "stop", "box" }))
    local kept = files.write(world.home .. "/precious/file", "mine")
    local point = files.mkdir(world.state .. "/machines/box/home/data")
    local via = hosts.after("mount --no-mtab --bind ~/precious " .. point)
    expect.refusal(world:pcsh({ "remove", "box", "--force" }, { via = via }), "busy")
    assert.equal("mine", files.read(kept))
  end)

  it("keeps a machine that was once ready, although the note of its setup is lost", function()
    config.user(world, 'pcsh.sandbox("box", { setup = { { "sh", "-c", "mkdir ~/tools" } } })')
    expect.success(world:sh("echo mine >~/work", BOX))
    assert(os.remove(world.state .. "/machines/box@user/setup.json"))
    expect.refusal(world:run({ "true" }, BOX), "its files are kept")
    config.user(world, 'pcsh.sandbox("box", {})')
    expect.output("mine\n", world:sh("cat ~/work", BOX))
  end)
end)
