local json = require("pcsh.json")
local property = require("support.property")

local function any_value(depth)
  local kind = math.random(depth > 0 and 6 or 4)
  if kind <= 4 then
    local whole, fraction = math.random(-(1 << 53), 1 << 53), math.random(1000) + 0.25
    return ({ property.text(), whole, fraction, math.random(2) == 1 })[kind]
  end
  local value = {}
  for index = 1, math.random(0, 4) do
    value[kind == 5 and index or property.text()] = any_value(depth - 1)
  end
  return value
end

describe("JSON", function()
  it("comes back as it was written", function()
    property.holds(function()
      local value = { any_value(3) }
      assert.same(value, json.decode(json.encode(value)))
    end)
  end)

  it("keeps whole numbers whole, with every digit", function()
    assert.equal("9007199254740992", json.encode(1 << 53))
    assert.equal("integer", math.type(json.decode('{"a":[2.0]}').a[1]))
  end)

  it("is written with its keys in order and its slashes bare", function()
    assert.equal([[{"a":"/x\\/","b":1,"c":true}]], json.encode({ c = true, b = 1, a = "/x\\/" }))
  end)

  it("writes an empty table as an array, unless it is marked", function()
    assert.equal("[[],{}]", json.encode({ {}, json.object({}) }))
  end)

  it("is one line of valid UTF-8, whatever bytes it is given", function()
    property.holds(function()
      local written = json.encode({ [property.bytes()] = property.bytes() .. "\0" })
      assert.is_truthy(utf8.len(written))
      assert.not_matches("%c", written)
      assert.is_table(json.decode(written))
    end)
  end)

  it("reads a null field as absent, and keeps the places in an array", function()
    assert.same({ b = 1 }, json.decode('{"a":null,"b":1}'))
    assert.equal(3, #json.decode("[1,null,3]"))
  end)

  it("is read as Windows saves it", function()
    assert.same({ a = 1 }, json.decode('\u{FEFF}{\r\n"a": 1\r\n}\r\n'))
  end)

  it("gives a problem, and no error, for what is malformed or too deep", function()
    for _, text in ipairs({ "", "{", "{} x", "[NaN]", "[0x1]", ("["):rep(100000) }) do
      local value, problem = json.decode(text)
      assert.is_nil(value, text)
      assert.is_string(problem)
    end
  end)

  it("refuses a NUL byte, and does not drop what follows it", function()
    local value, problem = json.decode('{"a":1}\0{"b":2}')
    assert.is_nil(value)
    assert.matches("NUL byte at character 8", problem)
  end)
end)
