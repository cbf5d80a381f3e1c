local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

return {
  ["World.per_spec()"] = function(reader, block)
    local world = reader.world
    local spec = files.write(world.root .. "/example_spec.lua", block.text)
    local env =
      { PCSH_TEST_SCRATCH = world.root, PCSH_TEST_SLOWNESS = os.getenv("PCSH_TEST_SLOWNESS") }
    local result = world:host(
      { "lua5.4", "/usr/bin/busted", "--ignore-lua", spec },
      { cwd = uv.cwd(), env = env }
    )
    expect.mentions(expect.success(result), "1 success")
  end,
}
