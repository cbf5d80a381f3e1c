local Fake = require("support.fake_apple")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

-- The portable build as build/pcsh, with the stand-in for Apple's CLI.
local function as_on_a_mac(world)
  files.link(world.project .. "/build/pcsh", uv.cwd() .. "/build/portable/pcsh")
  return Fake.new(world)
end

return {
  ["build/pcsh run"] = function(reader, block)
    as_on_a_mac(reader.world)
    reader:follow(block, { ["uname -a"] = "Linux" })
  end,

  ["are offline"] = function(reader, block)
    local apple = as_on_a_mac(reader.world)
    reader:configure(block)
    expect.success(reader:type("build/pcsh run --image alpine:latest -- true"))
    expect.mentions(apple:options("run"), " --network=none ")
  end,
}
