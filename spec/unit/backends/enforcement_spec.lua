local enforcement = require("pcsh.backends.enforcement")

describe("a size that the policy requires", function()
  local policy = {
    require_limits = true,
    written = { { rule = "require_limits", value = true, source = "init.lua:1" } },
    network = { allowed_domains = { "a.test" } },
  }
  local plan = { policy = policy, limits = { cpus = 1 } }

  for _, name in ipairs({ "native", "vm", "apple" }) do
    it("is left to the built-in back end " .. name, function()
      assert.is_true(enforcement.check(name, require("pcsh.backends." .. name), plan))
    end)
  end

  it("is refused by one that doesn't declare it", function()
    assert.equal("unenforceable", select(2, enforcement.check("own", {}, plan)).code)
  end)
end)
