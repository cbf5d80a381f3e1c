local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local CHECKOUT = uv.cwd()
local COMPLETIONS = {
  bash = "/share/bash-completion/completions/pcsh",
  zsh = "/share/zsh/site-functions/_pcsh",
  fish = "/share/fish/vendor_completions.d/pcsh.fish",
}

describe("an installed pcsh", function()
  local world = World.per_spec()

  local function host(argv, options)
    options = World.merge({ deadline = 180 }, options or {})
    return expect.success(world:host(argv, options))
  end

  local function install(prefix, destination)
    host({ CHECKOUT .. "/scripts/package/install", World.PCSH, destination or "", prefix })
    return (destination or "") .. prefix
  end

  local function clone()
    local origin, copy = files.mkdir(world.root .. "/origin"), world.root .. "/a clone"
    local parts = { "Makefile", "docs", "lua", "scripts", "src" }
    host(World.join({ "cp", "-R" }, parts, { origin }), { cwd = CHECKOUT })
    for _, args in ipairs({ { "init" }, { "add", "." }, { "commit", "--message", "Start" } }) do
      world:git(args, { cwd = origin })
    end
    world:git({ "clone", "file://" .. origin, copy })
    host({ "rm", "-rf", origin })
    return copy
  end

  local function expect_main_job(prefix)
    local pcsh = prefix .. "/bin/pcsh"
    assert.matches("^Linux dev ", host({ pcsh, "run", "dev", "--", "uname", "-a" }))
    host({ pcsh, "remove", "dev", "--force" })
  end

  it("runs from a clone's `make install`, and from its package, with the clone gone", function()
    local checkout, prefix, root = clone(), world.home .. "/my prefix", world.root .. "/system"
    local make = { "env", "CDPATH=.:/", "make", "-C", checkout, "CFLAGS=-O1 -fPIE" }
    host(World.join(make, { "install", "PREFIX=~/my prefix" }))
    local package = host(World.join(make, { "deb" })):match("Built (%S+deb)")
    files.write(root .. "/var/lib/dpkg/status", "")
    local dpkg =
      { "dpkg", "--root", root, "--log=/dev/null", "--force-not-root", "--force-depends" }
    local as_admin = { env = { PATH = "/usr/sbin:/usr/bin:/sbin:/bin" } }
    host(World.join(dpkg, { "--install", checkout .. "/" .. package }), as_admin)
    host({ "rm", "-rf", checkout })

    expect_main_job(prefix)
    expect_main_job(root .. "/usr")
    local listed = host(World.join(dpkg, { "--listfiles", "pcsh" }))
    expect.mentions(listed, "man1/pcsh-run.1.gz", "vendor-completions/_pcsh", "luals/pcsh.lua")
    expect.mentions(listed, "bash-completion/completions/pcsh", "vendor_completions.d/pcsh.fish")
    local needs = host({ "dpkg-query", "--root", root, "--show", "-f${Depends}", "pcsh" })
    expect.mentions(needs, "libc6", "libarchive", "skopeo")
    expect.mentions(files.read(root .. "/usr/share/doc/pcsh/copyright"), "PUC-Rio", "libuv")
    host(World.join(dpkg, { "--purge", "pcsh" }), as_admin)
    assert.is_false(files.exists(root .. "/usr"))
  end)

  it("has a clean man page for each command, with each flag that its help has", function()
    local options = { env = { MANPATH = install(world.root .. "/prefix") .. "/share/man" } }
    local function page(name)
      local result = world:host({ "man", "--warnings", name }, options)
      assert.equal("", result.stderr)
      return expect.success(result)
    end
    local overview = page("pcsh")
    expect.mentions(overview, "pcsh-run(1)", "micro", "125")
    local commands = expect.success(world:pcsh({ "help" })):match("Commands:(.-)\n\n")
    for name in commands:gmatch("\n  (%S+)") do
      local text = page("pcsh-" .. name)
      expect.mentions(overview, "pcsh-" .. name)
      for flag in expect.success(world:pcsh({ "help", name })):gmatch("\n  (%-%-[%w-]+)") do
        expect.mentions(text, flag)
      end
    end
  end)

  it("has completions, annotations and the Pi extension, under DESTDIR", function()
    local prefix = install("/opt/pcsh", world.root .. "/destination")
    for shell, path in pairs(COMPLETIONS) do
      expect.output(files.read(prefix .. path), world:pcsh({ "completion", shell }))
    end
    assert.matches("---@meta", files.read(prefix .. "/share/pcsh/luals/pcsh.lua"), 1, true)
    for _, name in ipairs(files.tree(CHECKOUT .. "/src/pi")) do
      assert(name == "tsconfig.json" or files.exists(prefix .. "/share/pcsh/pi/" .. name), name)
    end
  end)

  it("can be read by everyone whatever the umask, and has what its manual links to", function()
    local top, script = world.root .. "/new", CHECKOUT .. "/scripts/package/install"
    host({ "sh", "-c", 'umask 077; exec "$@"', "sh", script, World.PCSH, "", top .. "/prefix" })
    assert.equal("", host({ "find", top, "!", "-perm", "-o=r" }))
    local manual = top .. "/prefix/share/doc/pcsh/"
    for _, page in ipairs(files.list(manual)) do
      local text = page:find("%.md$") and files.read(manual .. page) or ""
      for target in text:gmatch("%]%(([%w_][%w_./-]*)[#)]") do
        assert(files.exists(manual .. target), target)
      end
    end
  end)

  it("has nothing of the installer's own config in its pages", function()
    local config = 'require("pcsh").command("mine", { help = "Mine", run = function() end })'
    files.write(world.home .. "/.config/pcsh/init.lua", config)
    expect.mentions(expect.success(world:pcsh({ "help" })), "mine")
    assert.is_false(files.exists(install(world.root .. "/prefix") .. "/share/man/man1/pcsh-mine.1"))
  end)

  it("keeps the machines beside it in ~/.local through a new install and an uninstall", function()
    local prefix = install(world.home .. "/.local")
    assert.equal("700\n", host({ "stat", "-c", "%a", world.state }))
    host({ prefix .. "/bin/pcsh", "run", "dev", "--", "sh", "-c", "echo kept >/tmp/note" })
    install(prefix)
    host({ CHECKOUT .. "/scripts/package/uninstall", "", prefix })
    expect.output("kept\n", world:run({ "cat", "/tmp/note" }, { on = "dev" }))
    local left =
      host({ "find", prefix, "-path", world.state, "-prune", "-o", "-type", "f", "-print" })
    assert.equal("", left)
    assert.is_false(files.exists(world.state .. "/luals"))
  end)
end)
