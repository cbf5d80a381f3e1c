local Internet = require("support.internet")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local images = require("support.images")
local poll = require("support.poll")

local curl, python = Internet.curl, Internet.python

local PROXY = "http://ada:s3cret%20p%40ss@proxy.test:3128"

local function with(env, on)
  return World.merge(
    Internet.allowing("*.test", "localhost:5001", "203.0.113.10"),
    { env = env, on = on }
  )
end

describe("behind a company proxy, a connection", function()
  local internet, world = Internet.per_suite()

  for _, on in ipairs(World.TARGETS) do
    it("goes through it, also to a name that only it knows, " .. on.label, function()
      local urls = curl("--insecure", "https://only-proxied.test", "site.test", "203.0.113.10:8080")
      expect.output(
        "far 443\nfar 80\nfar 8080\n",
        world:run(urls, with({ HTTPS_PROXY = PROXY }, on))
      )
      expect.mentions(
        internet:log(),
        "CONNECT only-proxied.test:443",
        "CONNECT site.test:80",
        "CONNECT 203.0.113.10:8080"
      )
      expect.failure(world:run(curl("only-proxied.test"), with({}, on)))
    end)

    it("shows the sandbox nothing of its password, " .. on.label, function()
      local script = [[
curl --silent site.test; curl --silent --include forbidden.test
env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null; exit 1]]
      local result = expect.failure(world:sh(script, with({ https_proxy = PROXY }, on)))
      expect.mentions(result.stdout, "far 80", "PATH=")
      expect.mentions(result.stderr, "forbidden.test:80: the proxy proxy.test:3128 refused", "403")
      for _, secret in ipairs({ "s3cret", "YWRhOnMz", "Proxy-Authorization" }) do
        expect.omits(result.stdout .. result.stderr, secret)
      end
    end)
  end

  -- The server on port 9 logs each connection's end, which must not land in the next spec's log.
  local function await_endings(count)
    poll.until_true(count .. " connections to end", function()
      local log = internet:log()
      return select(2, log:gsub("received", "")) + select(2, log:gsub("was reset", "")) >= count
    end)
  end

  it("loses no greeting that comes with the proxy's reply", function()
    local script = 'print(socket.create_connection(("only-proxied.test", 9)).makefile().read())'
    expect.output("go on\n", world:run(python(script), with({ HTTPS_PROXY = PROXY })))
    await_endings(1)
  end)

  it("reaches it while the host's resolver is silent about many other names", function()
    local script = [[
socket.setdefaulttimeout(10)
peers = [socket.create_connection((f"unanswered-{number}.test", 9)) for number in range(20)]
print({peer.makefile().read() for peer in peers})]]
    for _, proxy in ipairs({ PROXY, (PROXY:gsub("proxy.test", "10.9.0.10")) }) do
      local options = with({ HTTPS_PROXY = proxy, RES_OPTIONS = "timeout:30" })
      expect.output("{'go on'}\n", world:run(python(script), options))
    end
    await_endings(40)
  end)

  it("is held to the rules also as one of many at once", function()
    local script = [[
peers = [socket.create_connection((f"only-proxied-{number}.test", 9)) for number in range(40)]
peers.append(socket.create_connection(("link-local.test", 9)))
print({peer.makefile().read() for peer in peers[:-1]}, flush=True)
peers[-1].recv(1)]]
    local result = expect.failure(world:run(python(script), with({ HTTPS_PROXY = PROXY })))
    assert.equal("{'go on'}\n", result.stdout)
    expect.mentions(result.stderr, "blocked: net link-local.test:9")
    await_endings(40)
  end)

  it("goes round it for NO_PROXY, localhost and `hosts`", function()
    config.user(world, [[pcsh.policy({ network = { hosts = { ["api.test"] = "10.9.0.10" } } })]])
    local urls = curl("www.site.test", "203.0.113.10", "localhost:5001", "api.test", "other.test")
    local options = with({ HTTPS_PROXY = PROXY, NO_PROXY = ".site.test, 203.0.113.0/24" })
    expect.output("far 80\nfar 80\nnear 5001\nfar 80\nfar 80\n", world:run(urls, options))
    assert.equal("far proxy CONNECT other.test:80\n", internet:log())
  end)

  it("goes round it, usable or not, for a name that leads to an allowed loopback", function()
    for _, proxy in ipairs({ PROXY, "socks5://proxy.test" }) do
      local urls = curl("loop.test:5001", "mixed.test:5001")
      expect.output("near 5001\nnear 5001\n", world:run(urls, with({ HTTPS_PROXY = proxy })))
    end
    expect.omits(internet:log(), "CONNECT")
  end)

  it("is still held to the rules", function()
    for _, url in ipairs({ "evilgithub.com", "loop.test", "mixed.test" }) do
      expect.mentions(
        expect.failure(world:run(curl(url), with({ HTTPS_PROXY = PROXY }))).stderr,
        "blocked: net " .. url
      )
    end
    expect.omits(internet:log(), "CONNECT")
  end)

  it("takes the proxy from sandbox.json", function()
    local text = '{"network": {"parentProxy": {"https": "%s", "noProxy": "other.test"}}}'
    files.write(world.home .. "/.pi/agent/sandbox.json", text:format(PROXY))
    expect.output("far 80\nfar 80\n", world:run(curl("site.test", "other.test"), with({})))
    assert.equal("far proxy CONNECT site.test:80\n", internet:log())
  end)

  it("fails with the cause if the proxy can't be used, and never goes round it", function()
    for proxy, cause in pairs({
      ["http://ada:wrong@proxy.test:3128"] = "password",
      ["proxy.test:1"] = "can't be reached (connection refused)",
      ["socks5://ada:wrong@proxy.test"] = "HTTPS_PROXY is a socks5:// proxy",
    }) do
      local result = expect.failure(world:run(curl("site.test"), with({ HTTPS_PROXY = proxy })))
      expect.mentions(result.stderr, cause)
      expect.omits(result.stderr, "wrong")
    end
  end)
end)

describe("the host's CA settings", function()
  local internet, world = Internet.per_suite()

  local function hidden_certificate()
    return files.write(world.home .. "/company/ca.crt", internet.certificate)
  end

  it(
    "hold inside, though their file is hidden, and the server's own certificate arrives #root",
    function()
      local fetch = "fetch('https://site.test').then((reply) => reply.text()).then(console.log)"
      for variable, command in pairs({
        CURL_CA_BUNDLE = curl("https://site.test"),
        NODE_EXTRA_CA_CERTS = { "node", "-e", fetch },
      }) do
        expect.failure(world:run(command, with({})))
        for _, on in ipairs(World.TARGETS) do
          expect.mentions(
            expect.success(world:run(command, with({ [variable] = hidden_certificate() }, on))),
            "far 443"
          )
        end
      end
      local script = 'import ssl; print(ssl.get_server_certificate(("site.test", 443)), end="")'
      expect.output(internet.certificate, world:run(python(script), with({})))
    end
  )

  it("hold for a folder of certificates", function()
    hidden_certificate()
    expect.success(world:host({ "openssl", "rehash", world.home .. "/company" }))
    local script =
      'import urllib.request; print(urllib.request.urlopen("https://site.test").read())'
    local options = with({ SSL_CERT_DIR = "/nowhere:" .. world.home .. "/company" })
    expect.output("b'far 443\\n'\n", world:run(python(script), options))
  end)

  it("stay as they are when /run is the host's", function()
    local bundle = files.write(world.home .. "/.config/company.pem", "company")
    local options = { env = { SSL_CERT_FILE = bundle }, flags = { "--allow-read", "/run" } }
    expect.output("company", world:sh('cat "$SSL_CERT_FILE"', options))
  end)

  it("hold in an image, read-only, and beneath --env", function()
    local image = images.busybox(world.root .. "/image")
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    local script = [[
cat "$SSL_CERT_FILE"; echo "$PIP_CERT"; grep -c "$SSL_CERT_FILE" "$APT_CONFIG"
! (: >"$SSL_CERT_FILE")]]
    for _, on in ipairs({ image.target, "box" }) do
      local env = { SSL_CERT_FILE = hidden_certificate(), PIP_CERT = hidden_certificate() }
      expect.output(
        internet.certificate .. "mine\n1\n",
        world:sh(script, { on = on, env = env, flags = { "--env=PIP_CERT=mine" } })
      )
    end
  end)

  it("hold in a machine whatever its earlier runs were shown, or did", function()
    local image = images.busybox(world.root .. "/image")
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    local function with_bundle(bundle, script)
      return world:sh(script, { on = "box", env = { SSL_CERT_FILE = bundle } })
    end
    local first = files.write(world.home .. "/corp", "first")
    local spoil = 'cat "$SSL_CERT_FILE"; mv /run/pcsh/ca /run/pcsh/old; echo >/run/pcsh/ca'
    assert.equal("first", with_bundle(first, spoil).stdout)
    expect.output("first", with_bundle(first, 'cat "$SSL_CERT_FILE"'))
    assert(os.remove(first))
    expect.output(
      "second",
      with_bundle(files.write(first .. "/ca", "second"), 'cat "$SSL_CERT_FILE"')
    )
    expect.failure(with_bundle(nil, 'test -e "/run/pcsh/ca$HOME/corp"'))
  end)

  it("hold in an image when the company's CA is in the host's store", function()
    local image = images.busybox(world.root .. "/image")
    local store = [[
mount -n -t tmpfs none /usr/local/share; mkdir /usr/local/share/ca-certificates
mount -n --bind "$COMPANY" /etc/ssl/certs/ca-certificates.crt
]]
    local options =
      { on = image.target, env = { COMPANY = hidden_certificate() }, via = hosts.after(store) }
    expect.output("\n", world:sh('echo "$SSL_CERT_FILE"', options))
    options.via = hosts.after(store .. 'cp "$COMPANY" /usr/local/share/ca-certificates')
    expect.output(
      internet.certificate:rep(2),
      world:sh('cat "$SSL_CERT_FILE" "$NODE_EXTRA_CA_CERTS"', options)
    )
    options.env.SSL_CERT_FILE = "/etc/ssl/certs/ca-certificates.crt"
    expect.output(internet.certificate, world:sh('cat "$PIP_CERT"', options))
    options.env.SSL_CERT_FILE = files.link(world.home .. "/ca.crt", options.env.SSL_CERT_FILE)
    expect.output(internet.certificate, world:sh('cat "$PIP_CERT"', options))
    options.env.SSL_CERT_FILE = nil
    local env =
      { "SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt", "NODE_EXTRA_CA_CERTS=/own.pem" }
    images.busybox(image.folder, {}, { config = { Env = env } })
    expect.output(
      internet.certificate .. "/own.pem\n",
      world:sh('cat "$SSL_CERT_FILE"; echo "$NODE_EXTRA_CA_CERTS"', options)
    )
  end)

  it("open no secret, by a planted link or by a folder that holds one", function()
    local secret = files.write(world.home .. "/.ssh/id_test", "the secret")
    local env =
      { SSL_CERT_FILE = files.link(world.project .. "/ca.crt", secret), SSL_CERT_DIR = world.home }
    local script = 'cat "$SSL_CERT_FILE" "$SSL_CERT_DIR/.ssh/id_test"; grep -r secret /run'
    expect.omits(world:sh(script, { env = env }).stdout, "the secret")
    env.SSL_CERT_FILE = files.link(world.home .. "/other/ca.crt", secret)
    expect.omits(world:sh(script, { env = env }).stdout, "the secret")
  end)

  it("follow a link of the user's, and none that a sandbox could have planted", function()
    local notes = files.write(world.home .. "/notes/a", "private")
    local function through(link)
      return world:sh('cat "$SSL_CERT_FILE"', { env = { SSL_CERT_FILE = files.link(link, notes) } })
    end
    expect.output("private", through(world.home .. "/company/ca.crt"))
    assert.equal("", expect.failure(through(world.project .. "/planted.crt")).stdout)
  end)

  it("open no folder that holds what deny_read names", function()
    files.write(world.home .. "/company/client.key", "key")
    local options = { env = { SSL_CERT_DIR = world.home .. "/company" } }
    expect.output("key", world:sh('cat "$SSL_CERT_DIR/client.key"', options))
    require("support.policy").rules(world, { deny_read = { "~/company/client.key" } })
    expect.failure(world:sh('cat "$SSL_CERT_DIR/client.key"', options))
  end)
end)
