local addresses = require("pcsh.net.addresses")
local rules = require("pcsh.net.rules")
local verdicts = require("pcsh.net.verdicts")

local OWN = { addresses.range("203.0.113.1"), addresses.range("10.0.0.1") }

local function compile(allowed, denied, hosts)
  return verdicts.compile({
    allowed_domains = allowed,
    denied_domains = denied or {},
    hosts = hosts or {},
  })
end

local function verdict(compiled, text)
  return verdicts.of_target(compiled, rules.target(text), function()
    return OWN
  end)
end

local function against(compiled, address)
  local public_only = verdict(compiled, "site.test:80").public_only
  return verdicts.against_address(
    compiled,
    rules.target("site.test:80"),
    addresses.parse(address),
    public_only,
    OWN
  )
end

describe("the verdict on a target", function()
  it("is deny for a name at 0.0.0.0 where localhost is denied", function()
    local compiled = compile(
      { "*.test", "0.0.0.0" },
      { "localhost:80" },
      { ["z.test"] = "0.0.0.0" }
    )
    assert.equal("deny", verdict(compiled, "z.test:80").verdict)
    assert.equal("allow", verdict(compiled, "z.test:81").verdict)
    assert.equal("denied_domains localhost:80", against(compiled, "0.0.0.0"))
  end)

  it("takes no IPv4 range in IPv6's spelling that would hold nothing", function()
    assert.is_nil((rules.parse("::ffff:10.20.0.0/16")))
    assert.equal("10.20.0.0/16", rules.parse("::ffff:10.20.0.0/112").text)
  end)

  it("is deny where both lists match, even if the allow is the more exact", function()
    assert.equal(
      "deny",
      verdict(compile({ "a.site.test:80" }, { "*.site.test" }), "a.site.test:80").verdict
    )
    assert.equal("deny", verdict(compile({ "localhost" }, { "*" }), "127.0.0.1:80").verdict)
    assert.equal("allow", verdict(compile({ "site.test" }, { "*:22" }), "site.test:80").verdict)
  end)

  it("is deny for a name that `hosts` sends to a denied address", function()
    local compiled = compile({ "api.test" }, { "10.0.0.0/8" }, { ["api.test"] = "10.1.1.1" })
    assert.equal("denied_domains 10.0.0.0/8", verdict(compiled, "api.test:80").rule)
  end)

  it("is ask, under *, for an address that is not public", function()
    for _, host in ipairs({
      "127.0.0.1",
      "10.0.0.2",
      "169.254.169.254",
      "168.63.129.16",
      "203.0.113.1",
      "[fd00::1]",
    }) do
      assert.equal("ask", verdict(compile({ "*" }), host .. ":80").verdict, host)
    end
    assert.equal("allow", verdict(compile({ "*" }), "203.0.113.2:80").verdict)
  end)
end)

describe("an address that an allowed name resolves to", function()
  it("is refused if it leads to the host or its cloud, unless a rule names it", function()
    -- stylua: ignore
    for _, address in ipairs({
      "127.0.0.1", "127.8.8.8", "::1", "0.0.0.0", "::ffff:127.0.0.1", "169.254.169.254", "fe80::1",
      "fd00:ec2::254", "100.100.100.200", "203.0.113.1", "10.0.0.1", "64:ff9b::169.254.169.254",
    }) do
      assert.matches("^resolves to ", against(compile({ "site.test", "*" }), address))
      assert.is_nil(against(compile({ "site.test", address }), address), address)
    end
  end)

  it("is not opened by a rule for another port", function()
    assert.is_string(against(compile({ "site.test", "localhost:81" }), "127.0.0.1"))
  end)

  it("may be private, unless it is * alone that allows the name", function()
    assert.is_nil(against(compile({ "*", "*.test" }), "10.0.0.2"))
    assert.matches("private", against(compile({ "*" }), "10.0.0.2"))
  end)

  it("is refused if a rule denies it", function()
    local compiled = compile({ "site.test", "203.0.113.9" }, { "203.0.113.0/24" })
    assert.equal("denied_domains 203.0.113.0/24", against(compiled, "203.0.113.9"))
  end)
end)
