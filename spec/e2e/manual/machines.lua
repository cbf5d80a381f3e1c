local World = require("support.world")
local assert = require("luassert")
local expect = require("support.expect")
local images = require("support.images")

return {
  ["pcsh create host box"] = function(reader, block)
    reader:follow(block, { ["cat /tmp/note"] = "kept\n" })
    assert.is_nil(reader.world:machine("box"))
  end,

  ["--numeric-owner"] = function(reader, block)
    -- Outside the reader's namespaces, which have only one id.
    local world = setmetatable({ spawn = World.spawn }, { __index = reader.world })
    reader = setmetatable({ world = world }, getmetatable(reader))
    local image = images.busybox(world.root .. "/image", { { { "conf/old", "" } } })
    local change = "rm -r /conf; mkdir -m 700 /conf; echo kept >/conf/new; chown -R 999 /conf"
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    expect.success(world:sh(change, { on = "box" }))
    expect.success(world:pcsh({ "stop", "box" }))
    reader:follow(block, {
      ["du -sh"] = "machines/box",
      ["-xpf"] = function(command)
        expect.success(world:host({ "unshare", "-r", "--map-auto", "rm", "-r", world.state }))
        expect.success(reader:type(command))
      end,
    })
    expect.output("kept\n999\n", world:sh("cat /conf/*; stat -c %u /conf/*", { on = "box" }))
  end,

  ["out of memory #cgroup"] = function(reader, block)
    local result = reader:type("pcsh run --image host --size micro -- python3 -c '\"x\" * 2**29'")
    assert.equal(block.text, expect.exit(137, result).stderr)
  end,
}
