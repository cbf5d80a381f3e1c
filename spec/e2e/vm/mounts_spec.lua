-- A guest's mounts are made once, and the host's files go on changing beneath them.
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")
local vm = require("support.vm")

local HIDING = 'require("pcsh").policy({ filesystem = { deny_read = { ".env", "later" } } })'

local function replace(path, text)
  assert(uv.fs_rename(files.write(path .. ".new", text), path))
end

describe("a VM machine whose host has changed #kernel", function()
  local world = vm.world()

  local function cat(path)
    return world:run({ "cat", path }, { on = "box" })
  end

  local function boot()
    expect.success(world:pcsh({ "create", "host", "box", "--backend", "vm" }))
  end

  it("refuses runs rather than keep a share that was moved away, or the weaker mode", function()
    local config = 'require("pcsh").policy({ filesystem = { allow_read = { "~/share" } }, %s })'
    files.write(world.home .. "/.config/pcsh/init.lua", config:format("weaker_isolation = true"))
    local note = files.write(world.home .. "/share/note", "shown")
    boot()
    expect.output("shown", cat(note))
    assert(os.rename(world.home .. "/share", world.home .. "/private"))
    expect.refusal(cat(note), "share", "moved or removed", "pcsh stop box")
    files.write(world.home .. "/.config/pcsh/init.lua", config:format(""))
    expect.refusal(cat(note), "weaker_isolation", "pcsh stop box")
  end)

  it("refuses runs rather than show a hidden file that is new", function()
    files.write(world.home .. "/.config/pcsh/init.lua", HIDING)
    local history = files.write(world.home .. "/.local/share/fish/fish_history", "old")
    local secret = files.write(world.project .. "/.env", "old")
    boot()

    replace(history, "new")
    assert.equal("", expect.failure(cat(history)).stdout)
    expect.output("open", cat(files.write(world.project .. "/plain", "open")))

    for _, path in ipairs({ world.project .. "/later", world.home .. "/.config/gh" }) do
      expect.refusal(cat(files.write(path, "new")), path, "pcsh stop box")
      assert(uv.fs_unlink(path))
    end
    expect.output("open", cat("plain"))
    replace(secret, "new")
    expect.refusal(cat(secret), secret, "pcsh stop box")
  end)

  it("refuses runs rather than go on showing what its definition has shut", function()
    local settings = files.write(world.home .. "/.config/tool", "mine")
    local function define(fields)
      local config = 'require("pcsh").sandbox("box", { image = "host", backend = "vm", %s })'
      files.write(world.home .. "/.config/pcsh/init.lua", config:format(fields))
    end
    define("")
    expect.output("mine", cat(settings))
    define('home_mount = "none"')
    expect.refusal(cat(settings), "home_mount", "pcsh stop box")
    define(
      'filesystem = { allow_read = { ".", "~/.config", "~/.local", "Library", replace = true } }'
    )
    expect.refusal(cat(settings), "toolchains", "pcsh stop box")
    define("")
    expect.output("mine", cat(settings))
  end)

  it("notes another proxy, and keeps no proxy's password", function()
    world.env.HTTPS_PROXY = "http://me:hush@127.0.0.1:1"
    local config = '{"network": {"parentProxy": {"http": "http://me:hush@127.0.0.1:%d"}}}'
    files.write(world.home .. "/.pi/agent/sandbox.json", config:format(1))
    boot()
    expect.omits(files.read(world.state .. "/machines/box/guest.json"), "hush")
    assert.equal("", expect.exit(0, cat("/dev/null")).stderr)
    world.env.HTTPS_PROXY = "http://me:hush@127.0.0.1:2"
    expect.mentions(expect.exit(0, cat("/dev/null")).stderr, "HTTPS_PROXY", "pcsh stop box")
    files.write(world.home .. "/.pi/agent/sandbox.json", config:format(2))
    expect.refusal(cat("/dev/null"), "parent_proxy", "pcsh stop box")
  end)

  it("refuses runs rather than leave a new folder of hooks, or of config, unguarded", function()
    world:git({ "init", "-q" })
    local module = files.write(world.home .. "/dotfiles/rules.lua", "")
    require("support.policy").rules(world, { allow_write = { "~/dotfiles" } })
    boot()
    local function write(path)
      return world:sh('mkdir -p "${1%/*}" && echo x >"$1"', { on = "box", args = { path } })
    end
    expect.success(write("hooks/note"))
    world:git({ "config", "core.hooksPath", "hooks" })
    expect.refusal(write("hooks/pre-commit"), world.project .. "/hooks", "pcsh stop box")
    world:git({ "config", "--unset", "core.hooksPath" })
    expect.success(write("hooks/other"))
    local config = files.mkdir(world.home .. "/.config/pcsh")
    expect.success(write(module))
    local link = files.link(config .. "/rules.lua", module)
    expect.refusal(write(module), module, "pcsh stop box")
    assert(os.remove(link))
    assert(uv.fs_symlink(files.mkdir(world.project .. "/mine"), config .. "/lua"))
    expect.refusal(write("mine/a.lua"), "pcsh stop box")
  end)

  it(
    "notes a replaced file that it reads, and refuses a replaced project until it stops",
    function()
      local settings = files.write(world.home .. "/.gitconfig", "old")
      boot()
      replace(settings, "new")
      expect.mentions(expect.exit(0, cat(settings)).stderr, settings, "pcsh stop box")

      assert(uv.fs_rename(world.project, world.project .. ".old"))
      files.write(world.project .. "/file", "new")
      expect.refusal(cat("file"), world.project, "made or replaced")
      expect.success(world:pcsh({ "stop", "box" }))
      expect.output("new", cat("file"))
      expect.output("new", cat(settings))
    end
  )
end)
