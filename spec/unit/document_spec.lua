local World = require("support.world")
local disk = require("support.files")
local document = require("pcsh.document")

describe("a stored document", function()
  local world, path = World.per_spec(), nil

  before_each(function()
    path = world.project .. "/state.json"
  end)

  local function refusal_of(version)
    local read, refusal = document.read(path, version)
    assert.is_nil(read)
    assert.matches(path, refusal.message, 1, true)
    return refusal
  end

  it("comes back with its fields and the writer's version", function()
    assert.is_true(document.write(path, 2, { version = 9, memory = 1 << 40, on = false }))
    assert.same({ version = 2, memory = 1 << 40, on = false }, document.read(path, 2))
  end)

  it("is nothing, and no failure, when it is missing", function()
    assert.same({}, { document.read(path, 1) })
  end)

  it("is read by a newer pcsh, and refused by an older one", function()
    document.write(path, 2, {})
    assert.equal(2, document.read(path, 3).version)
    assert.equal("newer_state", refusal_of(1).code)
  end)

  it("is damaged when it is cut short anywhere", function()
    document.write(path, 1, { name = "box", list = { 1, 2 } })
    local whole = disk.read(path)
    for size = 0, #whole - 2 do
      disk.write(path, whole:sub(1, size))
      assert.equal("bad_state", refusal_of(1).code)
    end
  end)

  it("is damaged without a whole number for its version", function()
    for _, text in ipairs({ "{}", "[1]", "1", "null", '{"version":"1"}', '{"version":0.5}' }) do
      disk.write(path, text)
      assert.equal("bad_state", refusal_of(1).code, text)
    end
  end)

  it("is not taken for missing when it can't be read", function()
    disk.write(path, '{"version":1}', "000")
    assert.equal("bad_state", refusal_of(1).code)
  end)

  it("names its path when it can't be written", function()
    local _, refusal = document.write(path .. "/inner", 1, {})
    assert.equal("host_error", refusal.code)
    assert.matches(path, refusal.message, 1, true)
  end)
end)
