local property = require("support.property")
local tiers = require("pcsh.tiers")

local MIB, GIB = 1 << 20, 1 << 30
local TIERS = {
  micro = { cpus = 1, memory = 256 * MIB },
  tiny = { cpus = 2, memory = 512 * MIB },
  small = { cpus = 2, memory = GIB },
  medium = { cpus = 4, memory = 2 * GIB },
  large = { cpus = 8, memory = 4 * GIB },
}

local function limits(action, size)
  size.action, size.image = action, "host"
  return tiers.limits(size)
end

describe("limits", function()
  setup(function()
    require("pcsh.builtins")()
  end)

  it("are none without a size, and else the tier's", function()
    assert.same({}, limits("run", {}))
    for name, expected in pairs(TIERS) do
      assert.same(expected, limits("run", { tier = name }))
    end
  end)

  it("take each explicit value in place of the tier's", function()
    assert.same({ cpus = 3, memory = GIB }, limits("create", { tier = "small", cpus = 3 }))
    assert.same({ cpus = 8, memory = GIB }, limits("create", { tier = "large", memory = "1G" }))
  end)

  it("are refused for an unknown tier, with the nearest one", function()
    local _, refusal = limits("run", { tier = "smal" })
    assert.equal("unknown_tier", refusal.code)
    assert.matches('did you mean "small"', refusal.message)
  end)

  it("are refused for a machine from an ephemeral tier, with the least that fits", function()
    local _, refusal = limits("create", { tier = "tiny", memory = "2G" })
    local message =
      'tier "tiny" (512M) is too small for a machine, which needs 1G; use --size small'
    assert.same({ code = "too_small", message = message }, refusal)
  end)

  it("are given exactly from the floor up", function()
    for action, floor in pairs({ create = GIB, run = 200 * MIB }) do
      property.holds(function()
        local memory = floor + math.random(-2, 2) * property.pick({ 1, MIB })
        local given, refusal = limits(action, { memory = memory })
        assert.equal(
          memory >= floor and memory or "too_small",
          given and given.memory or refusal.code
        )
      end, 50)
    end
  end)
end)
