local conform = require("pcsh.config.conform")
local files = require("support.files")
local shapes = require("pcsh.config.shapes")
local sorted_keys = require("pcsh.lists").sorted_keys

describe("the annotations that users get", function()
  local text = assert(files.read("docs/luals/pcsh.lua"))

  -- stylua: ignore
  for class, shape in pairs({
    Sandbox = shapes.sandbox, Policy = shapes.policy, Filesystem = shapes.filesystem,
    Network = shapes.network, Tier = shapes.tier, Command = shapes.command,
    Backend = shapes.backend,
    Flag = shapes.command.fields.flags.items, Argument = shapes.command.fields.arguments.items,
  }) do
    it("give pcsh." .. class .. " just the keys that are accepted", function()
      local fields = {}
      for name in text:match("@class pcsh%." .. class .. "\n(.-)\n\n"):gmatch("@field ([%w_]+)") do
        fields[name] = true
      end
      assert.same(sorted_keys(shape.fields), sorted_keys(fields))
    end)
  end
end)

describe("a value that is checked against a shape", function()
  it("comes back as an equal copy", function()
    local given = { env = { A = true }, setup = { { "a", "" }, replace = true }, cpus = 2 }
    local copy = conform(shapes.sandbox, given)
    assert.same(given, copy)
    assert.not_equal(given.setup[1], copy.setup[1])
  end)

  it("is refused, and never crashes the check, whatever stands at any key", function()
    local circle = {}
    circle[1] = circle
    for _, odd in ipairs({ circle, 0 / 0, -1, "\0", io.stdout, { [true] = 1 }, { [0] = "a" } }) do
      for _, shape in ipairs({ shapes.sandbox, shapes.policy, shapes.network }) do
        for key in pairs(shape.fields) do
          local copy, misfit = conform(shape, { [key] = odd })
          assert.is_nil(copy, key)
          assert.equal(key, misfit.keys[1])
        end
      end
    end
  end)
end)
