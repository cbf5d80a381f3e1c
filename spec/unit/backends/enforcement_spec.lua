local enforcement = require("pcsh.backends.enforcement")

describe("enforcement", function()
  local function check(enforces, rule, value, domains)
    local written = { { rule = rule, value = value, source = "pcsh.lua:3" } }
    local policy = { written = written, network = { allowed_domains = domains or { "npmjs.org" } } }
    return enforcement.check("mine", { enforces = enforces }, { policy = policy })
  end

  it("refuses a rule that the back end doesn't declare, and says where it is written", function()
    local _, refusal = check({ deny_read = true }, "deny_write", "*.sql")
    assert.equal("unenforceable", refusal.code)
    assert.matches(
      '"mine" cannot enforce deny_write "*.sql", from pcsh.lua:3',
      refusal.message,
      1,
      true
    )
    assert.is_true(check({ deny_write = true }, "deny_write", "*.sql"))
    assert.is_true(check("all", "deny_write", "*.sql"))
  end)

  it("takes a back end that declares nothing to enforce nothing", function()
    assert.is_nil(check(nil, "allow_read", "/notes"))
  end)

  it("counts an emptied list of domains as a rule", function()
    assert.matches("allowed_domains", select(2, check({}, "env", "TOKEN", {})).message)
    assert.is_true(check({ allowed_domains = true }, "env", "TOKEN", {}))
  end)

  it("lets the back end decide by the value, and passes on its reason", function()
    local enforces = {
      publish = function(port)
        return port > 1023, "it is a low port"
      end,
    }
    assert.is_true(check(enforces, "publish", 3000))
    assert.matches("it is a low port", select(2, check(enforces, "publish", 80)).message)
  end)

  it("asks nothing for a setting that is off, or is not up to a back end", function()
    assert.is_true(check({}, "ssh_agent", false))
    assert.is_true(check({}, "env", "TOKEN"))
    assert.is_nil(check({}, "ssh_agent", true))
  end)

  it("names the built-in rules that don't always hold", function()
    local enforces = { deny_read = true, ask_write = true, deny_write = print }
    local names = enforcement.unenforced({ enforces = enforces })
    assert.same({ "deny_write", "allowed_domains" }, names)
    assert.matches("deny_write, allowed_domains", enforcement.describe("mine", names))
    assert.is_nil(enforcement.describe("native", enforcement.unenforced({ enforces = "all" })))
  end)
end)
