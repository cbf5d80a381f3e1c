local property = require("support.property")
local requests = require("pcsh.request")

local function refusal_of(fields, spell)
  local request, refusal = requests.check(fields, spell)
  assert.is_nil(request)
  return refusal
end

local function run(fields)
  fields.action, fields.command = "run", fields.command or { "true" }
  return fields
end

describe("a request", function()
  it("runs in the machine when it names an image too", function()
    assert.same(run({ machine = "box" }), requests.check(run({ machine = "box", image = "host" })))
    assert.same(run({ image = "host" }), requests.check(run({ image = "host" })))
  end)

  it("may name its machine by either field", function()
    assert.equal("box", requests.check(run({ name = "box" })).machine)
    assert.equal("box", requests.check({ action = "stop", machine = "box" }).name)
  end)

  it("is refused for a mistyped action or field, with the nearest one", function()
    assert.matches('did you mean "status"', refusal_of({ action = "stauts" }).message)
    assert.matches('did you mean "workdir"', refusal_of(run({ wrokdir = "/" })).message)
    assert.matches("action is missing", refusal_of({}).message)
  end)

  it("is refused without what its action needs, or with another action's field", function()
    assert.matches("needs image", refusal_of({ action = "create" }).message)
    assert.matches("needs name", refusal_of({ action = "remove" }).message)
    assert.matches("force is for remove", refusal_of(run({ force = true })).message)
  end)

  it("takes no name that could be a path or a flag", function()
    for _, name in ipairs({ "../x", "-rf", "a/b", ".a", "", "a b", "a\n", "a@b", ("a"):rep(65) }) do
      local refusal = refusal_of({ action = "create", image = "host", name = name })
      assert.equal("bad_request", refusal.code, name)
    end
    assert.is_table(requests.check({ action = "create", image = "host", name = "a.B_1-" }))
  end)

  it("takes a command only as an array of strings, the first not empty", function()
    for _, command in ipairs({ "ls", {}, { "" }, { "a", 1 }, { "a\0" }, { "a", [3] = "b" } }) do
      assert.equal("bad_request", refusal_of(run({ command = command })).code)
    end
    assert.is_table(requests.check(run({ command = { "a", "", "\xFF" } })))
  end)

  it("takes a command of 1 MB, and no more", function()
    local word = ("x"):rep(1000 * 1000)
    assert.is_table(requests.check(run({ command = { word } })))
    assert.equal("too_large", refusal_of(run({ command = { word, "x" } })).code)
  end)

  it("is refused in the spelling of its surface", function()
    assert.matches("^CPUS must be", refusal_of(run({ cpus = 0 }), string.upper).message)
  end)

  it("passes or gets one line, whatever its fields hold", function()
    local names = {}
    for name in pairs(requests.FIELDS) do
      names[#names + 1] = name
    end
    table.sort(names)
    property.holds(function()
      local fields = { action = property.pick(requests.ACTIONS) }
      for _ = 1, math.random(3) do
        local junk = property.bytes()
        local key = math.random(8) == 1 and junk or property.pick(names)
        fields[key] = property.pick({ junk, { junk }, { [junk] = 1 }, {}, true, false, -1, 2, 0.5 })
      end
      local request, refusal = requests.check(fields)
      assert.is_truthy(request or utf8.len(refusal.message) and not refusal.message:find("%c"))
    end, 2000)
  end)
end)
