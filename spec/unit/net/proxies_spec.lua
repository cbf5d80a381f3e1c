local proxies = require("pcsh.net.proxies")
local rules = require("pcsh.net.rules")

local function chosen(text, env, parent)
  local proxy, problem = proxies.choose(rules.target(text), parent, function(name)
    return env[name]
  end)
  return proxy and proxy.host or problem
end

describe("a company proxy", function()
  it("is read from a URL as people write it", function()
    for url, proxy in pairs({
      ["proxy.test:3128"] = { host = "proxy.test", port = 3128 },
      [" HTTP://Proxy.Test/\r"] = { host = "proxy.test", port = 80 },
      ["http://localhost:3128"] = { host = "localhost", port = 3128 },
      ["http://token@[::1]:8080"] = { host = "::1", port = 8080, credentials = "token:" },
      ["http://CORP%5Cada:p@ss/#1@10.0.0.1:1"] = {
        host = "10.0.0.1",
        port = 1,
        credentials = "CORP\\ada:p@ss/#1",
      },
    }) do
      assert.same(proxy, proxies.parse(url))
    end
  end)

  it("is refused without its password being shown, if the URL is of no use", function()
    for _, url in ipairs({
      "https://ada:secret@proxy.test",
      "http://ada:secret@",
      "http://ada:secret",
    }) do
      local problem = chosen("site.test:443", { HTTPS_PROXY = url })
      assert.matches("^HTTPS_PROXY is ", problem)
      assert.not_matches("secret", problem)
    end
  end)

  it("is chosen by port, with sandbox.json first and lower case before upper", function()
    local env =
      { HTTP_PROXY = "plain", HTTPS_PROXY = "upper", https_proxy = "lower", ALL_PROXY = "all" }
    assert.equal("plain", chosen("site.test:80", env))
    assert.equal("lower", chosen("site.test:22", env))
    assert.equal("json", chosen("site.test:443", env, { https = "json" }))
    assert.equal("all", chosen("site.test:80", { ALL_PROXY = "all", HTTPS_PROXY = "" }))
    assert.is_nil(chosen("site.test:443", { HTTP_PROXY = "plain" }))
  end)

  it("is left out for what NO_PROXY lists", function()
    local list = "Corp.Test,.dot.test *.star.test, port.test:8080,10.0.0.0/8,::1,<local>"
    local exempt =
      "corp.test:1 a.corp.test:1 dot.test:1 a.star.test:1 port.test:8080 10.1.1.1:1 [::1]:1"
    for target in exempt:gmatch("%S+") do
      assert.is_true(proxies.is_exempt(list, rules.target(target)), target)
    end
    for target in ("evilcorp.test:1 port.test:80 11.1.1.1:1"):gmatch("%S+") do
      assert.is_false(proxies.is_exempt(list, rules.target(target)), target)
      assert.is_true(proxies.is_exempt("*", rules.target(target)))
    end
  end)
end)
