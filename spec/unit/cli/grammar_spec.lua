local grammar = require("pcsh.cli.grammar")
local property = require("support.property")

local FLAGS = {
  { name = "size", alias = "tier", value = "TIER" },
  { name = "allow-read", value = "PATH", repeatable = true },
  { name = "no-ask" },
}
local RUN =
  { flags = FLAGS, arguments = { { name = "name", optional = true } }, takes_command = true }
local COPY =
  { flags = FLAGS, arguments = { { name = "to" }, { name = "from", repeatable = true } } }

local function mistake_in(command, ...)
  local args, mistake = grammar.parse(command, { ... })
  assert.is_nil(args)
  return mistake.kind
end

describe("the grammar", function()
  it("names arguments and flags, in any order", function()
    local args = grammar.parse(COPY, { "--tier", "small", "a", "--no-ask", "b", "c" })
    assert.same(
      { "small", true, "a", { "b", "c" } },
      { args.size, args.no_ask, args.to, args.from }
    )
  end)

  it("gathers a repeatable flag, and keeps the last of any other", function()
    local words = { "a", "b", "--allow-read=x", "--size=1", "--allow-read", "y", "--size=2" }
    local args = grammar.parse(COPY, words)
    assert.same({ { "x", "y" }, "2" }, { args.allow_read, args.size })
  end)

  it("takes any value after an equals sign", function()
    property.holds(function()
      local value = property.bytes()
      assert.equal(value, grammar.parse(RUN, { "--size=" .. value, "--", "true" }).size)
    end)
  end)

  it("leaves what follows -- byte for byte", function()
    property.holds(function()
      local command = property.list(5, function()
        return property.pick({ property.bytes(), "--", "--help", "--size" })
      end)
      table.insert(command, property.bytes())
      assert.same(command, grammar.parse(RUN, { "dev", "--", table.unpack(command) }).command)
    end)
  end)

  it("takes what follows -- for arguments when there is no command", function()
    assert.same({ "--help" }, grammar.parse(COPY, { "--", "-a", "--help" }).from)
  end)

  it("gives help even when arguments are missing", function()
    assert.is_true(grammar.parse(COPY, { "--help" })[grammar.HELP])
    assert.is_true(grammar.parse(RUN, { "dev", "-h" })[grammar.HELP])
  end)

  it("tells each kind of mistake from the others", function()
    assert.equal("unknown_flag", mistake_in(COPY, "--sise", "small"))
    assert.equal("needs_value", mistake_in(RUN, "--size", "--", "true"))
    assert.equal("takes_no_value", mistake_in(COPY, "--no-ask=yes"))
    assert.equal("missing", mistake_in(COPY, "a"))
    assert.equal("extra", mistake_in({ arguments = {} }, "a"))
    assert.equal("no_separator", mistake_in(RUN, "dev", "ls", "-l"))
    assert.equal("no_separator", mistake_in(RUN, "dev", "--"))
  end)

  it("gives arguments or a mistake for any words at all", function()
    property.holds(function()
      local words = property.list(6, function()
        return property.pick({ property.bytes(), "--", "-", "--=", "--size", "--no-ask", "-1" })
      end)
      local args, mistake = grammar.parse(property.pick({ RUN, COPY, {} }), words)
      assert.not_equal(args == nil, mistake == nil)
    end, 1000)
  end)
end)
