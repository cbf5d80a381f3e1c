local policies = require("pcsh.policy.base")
local terms = require("pcsh.backends.vm.terms")

local function of(root, hosts)
  local policy = policies.builtin(root and { root = root })
  policy.network.hosts = hosts or {}
  return terms.of(policy)
end

describe("a guest's terms", function()
  it("are the same for the same policy, and name a rule that differs", function()
    assert.same({}, terms.changed(of("/p", { a = "1", b = "2" }), of("/p", { b = "2", a = "1" })))
    assert.same({ "hosts" }, terms.changed(of("/p", { a = "1" }), of("/p", { a = "2" })))
  end)

  it("include the network's rules", function()
    for _, rule in ipairs({ "allowed_domains", "denied_domains", "publish" }) do
      local policy = policies.builtin({ root = "/p" })
      policy.network[rule], policy.network.hosts = { "x" }, {}
      assert.same({ rule }, terms.changed(of("/p"), terms.of(policy)))
    end
  end)

  it("hold nothing against a guest whose pcsh did not know of a term", function()
    local older = of("/p")
    older.home_mount = nil
    assert.same({}, terms.changed(older, of("/p")))
    assert.same({ "project" }, terms.changed({}, of("/p")))
  end)

  it("tell projects apart, also by bytes that are not UTF-8", function()
    assert.same({ "project" }, terms.changed(of("/p"), of(nil, { a = "1" })))
    assert.same({ "project" }, terms.changed(of("/\254"), of("/\255")))
    assert.truthy(utf8.len(of("/\255").project))
  end)
end)
