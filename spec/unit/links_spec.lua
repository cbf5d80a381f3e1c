local World = require("support.world")
local disk = require("support.files")
local host = require("pcsh.host")
local links = require("pcsh.links")
local property = require("support.property")
local uv = require("luv")

describe("looking a path up", function()
  local world = World.per_spec()

  before_each(function()
    for _, folder in ipairs({ world.project, world.project .. "/a", world.project .. "/a/a" }) do
      disk.write(folder .. "/file", "")
      disk.link(folder .. "/down", "a")
      disk.link(folder .. "/up", "..")
      disk.link(folder .. "/far", world.project .. "/a/down")
      disk.link(folder .. "/dangling", "nowhere")
    end
  end)

  local function random_path(names)
    return table.concat({
      world.project,
      table.unpack(property.list(4, function()
        return property.pick(names)
      end)),
    }, "/")
  end

  it("doesn't go through a place that is shunned, also where a link leads there", function()
    local function walk(shunned)
      return links.walk(world.project .. "/far/file", {}, function(place)
        return place == world.project .. shunned
      end)
    end
    assert.is_nil((walk("/a/a")))
    assert.equal(world.project .. "/a/a/file", (walk("/b")))
  end)

  it("gives the system's real path, however it is spelt", function()
    property.holds(function()
      local named =
        random_path({ "a", "a", "file", "down", "up", "far", "dangling", ".", "..", "" })
      assert.equal(uv.fs_realpath(named), host.real_path(named), named)
    end)
  end)

  it("follows every link, but for those that a sandbox could have planted", function()
    property.holds(function()
      local named = random_path({ "a", "a", "file", "down", "up", "far", "dangling" })
      local real = uv.fs_realpath(named)
      assert.equal(real, (links.resolve(named, {})), named)
      assert.equal(real == named and real or nil, (links.resolve(named, { world.project })), named)
    end)
  end)

  it("leaves out the rules for missing paths, but not relative or spared ones", function()
    local file = world.project .. "/file"
    local kept = { "~", "~/file", file, "relative", "~/spared", "/spared" }
    local rules = World.join({ "~/missing", "~/dangling" }, kept, { "/missing" })
    local spared = { ["~/spared"] = true, ["/spared"] = true }
    assert.same(kept, host.without_missing(rules, world.project, spared))
  end)
end)
