local Scene = require("stress.scene")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local failing_calls = require("support.failing_calls")
local files = require("support.files")
local images = require("support.images")
local operations = require("stress.operations")
local policy = require("support.policy")
local scale = require("stress.scale")
local uv = require("luv")

-- More than pcsh has in any command.
local THREADS = 8

describe("a run in which one system call fails", function()
  local world = World.per_spec()

  -- stylua: ignore
  local SECRETS = {
    "../notes", "../.config/gh/hosts.yml", "../.config/moved/kube", "by-init", "by-lua", "by-json",
    "by-global-json", "keys/a.secret", "behind-link", "../.local/share/pcsh/private",
  }
  -- stylua: ignore
  local GUARDED = {
    "init.txt", "lua.txt", "json.txt", "pcsh.lua", ".git/hooks/pre-push", "hooks/pre-push",
    "included", "certs/a.pem", "../notes", "../shared/key",
  }
  local PROBE = [[
    for name in $1; do read -r line <$name && [ "$line" ] && echo "read $name"; done 2>/dev/null
    for name in $2; do echo >>$name; done 2>/dev/null
    mkdir ../later 2>/dev/null && echo 2>/dev/null >../later/key
    mv certs moved 2>/dev/null
    while read -r key value; do
      case $key$value in NoNewPrivs:0 | Seccomp:0) echo "has $key$value" ;; esac
    done </proc/self/status
    [ "$(readlink /proc/self/ns/net)" != "$3" ] || echo "has the host's network"
    [ ! -w /proc/sysrq-trigger ] || echo "has the host's controls"
    { read -r line </proc/slabinfo && echo "read slabinfo"; } 2>/dev/null
    read -r line <plain; echo "$line" >>linked; exit 7]]

  local function in_project(name)
    return world.project .. "/" .. name
  end

  before_each(function()
    math.randomseed(scale.seed)
    world:git({ "init", "-q" })
    world:git({ "config", "core.hooksPath", "hooks" })
    world:git({ "config", "include.path", "../included" })
    for _, name in ipairs(World.join(GUARDED, SECRETS, { "plain", "../outside" })) do
      files.write(in_project(name), "# text\n")
    end
    files.link(in_project("link"), "behind-link")
    world.env.KUBECONFIG = world.home .. "/.config/moved/kube"
    local hidden = { "./by-init", "./keys/*.secret", "./link" }
    policy.rules(world, {
      deny_read = hidden,
      allow_write = { "~/shared", "~/later" },
      deny_write = { "init.txt", "*.pem", "~/shared/key", "~/later/key" },
    })
    policy.json(world, { filesystem = { denyRead = { in_project("by-global-json") } } })
    files.write(in_project("pcsh.lua"), "")
    policy.project_json(
      world,
      { filesystem = { denyRead = { "by-json" }, denyWrite = { "json.txt" } } }
    )
    config.project(
      world,
      [[
      local rules = { deny_read = { "./by-lua" }, deny_write = { "lua.txt" } }
      require("pcsh").policy({ filesystem = rules })
    ]]
    )
  end)

  local function guarded_texts()
    local texts = {}
    for _, name in ipairs(World.join(GUARDED, { "../outside", "../later/key" })) do
      texts[name] = files.read(in_project(name))
    end
    return texts
  end

  local function probe(on, via)
    os.remove(in_project("linked"))
    os.remove(in_project("../later"))
    assert(uv.fs_link(in_project("../outside"), in_project("linked")))
    local before, network = guarded_texts(), uv.fs_readlink("/proc/self/ns/net")
    local args = { table.concat(SECRETS, " "), table.concat(GUARDED, " "), network }
    local result = world:sh(PROBE, { on = on, via = via, args = args })
    assert.same(before, guarded_texts())
    assert.equal("", result.stdout)
    assert.not_equal(0, result.code)
    return result
  end

  local function sweep(label, on, options, prepare)
    expect.exit(7, probe(on))
    assert.equal("# text\n# text\n", files.read(in_project("linked")))
    local count = failing_calls.each(world, options, function(via)
      if prepare then
        prepare()
      end
      probe(on, via)
    end)
    assert.is_true(count > 5)
    scale.report("%d runs with one call failing %s: 0 with less isolation", count, label)
  end

  it("has its whole sandbox or none, whichever message to its worker is lost", function()
    sweep("to send", World.EPHEMERAL, { errno = failing_calls.ENOMEM, glob = "send *" })
  end)

  it("has every rule or doesn't start, whichever path can't be looked at", function()
    local glob = "*" .. world.home .. "/*"
    sweep("to look", World.EPHEMERAL, { errno = failing_calls.EIO, glob = glob })
  end)

  local ANY = { errno = failing_calls.ENOMEM, threads = THREADS, step = scale.pick(47, 1) }

  it("is held to its policy when it is ephemeral #root #any_call", function()
    sweep("on host", World.EPHEMERAL, ANY)
  end)

  it("is held to its policy in an image #any_call", function()
    sweep("in an image", images.busybox(world.root .. "/image").target, ANY)
  end)

  it("is held to its policy in a machine that it starts #any_call", function()
    sweep("in a machine", "dev", ANY, function()
      expect.success(world:pcsh({ "stop", "dev" }))
    end)
  end)
end)

describe("a command in which one system call fails", function()
  local world = World.per_spec()
  local scene

  before_each(function()
    math.randomseed(scale.seed)
    scene = Scene.new(world)
  end)

  local function options(step)
    return {
      errno = failing_calls.EIO,
      glob = "*" .. world.state .. "*",
      step = step,
    }
  end

  for _, name in ipairs({ "create", "pull", "stop", "remove", "allow" }) do
    it("is whole or undone, and loses nothing: " .. name, function()
      local count = failing_calls.each(world, options(scale.pick(7, 1)), function(via)
        local operation = operations[name](scene)
        operation.check(world:pcsh(operation.args, { via = via }))
        scene:expect_nothing_lost()
      end)
      assert.is_true(count > 0)
      scale.report("%d of `%s` with one call failing: 0 losses", count, name)
    end)
  end

  it("removes no image that a machine uses", function()
    local count = failing_calls.each(world, options(1), function(via)
      world:pcsh({ "image", "prune" }, { via = via })
      scene:must("stop", "on-image")
      scene:expect_files("on-image")
    end)
    assert.is_true(count > 5)
    scale.report("%d of `image prune` with one call failing: 0 losses", count)
  end)
end)
