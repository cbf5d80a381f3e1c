local Internet = require("support.internet")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

local allowing, curl, python = Internet.allowing, Internet.curl, Internet.python

describe("the network rules", function()
  local internet, world = Internet.per_suite()

  -- What each URL gives in one run, or "no".
  local function fetch(options, ...)
    local script = 'for url; do curl --silent --globoff "$url" || echo no; done'
    return expect.success(world:sh(script, World.merge(options, { args = { ... } })))
  end

  local function blocked(url)
    return world:tool({ action = "run", image = "host", command = curl(url) }).details.blocked
  end

  for _, on in ipairs(World.TARGETS) do
    it(
      "let a built-in name through, in any case, and no look-alike, " .. on.label .. " #root",
      function()
        local names = { "github.com", "GitHub.COM.:8080", "evilgithub.com", "github.com.evil.test" }
        assert.equal("far 80\nfar 8080\nno\nno\n", fetch({ on = on }, table.unpack(names)))
        expect.output("far 80\nfar 80\n", world:host(curl(names[3], names[4])))
      end
    )

    it("let no query and no datagram out, " .. on.label, function()
      local script = [[
for name in "secret-1.other.test", "secret-2.site.test":
    address = socket.gethostbyname(name)
for address in address, "203.0.113.10", "127.0.0.1", socket.gethostbyname("site.test"):
    try:
        socket.socket(type=socket.SOCK_DGRAM).sendto(b"secret-3", (address, 53))
    except OSError:
        pass
try:
    socket.create_connection(("secret-4.other.test", 80))
except PermissionError:
    print("refused")]]
      local options =
        World.merge(allowing("site.test", "*.site.test", "203.0.113.10", "localhost"), { on = on })
      expect.output("refused\n", world:run(python(script), options))
      world:host(python([[socket.gethostbyname("from-the-host.test")]]))
      internet:await_log("from-the-host")
      expect.omits(internet:log(), "secret")
    end)
  end

  it("take *.name for any depth beneath it, but not for the name itself", function()
    assert.equal(
      "far 80\nfar 80\nno\n",
      fetch(allowing("*.site.test"), "www.site.test", "a.b.site.test", "site.test")
    )
  end)

  it("keep to a rule's port", function()
    assert.equal(
      "far 8080\nno\n",
      fetch(allowing("Site.Test.:8080"), "site.test:8080", "site.test")
    )
  end)

  it("take addresses and ranges, which say nothing of names", function()
    local urls = {
      "203.0.113.10",
      "10.9.0.10:8080",
      "10.9.0.10",
      "[2001:db8::10]",
      "[::ffff:203.0.113.10]",
      "site.test",
    }
    local options = allowing("203.0.113.10", "10.9.0.0/16:8080", "2001:db8::/32")
    assert.equal("far 80\nfar 8080\nno\nfar 80\nfar 80\nno\n", fetch(options, table.unpack(urls)))
    assert.equal("no\n", fetch(allowing("site.test"), "203.0.113.10"))
  end)

  it("take * for what is public, by name or by address, and for nothing else", function()
    assert.equal(
      ("far 80\n"):rep(3),
      fetch(allowing("*"), "other.test", "203.0.113.10", "six.test")
    )
    local others = {
      "10.9.0.10",
      "intranet.test",
      "169.254.9.10",
      "203.0.113.1",
      "self.test",
      "localhost",
      "0.0.0.0",
    }
    assert.equal(("no\n"):rep(#others), fetch(allowing("*"), table.unpack(others)))
    expect.success(world:host(curl("--fail-early", table.unpack(others))))
  end)

  it("let deny win, also over the address that an allowed name has", function()
    config.user(
      world,
      [[
pcsh.policy({ network = { denied_domains = { "www.site.test", "10.0.0.0/8", "*:8080" } } })]]
    )
    local options = allowing("*.site.test", "www.site.test", "intranet.test")
    assert.equal(
      "far 80\nno\nno\nno\n",
      fetch(options, "a.b.site.test", "www.site.test", "intranet.test", "a.b.site.test:8080")
    )
    assert.same(
      { { kind = "net", target = "www.site.test:80", rule = "denied_domains www.site.test" } },
      blocked("www.site.test")
    )
  end)

  it("refuse any other host at once, and say how to allow it", function()
    local result = expect.failure(world:run(curl("other.test")))
    expect.mentions(result.stderr, "blocked: net other.test:80", "`pcsh allow net other.test:80`")
    assert.same(
      { { kind = "net", target = "other.test:80", rule = "outside allowed_domains" } },
      blocked("other.test")
    )
    expect.success(world:pcsh({ "allow", "net", "other.test:80" }))
    expect.output("far 80\n", world:run(curl("other.test")))
    expect.success(world:pcsh({ "revoke", "net", "Other.Test.:80" }))
    expect.failure(world:run(curl("other.test")))
  end)

  it("let an allowed name have a private address", function()
    assert.equal("far 80\n", fetch(allowing("intranet.test"), "intranet.test"))
  end)

  for name, case in pairs({
    ["loop.test"] = { "localhost:80", "near 80\n" },
    ["self.test"] = { "203.0.113.1:80", "near 80\n" },
    ["link-local.test"] = { "169.254.9.10:80", "far 80\n" },
  }) do
    it(("refuse the allowed %s until a rule names %s"):format(name, case[1]), function()
      local result = expect.failure(world:run(curl(name), allowing(name)))
      expect.mentions(result.stderr, ("blocked: net %s:80 (resolves to %s"):format(name, case[1]))
      expect.mentions(result.stderr, "pcsh allow net " .. case[1])
      expect.output(case[2], world:run(curl(name), allowing(name, case[1])))
    end)
  end

  it("dial only the fit one of a name's addresses", function()
    expect.output("near 80\n", world:host(curl("mixed.test")))
    assert.equal("far 80\n", fetch(allowing("mixed.test"), "mixed.test"))
  end)

  it("send a name in `hosts` to that address, once it is allowed", function()
    config.user(
      world,
      [[
pcsh.policy({ network = { hosts = { ["API.test"] = "127.0.0.1", ["site.test"] = "::1" } } })]]
    )
    assert.equal("no\n", fetch({}, "api.test:5001"))
    local options = allowing("api.test", "site.test")
    assert.equal(
      "near 5001\nnear 5003\nno\n",
      fetch(options, "api.test:5001", "site.test:5003", "localhost:5001")
    )
  end)

  it("name a refusal also after many hosts that were out of reach", function()
    local script = [[
for name in [f"missing-{number}.test" for number in range(110)] + ["loop.test"]:
    try:
        socket.create_connection((name, 80)).recv(1)
    except OSError:
        pass
exit(1)]]
    local result = world:run(python(script), World.merge(allowing("*.test"), { deadline = 60 }))
    expect.mentions(result.stderr, "blocked: net loop.test:80")
  end)

  it("say why an allowed host was out of reach, but only if the run failed", function()
    local options = allowing("site.test", "missing.test")
    expect.mentions(
      expect.failure(world:run(curl("missing.test"), options)).stderr,
      "could not reach missing.test:80: no such host"
    )
    expect.mentions(
      expect.failure(world:run(curl("site.test:81"), options)).stderr,
      "site.test:81: connection refused"
    )
    assert.equal("", expect.exit(0, world:sh("curl -s missing.test; true", options)).stderr)
  end)

  it("name a host that has not answered when the client gives up", function()
    local argv = curl("--max-time", "3", "[2001:db8::99]")
    local result = expect.failure(world:run(argv, allowing("[2001:db8::99]")))
    expect.mentions(result.stderr, "could not reach [2001:db8::99]:80: no answer yet")
    local script = "curl -s --max-time 3 -g '[2001:db8::99]'; curl -s missing.test"
    result = world:sh(script, allowing("[2001:db8::99]", "missing.test"))
    expect.mentions(result.stderr, "could not reach missing.test:80")
  end)

  it("blame a missing route only if no address of the host has one", function()
    for name, cause in pairs({
      ["no-route-six.test"] = "connection refused",
      ["no-route.test"] = "network is unreachable",
    }) do
      local result = expect.failure(world:run(curl(name .. ":81"), allowing(name)))
      expect.mentions(result.stderr, name .. ":81: " .. cause)
    end
  end)

  it("tell a resolver that fails from a name that doesn't exist", function()
    for proxy, cause in pairs({
      [""] = "unanswered.test:80: the host's resolver failed",
      ["unanswered.test:3128"] = "can't be reached (the host's resolver failed",
      ["missing.test:3128"] = "can't be reached (no such host)",
    }) do
      local env = { HTTPS_PROXY = proxy, RES_OPTIONS = "timeout:1 attempts:1", LOCALDOMAIN = "." }
      local options = World.merge(allowing("*.test"), { env = env })
      expect.mentions(expect.failure(world:run(curl("unanswered.test"), options)).stderr, cause)
    end
  end)

  it("blame no host that was reached in the end", function()
    local serve_once = python([[
server = socket.create_server(("", 8082))
print("listening", flush=True)
peer = server.accept()[0]
server.close()
peer.recv(1000)
peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")]])
    for afterwards, blamed in pairs({
      ["true"] = false,
      ["curl -s site.test:81"] = "site.test:81",
      ["curl -s site.test:8082"] = "site.test:8082",
    }) do
      local script =
        "curl -s site.test:8082; echo tried; read line; curl -s site.test:8082 && %s; exit 1"
      local argv = world:run_argv({ "sh", "-c", script:format(afterwards) }, allowing("site.test"))
      local run = world:spawn(argv, { stdin = true })
      run:await_output("tried")
      world:spawn(serve_once, { far = true }):await_output("listening")
      run:write("\n")
      local said = expect.exit(1, run:wait()).stderr
      assert.equal(blamed, said:match("could not reach (%S+):") or false)
    end
  end)

  it("are what `pcsh policy check net` reports", function()
    local file =
      config.user(world, [[pcsh.policy({ network = { denied_domains = { "gist.github.com" } } })]])
    expect.output(
      "allow allowed_domains *.github.com (built-in)\n",
      world:pcsh({ "policy", "check", "net", "API.github.com:22" })
    )
    local denied = expect.exit(1, world:pcsh({ "policy", "check", "net", "gist.github.com" }))
    assert.equal(("deny denied_domains gist.github.com (%s:1)\n"):format(file), denied.stdout)
    expect.mentions(
      expect.exit(1, world:pcsh({ "policy", "check", "net", "localhost:5432" })).stdout,
      "ask"
    )
    expect.refusal(world:pcsh({ "allow", "net", "gist.github.com" }), "beats every grant")
    expect.refusal(world:pcsh({ "allow", "net", "https://site.test/path" }), "as site.test")
  end)

  it("warn that a name under .localhost with no port opens them all", function()
    expect.success(world:pcsh({ "allow", "net", "app.localhost:5001" }))
    expect.omits(expect.success(world:pcsh({ "policy" })), "every port")
    expect.success(world:pcsh({ "allow", "net", "app.localhost" }))
    expect.mentions(world:run({ "true" }).stderr, "every port")
    expect.mentions(world:run({ "true" }, allowing("B.LOCALHOST.")).stderr, "B.LOCALHOST.")
  end)

  for _, host in ipairs({ "app.localhost", "0.0.0.0" }) do
    it(("say the same of %s in a run, in `policy check` and in `allow`"):format(host), function()
      local function agree(verdict, port)
        local target = host .. ":" .. port
        assert.equal(verdict, world:pcsh({ "policy", "check", "net", target }).stdout:match("%a+"))
        assert.equal(verdict == "allow" and "near " .. port .. "\n" or "no\n", fetch({}, target))
      end
      agree("ask", 5001)
      expect.success(world:pcsh({ "allow", "net", host .. ":5001" }))
      agree("allow", 5001)
      agree("ask", 5002)
      expect.success(world:pcsh({ "revoke", "net", host .. ":5001" }))
      local rules =
        "pcsh.policy({ network = { allowed_domains = { %q }, denied_domains = { %q } } })"
      for allowed, denied in pairs({ localhost = host, [host] = "localhost" }) do
        config.user(world, rules:format(allowed, denied .. ":5002"))
        agree("allow", 5001)
        agree("deny", 5002)
        expect.refusal(world:pcsh({ "allow", "net", host .. ":5002" }), "beats every grant")
      end
    end)
  end

  it("stop the run if a flag or Lua has a malformed one, and name its place", function()
    expect.refusal(world:run({ "true" }, allowing("site.test:http")), '"site.test:http"', "port")
    expect.refusal(world:run({ "true" }, { flags = { "--publish=70000" } }), "70000")
    config.user(world, [[pcsh.policy({ network = { hosts = { ["api.test"] = "other.test" } } })]])
    expect.refusal(world:run({ "true" }), "init.lua:1", "one IP address")
  end)

  it("from sandbox.json warn of a malformed allow, and stop at a malformed deny", function()
    local file = world.home .. "/.pi/agent/sandbox.json"
    files.write(file, '{"network": {"allowedDomains": ["*site.test", "other.test"]}}')
    local result = world:run(curl("other.test"))
    expect.output("far 80\n", result)
    expect.mentions(result.stderr, "warning", file, '"*site.test"')
    files.write(file, '{"network": {"deniedDomains": ["*site.test"]}}')
    expect.refusal(world:run({ "true" }), file, '"*site.test"')
  end)
end)
