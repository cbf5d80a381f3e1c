local property = require("support.property")
local suggest = require("pcsh.suggest")

local WORDS = { "status", "create", "remove", "policy", "completion" }

local SLIPS = {
  function(word, at)
    return word:sub(1, at - 1) .. word:sub(at + 1)
  end,
  function(word, at)
    return word:sub(1, at) .. "x" .. word:sub(at + 1)
  end,
  function(word, at)
    return word:sub(1, at - 1) .. "x" .. word:sub(at + 1)
  end,
  function(word, at)
    return word:sub(1, at - 1) .. word:sub(at, at + 1):reverse() .. word:sub(at + 2)
  end,
}

describe("a suggestion", function()
  it("mends any one slip of the fingers", function()
    property.holds(function()
      local word = property.pick(WORDS)
      assert.equal(word, suggest.nearest(property.pick(SLIPS)(word, math.random(#word)), WORDS))
    end)
  end)

  it("finishes a word of three letters or more, in any case", function()
    assert.equal("completion", suggest.nearest("COM", WORDS))
    assert.is_nil(suggest.nearest("co", WORDS))
  end)

  it("is the word itself when that is a choice", function()
    assert.equal("dev", suggest.nearest("dev", { "devel", "Dev", "dev" }))
  end)

  it("is not made for a far word, however long", function()
    assert.is_nil(suggest.nearest("banana", WORDS))
    assert.is_nil(suggest.nearest(("x"):rep(1 << 20), WORDS))
  end)

  it("gives way to the list of choices, or to the caller's advice", function()
    assert.equal('did you mean "rw"?', suggest.hint("wr", { "rw", "none" }))
    assert.equal("use one of rw, none", suggest.hint("maybe", { "rw", "none" }))
    assert.equal("see help", suggest.hint("maybe", { "rw", "none" }, "see help"))
  end)
end)
