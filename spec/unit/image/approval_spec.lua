local approval = require("pcsh.image.approval")

describe("a model's image", function()
  it("is allowed from a registry by its exact name and port, or by a wildcard", function()
    local allowed = { "index.docker.io", "Registry.Test:5000", "*.corp.test" }
    for registry, wanted in pairs({
      ["docker.io"] = true,
      ["registry.test:5000"] = true,
      ["eu.corp.test"] = true,
      ["registry.test"] = false,
      ["docker.io.other.test"] = false,
      ["notcorp.test"] = false,
    }) do
      assert.equal(wanted, approval.allows_registry(registry, allowed), registry)
    end
    assert.is_true(approval.allows_registry("other.test", { "*" }))
  end)
end)
