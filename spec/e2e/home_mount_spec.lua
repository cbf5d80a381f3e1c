local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

describe("--home-mount", function()
  local world = World.per_spec()
  local diary, settings

  before_each(function()
    diary = files.write(world.home .. "/notes/diary", "diary")
    settings = files.write(world.home .. "/.config/app/rc", "settings")
  end)

  local function cat(path)
    return world:run({ "cat", path }, { on = "box" })
  end

  local function overwrite(path)
    return world:sh('printf changed >"$1"', { on = "box", args = { path } })
  end

  it("ro shows the real home and keeps it unchanged, but for the project #root", function()
    world:create("box", "--home-mount", "ro")
    expect.output("diary", cat(diary))
    overwrite(diary)
    assert.equal("diary", files.read(diary))
    expect.success(overwrite("made"))
    assert.equal("changed", files.read(world.project .. "/made"))
  end)

  it("rw lets the command change the real home, also after a restart #root", function()
    world:create("box", "--home-mount", "rw")
    expect.success(world:pcsh({ "stop", "box" }))
    expect.success(overwrite(diary))
    assert.equal("changed", files.read(diary))
  end)

  it("rw lets it write beside a project that lies deeper, but for deny_write", function()
    world:create("box", "--home-mount", "rw")
    local options = { on = "box", cwd = files.mkdir(world.home .. "/notes/app") }
    expect.success(world:sh("printf changed >../diary && mkdir ../new", options))
    assert.equal("changed", files.read(diary))
    assert.is_true(files.exists(world.home .. "/notes/new"))
    expect.failure(world:sh("touch a.pem", options))
    expect.failure(world:sh("touch ../more", { cwd = options.cwd }))
  end)

  it("in a definition holds for `policy check` and `list` as it is now, as for a run", function()
    for _, mode in ipairs({ "rw", "ro", "rw" }) do
      config.user(world, ('pcsh.sandbox("box", { image = "host", home_mount = %q })'):format(mode))
      local checked = world:pcsh({ "policy", "check", "write", diary, "--machine", "box" })
      assert.same({ mode == "rw", mode == "rw" }, { checked.code == 0, overwrite(diary).code == 0 })
      assert.equal(mode, world:machine("box").homeMount)
    end
  end)

  it("none shows nothing of home but the project", function()
    world:create("box", "--home-mount", "none")
    expect.failure(cat(diary))
    expect.failure(cat(settings))
    expect.output("code", cat(files.write(world.project .. "/file", "code")))
  end)

  it("none drops the defaults that a sandbox.json spells out, and no other rule", function()
    local json = '{"filesystem": {"allowRead": [".", "~/.config", "~/notes"]}}'
    files.write(world.home .. "/.pi/agent/sandbox.json", json)
    world:create("box", "--home-mount", "none")
    expect.failure(cat(settings))
    expect.output("diary", cat(diary))
    expect.output("settings", world:run({ "cat", settings }))
  end)

  for _, mode in ipairs({ "ro", "rw" }) do
    it(mode .. " still hides credential stores and pcsh's state", function()
      local key = files.write(world.home .. "/.ssh/id_ed25519", "secret")
      world:create("box", "--home-mount", mode)
      local command = { "cat", diary, key, world.state .. "/machines/box/machine.json" }
      expect.mentions(expect.success(world:host(command)), "secret", "version")
      assert.equal("diary", world:run(command, { on = "box" }).stdout)
    end)
  end

  it("rw gives no way to write pcsh's config, even before there is any", function()
    world:create("box", "--home-mount", "rw")
    local script = "mkdir -p ~/.config/pcsh; echo '-- planted' >~/.config/pcsh/init.lua; echo tried"
    expect.output("tried\n", world:sh(script, { on = "box" }))
    assert.is_false(files.exists(world.home .. "/.config/pcsh/init.lua"))
  end)
end)
