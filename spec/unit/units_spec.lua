local property = require("support.property")
local units = require("pcsh.units")

local MIB, GIB = 1 << 20, 1 << 30
local NEVER = { "", " ", "-1", "1e3", "0x10", "1.2.3", ".", "1,5", "inf", "1 2", -1, 0 / 0, 1 / 0 }

describe("a size", function()
  it("is read however people spell it", function()
    for _, typed in ipairs({ "512M", "512m", "512MB", "512Mi", "512MiB", " 512 mb\r\n", "0.5G" }) do
      assert.equal(512 * MIB, units.parse_size(typed), typed)
    end
    assert.equal(4096, units.parse_size("4096"))
    assert.equal("integer", math.type(units.parse_size(4096.0)))
  end)

  it("is refused when it is no size, or a huge one", function()
    for _, typed in ipairs({ "G", "1X", "1iB", "1MM", "9999T", table.unpack(NEVER) }) do
      assert.is_nil(units.parse_size(typed), typed)
    end
  end)

  it("is shown in its largest unit, and never as more than it is", function()
    assert.equal("1.5G", units.format_size(1536 * MIB))
    assert.equal("1.1G", units.format_size(units.parse_size("1.1G")))
    assert.equal("1023.9M", units.format_size(GIB - 1))
    assert.equal("12 bytes", units.format_size(12))
    property.holds(function()
      local bytes = math.random(1024, 1 << math.random(11, 50))
      local shown = units.parse_size(units.format_size(bytes))
      assert.is_true(shown <= bytes and shown > bytes * 0.9)
    end)
  end)
end)

describe("a duration", function()
  it("is read in milliseconds, and means seconds with no unit", function()
    local cases =
      { ["500ms"] = 500, ["90S"] = 90000, ["5 m"] = 300000, ["1h"] = 3600000, ["2"] = 2000 }
    for typed, milliseconds in pairs(cases) do
      assert.equal(milliseconds, units.parse_duration(typed), typed)
    end
    assert.equal(1500, units.parse_duration(1.5))
  end)

  it("is exact for every decimal fraction of a second", function()
    for milliseconds = 0, 5000 do
      assert.equal(milliseconds, units.parse_duration(("%.3fs"):format(milliseconds / 1000)))
    end
  end)

  it("is never rounded down to 0, which turns a timeout off", function()
    assert.equal(1, units.parse_duration("0.00000001ms"))
  end)

  it("is refused when it is no duration", function()
    for _, typed in ipairs({ "s", "1d", "1m30s", table.unpack(NEVER) }) do
      assert.is_nil(units.parse_duration(typed), typed)
    end
  end)

  it("is shown as it can be typed", function()
    property.holds(function()
      local milliseconds = math.random(0, 9999) * property.pick({ 1, 1000 })
      assert.equal(milliseconds, units.parse_duration(units.format_duration(milliseconds)))
    end)
  end)
end)
