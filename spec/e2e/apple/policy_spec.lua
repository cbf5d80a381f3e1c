local backends = require("support.backends")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

describe("the policy, on Apple's CLI", function()
  local world = backends.apple_world()

  local function set_policy(rules)
    files.write(
      world.home .. "/.config/pcsh/init.lua",
      ('require("pcsh").policy(%s)'):format(rules)
    )
  end

  local function ephemeral(script, ...)
    return world:sh(script, { on = backends.ALPINE, flags = { ... } })
  end

  local function in_machine(script, ...)
    return world:sh(script, { on = "dev", flags = { ... } })
  end

  it("names the built-in rules that don't hold, in status and policy", function()
    for _, command in ipairs({ "status", "policy" }) do
      local result = expect.exit(0, world:pcsh({ command }))
      local sentence = (result.stdout .. result.stderr):match("does not enforce[^\n]*") or ""
      expect.mentions(sentence, "deny_read", "deny_write", "allowed_domains")
    end
  end)

  it("refuses a user's rule that would not hold, with its source, and starts nothing", function()
    for rule, rules in pairs({
      deny_write = '{ filesystem = { deny_write = { "*.sql" } } }',
      deny_read = '{ filesystem = { deny_read = { "./secrets" } } }',
      allowed_domains = '{ network = { allowed_domains = { "api.test" } } }',
      denied_domains = '{ network = { denied_domains = { "api.test" } } }',
      hosts = '{ network = { hosts = { ["api.test"] = "127.0.0.1" } } }',
    }) do
      set_policy(rules)
      expect.refusal(ephemeral("true"), "cannot enforce", rule, "init.lua:1")
      expect.refusal(in_machine("true"), "cannot enforce", rule, "init.lua:1")
    end
    assert.same({}, world.apple:calls())
    set_policy("{}")
    expect.success(ephemeral("true"))
    expect.refusal(ephemeral("true", "--allow-net", "api.test"), "allowed_domains")
  end)

  it("accepts a denial of what the guest is never given", function()
    local secret = files.write(world.home .. "/notes/secret", "secret")
    set_policy(
      '{ filesystem = { deny_read = { "/Users", "~/notes" }, deny_write = { "~/notes" } } }'
    )
    expect.failure(world:run({ "cat", secret }, { on = backends.ALPINE }))
    expect.refusal(in_machine("true"), "shared whole")
    expect.success(world:pcsh({ "create", "alpine", "dev", "--home-mount", "none" }))
    expect.failure(world:run({ "cat", secret }, { on = "dev" }))
  end)

  it("refuses a denial above the home, which a machine mirrors unasked", function()
    set_policy(("{ filesystem = { deny_read = { %q } } }"):format(world.root))
    expect.success(ephemeral("true"))
    expect.refusal(in_machine("true"), "deny_read", "shared whole")
    expect.success(world:pcsh({ "create", "alpine", "dev", "--home-mount", "ro" }))
    expect.success(in_machine("true"))
  end)

  -- As two spellings are on a disk that ignores letter case.
  it("sees a denial inside a share that has another name", function()
    local upper, lower = files.mkdir(world.home .. "/Notes"), files.mkdir(world.home .. "/notes")
    files.mkdir(upper .. "/tax")
    local aliased = require("support.hosts").after("mount --no-mtab --bind ~/Notes ~/notes")
    for rule, flag in pairs({ deny_read = "--allow-read", deny_write = "--allow-write" }) do
      set_policy(("{ filesystem = { %s = { '~/Notes/tax' } } }"):format(rule))
      expect.success(ephemeral("true", flag, lower))
      local options = { on = backends.ALPINE, flags = { flag, lower }, via = aliased }
      expect.refusal(world:run({ "true" }, options), rule, "shared whole")
    end
  end)

  it("gives a machine the home mount that its definition has now, and keeps its files", function()
    local secret = files.write(world.home .. "/notes/secret", "secret")
    local function run(mode, script)
      local config = 'require("pcsh").sandbox("box", { image = "alpine", home_mount = %s })'
      files.write(world.home .. "/.config/pcsh/init.lua", config:format(mode))
      return world:run({ "sh", "-c", script, secret }, { on = "box" })
    end
    expect.success(run("nil", 'touch "$0" /root/kept'))
    expect.mentions(expect.failure(run('"ro"', 'touch "$0"')).stderr, "restarted")
    expect.omits(expect.exit(0, run('"ro"', 'cat "$0"')).stderr, "restarted")
    expect.failure(run('"none"', 'cat "$0"'))
    assert.equal("none", world:machine("box").homeMount)
    expect.exit(0, run("nil", 'touch "$0" && test -e /root/kept'))
    expect.exit(0, world:pcsh({ "policy", "check", "write", secret, "--machine", "box" }))
  end)

  it("makes a defined machine whose home mount keeps a denial", function()
    local config = [[require("pcsh").sandbox("box",
      { image = "alpine", home_mount = "none", filesystem = { deny_read = { "~/notes" } } })]]
    files.write(world.home .. "/.config/pcsh/init.lua", config)
    expect.exit(0, world:run({ "true" }, { on = "box" }))
  end)

  it("sees a denial inside a share although it names a link, and nothing that exists", function()
    local link = world.root .. "/link"
    files.link(link, files.mkdir(world.root .. "/real"))
    set_policy(("{ filesystem = { deny_write = { %q } } }"):format(link .. "/secret"))
    expect.success(ephemeral("true"))
    expect.refusal(ephemeral("true", "--allow-write", link), "deny_write", "shared whole")
  end)

  it("says that what is written to an allowed folder that is missing will be lost", function()
    set_policy('{ filesystem = { allow_read = { "~/in" }, allow_write = { "~/out" } } }')
    local said = expect.exit(0, ephemeral("true")).stderr
    expect.mentions(said, world.home .. "/out", "doesn't exist")
    expect.omits(said, world.home .. "/in")
    local out = files.mkdir(world.home .. "/out")
    expect.success(world:run({ "touch", out .. "/made" }, { on = backends.ALPINE }))
    assert.same({ "made" }, files.list(out))
  end)

  it("takes the network from an ephemeral run that has no allowed domains", function()
    local server = world:own(uv.new_tcp())
    server:bind("127.0.0.1", 0)
    server:listen(1, function()
      local client = uv.new_tcp()
      server:accept(client)
      client:write("reached", function()
        client:close()
      end)
    end)
    local options = { on = backends.ALPINE }
    local dial = { "nc", "127.0.0.1", tostring(server:getsockname().port), "-e", "true" }
    expect.success(world:run(dial, options))

    set_policy(
      '{ network = { allowed_domains = { replace = true }, denied_domains = { "a.test" } } }'
    )
    expect.failure(world:run(dial, options))
    expect.mentions(world.apple:options("run"), " --network=none ")
    set_policy("{ network = { allowed_domains = { replace = true } } }")
    expect.refusal(in_machine("true"), "allowed_domains", "--image")
    assert.same({}, world:machines())
  end)

  it("publishes an ephemeral run's ports on loopback alone", function()
    expect.success(ephemeral("true", "--publish", "3000", "--publish", "8080:80"))
    local wanted = { " --publish=127.0.0.1:3000:3000 ", " --publish=127.0.0.1:8080:80 " }
    expect.mentions(world.apple:options("run"), table.unpack(wanted))
    expect.refusal(in_machine("true", "--publish", "3000"), "publish", "address of its own")
  end)

  it("forwards the SSH agent only when asked, and never into a machine", function()
    local agent = world:own(uv.new_pipe())
    world.env.SSH_AUTH_SOCK = world.root .. "/agent"
    assert(agent:bind(world.env.SSH_AUTH_SOCK))
    local probe = 'test -S "$SSH_AUTH_SOCK"'
    expect.failure(ephemeral(probe))
    expect.success(ephemeral(probe, "--ssh-agent"))
    expect.failure(in_machine(probe))
    expect.refusal(in_machine(probe, "--ssh-agent"), "ssh_agent")
  end)

  it("allows in a machine only what its home mount already gives", function()
    local notes, outside =
      files.mkdir(world.home .. "/notes"), files.mkdir(world.root .. "/outside")
    expect.success(world:pcsh({ "create", "alpine", "dev", "--home-mount", "ro" }))
    expect.success(in_machine("true", "--allow-read", notes))
    expect.refusal(in_machine("true", "--allow-write", notes), "allow_write", "--image")
    expect.refusal(in_machine("true", "--allow-read", outside), "allow_read", "--image")
  end)

  it("shares neither a single file, nor what a link in the project points to", function()
    local secret = files.write(world.home .. "/notes/secret", "secret")
    expect.refusal(ephemeral("true", "--allow-read", secret), "only a folder")
    files.link(world.project .. "/data", world.project .. "/../notes")
    for _, list in ipairs({ "allow_read", "allow_write" }) do
      set_policy(('{ filesystem = { %s = { "data" } } }'):format(list))
      expect.refusal(ephemeral("cat data/secret"), list)
    end
  end)

  it("follows a link to a share, unless a command could have made it", function()
    local notes = files.mkdir(world.home .. "/notes")
    local function write_through(link)
      set_policy(("{ filesystem = { allow_write = { %q } } }"):format(link))
      return world:run({ "touch", link .. "/made" }, { on = backends.ALPINE })
    end
    files.link(world.project .. "/data", notes)
    local planted = files.link(world.home .. "/data", world.project .. "/data")
    expect.refusal(write_through(planted), "no link that a command could make")
    for name, target in pairs({ home = world.home, keys = files.mkdir(world.home .. "/.ssh") }) do
      expect.refusal(write_through(files.link(world.root .. "/other/" .. name, target)), "link")
    end
    assert.same({}, files.list(notes))
    expect.success(write_through(files.link(world.home .. "/mine", notes)))
    assert.same({ "made" }, files.list(notes))
  end)

  it("refuses a denial of a shared link, beyond a linked share, or beside the project", function()
    local out = files.mkdir(world.home .. "/out")
    files.link(world.project .. "/.env", files.write(world.root .. "/env", ""))
    files.link(world.home .. "/links/data", files.mkdir(world.root .. "/data"))
    for _, rules in ipairs({
      ("deny_write = { %q }"):format(world.project .. "/.env"),
      'deny_read = { "~/links/*/secret" }, allow_read = { "~/links/data" }',
      ('deny_write = { "../out/keep" }, allow_write = { %q, replace = true }'):format(out),
    }) do
      set_policy(("{ filesystem = { %s } }"):format(rules))
      expect.refusal(ephemeral("true"), "shared whole")
      set_policy(("{ filesystem = { %s } }"):format(rules:gsub("^deny_%l+ = %b{},?", "")))
      expect.exit(0, ephemeral("true"))
    end
  end)

  it("refuses to go around a parent proxy, and doesn't show its address", function()
    local config = '{"network": {"parentProxy": {"http": "http://me:hush@127.0.0.1:1"}}}'
    files.write(world.home .. "/.pi/agent/sandbox.json", config)
    expect.omits(expect.refusal(ephemeral("true"), "parent_proxy").stderr, "hush")
    set_policy("{ network = { allowed_domains = { replace = true } } }")
    expect.exit(0, ephemeral("true"))
  end)

  it("refuses a list that leaves the project out, where the home mount gives it", function()
    files.mkdir(world.project .. "/build")
    for _, list in ipairs({ "{ replace = true }", '{ "build", replace = true }' }) do
      set_policy(("{ filesystem = { allow_write = %s } }"):format(list))
      expect.refusal(in_machine("touch file"), "cannot enforce allow_write", "--image")
      expect.mentions(expect.failure(ephemeral("touch file")).stderr, "Read-only")
    end
    for _, rule in ipairs({ ".", "./", "~" }) do
      set_policy(("{ filesystem = { allow_write = { %q, replace = true } } }"):format(rule))
      expect.exit(0, in_machine("touch file"))
    end

    expect.success(world:pcsh({ "create", "alpine", "box", "--home-mount", "ro" }))
    local config = world.home .. "/.pi/agent/sandbox.json"
    set_policy("{}")
    files.write(config, '{"filesystem": {"allowWrite": []}}')
    expect.refusal(in_machine("true"), "cannot enforce allow_write")
    expect.success(world:run({ "true" }, { on = "box" }))
    files.write(config, '{"filesystem": {"allowWrite": [], "allowRead": []}}')
    expect.refusal(world:run({ "true" }, { on = "box" }), "cannot enforce allow_read")
  end)

  it("takes no offence at a switch that a later layer turned off", function()
    local switch = 'require("pcsh").policy({ filesystem = { ssh_agent = %s } })\n'
    local file = world.home .. "/.config/pcsh/init.lua"
    files.write(file, switch:format(true) .. switch:format(false))
    expect.exit(0, in_machine("true"))
    files.write(file, switch:format(false) .. switch:format(true))
    expect.refusal(in_machine("true"), "ssh_agent", "init.lua:2")
  end)

  it("gives a warning about the policy, once", function()
    files.write(world.home .. "/.pi/agent/sandbox.json", '{"netwerk": {}}')
    expect.mentions(expect.exit(0, ephemeral("true")).stderr, "warning", "netwerk")
    assert.equal("", expect.exit(0, ephemeral("true")).stderr)
  end)

  it("shares no more than a list that was replaced still holds", function()
    local notes = files.mkdir(world.home .. "/notes")
    local script = "touch file 2>&-; touch build/file 2>&-; touch ../notes/file 2>&-; ls"
    files.mkdir(world.project .. "/build")
    local config = [[
require("pcsh").policy({ filesystem = { allow_write = { "~/notes" } } })
require("pcsh").policy({ filesystem = { allow_write = { "build", replace = true } } })]]
    files.write(world.home .. "/.config/pcsh/init.lua", config)
    expect.output("build\n", ephemeral(script))
    assert.same({ { "build", "build/file" }, {} }, { files.tree(world.project), files.list(notes) })
  end)
end)
