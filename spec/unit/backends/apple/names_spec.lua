local names = require("pcsh.backends.apple.names")

describe("Apple's name for a machine", function()
  it("is a created machine's own, at 2 to 57 characters", function()
    for _, name in ipairs({ "ab", "Box-1", ("n"):rep(57) }) do
      assert.equal(name, names.for_machine(name))
    end
  end)

  it("is valid and its own for any definition", function()
    for _, name in ipairs({ "x", "my_web.app", "web--", ("n"):rep(39) .. "_" .. ("n"):rep(24) }) do
      local first = names.for_machine(name .. "@project")
      assert.is_true(names.is_valid(first), first)
      assert.not_equal(first, names.for_machine(name .. "@other"))
    end
  end)
end)
