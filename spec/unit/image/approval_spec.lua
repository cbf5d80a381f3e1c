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

  it("comes from another registry only after a yes to a question that names it", function()
    for _, answer in ipairs({ true, false }) do
      local asked
      local approved, refusal = approval.check({ image = "other.test/app" }, {
        from_model = true,
        confirm = function(question)
          asked = question
          return answer
        end,
      })
      assert.matches("other.test/app:latest", asked)
      assert.equal(answer or "needs_approval", approved or refusal.code)
    end
  end)

  it("needs no yes from the built-in registries", function()
    for _, image in ipairs({ "host", "alpine", "ghcr.io/team/app", "quay.io/team/app" }) do
      assert.is_true(approval.check({ image = image }, { from_model = true }))
    end
  end)
end)
