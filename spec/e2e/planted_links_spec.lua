-- The broker opens the links in /proc, so a command must have no say in what is there.
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

local KERNEL_FOLDERS = "stat -c %F /proc /sys /dev; stat -f -c %T /proc"
local ALL_REAL = "directory\ndirectory\ndirectory\nproc\n"
local MOUNTS_IN_PROC = 'grep -c " /proc/[0-9]" /proc/self/mountinfo; :'

describe("a link where pcsh mounts", function()
  local world = World.per_spec()

  local function build(layer)
    return images.busybox(world.root .. "/image", { layer })
  end

  local function create(layer)
    expect.success(world:pcsh({ "create", build(layer).reference, "box" }))
    return { on = "box" }
  end

  it("never stands for /proc, /sys or /dev #root", function()
    local layer = { { "real/" }, { "proc", symlink = "/real" }, { "dev", symlink = "real" } }
    layer[4] = { "sys", "a file" }
    for _, options in ipairs({ { on = build(layer).target }, create(layer) }) do
      expect.output(ALL_REAL, world:sh(KERNEL_FOLDERS .. "; ls /real", options))
      expect.mentions(expect.failure(world:sh("mv /proc /old", options)).stderr, "busy")
    end
  end)

  it("leads no share into /proc, whether an image or a command made it #root", function()
    files.write(world.home .. "/.config/tool/rc", "shown\n")
    local look, seen = "cat ~/.config/tool/rc; " .. MOUNTS_IN_PROC, "shown\n0\n"
    local image = build({
      { "h/.config", symlink = "/proc/self/fd" },
      { world.home:sub(2), symlink = "/dev/../h" },
    })
    expect.output(seen, world:sh(look, { on = image.target }))

    local in_box = create({})
    local plant = 'mkdir /h && ln -s /proc/self/fd /h/.config && mv ~ ~/../old && ln -s "$1" ~'
    for _, way in ipairs({ "/dev/../h", "/proc/self/..", "/proc/self/fd" }) do
      -- A run in the project can't move the folders above it.
      expect.exit(0, world:sh(plant, { on = "box", args = { way }, cwd = world.home }))
      expect.output(seen, world:sh(look .. "; rm -rf /h ~/../old 2>&-; :", in_box))
    end
  end)

  it("to the root puts no project over /proc", function()
    local project = files.mkdir(world.home .. "/proc")
    files.write(project .. "/note", "within\n")
    local on = build({ { world.home:sub(2), symlink = "/" } }).target
    local result = world:sh("cat note; " .. KERNEL_FOLDERS, { on = on, cwd = project })
    expect.output("within\n" .. ALL_REAL, result)
  end)

  it("has pcsh make and remove nothing in a shared folder", function()
    local out = files.mkdir(world.home .. "/out")
    files.link(out .. "/hosts", "/nowhere")
    local options = create({})
    options.flags = { "--allow-write", out }
    options.args = { out }
    expect.success(world:sh('mv /etc /old && ln -s "$1" /etc', options))
    expect.output("/nowhere\n", world:run({ "readlink", "/etc/hosts" }, options))
    assert.same({ "hosts" }, files.list(out))
  end)

  it("can't have the broker take another folder for the project #root", function()
    files.mkdir(world.project .. "/.git")
    local name, input = world.project:match("[^/]+$"), files.write(world.root .. "/input", "kept")
    -- Home is /a until the project's .git covers the link, and then it is the root.
    local on = build({
      { "a/q/r/s/" },
      { "a/" .. name .. "/.git", symlink = "/a/q/r/s" },
      { world.home:sub(2), symlink = "/a/" .. name .. "/.git/../../.." },
      { name, symlink = world.root:match("^/[^/]+") },
    }).target
    local argv = world:run_argv({ "sh", "-c", "echo changed >/proc/self/fd/0" }, { on = on })
    expect.refusal(world:host(World.join({ "sh", "-c", 'exec "$@" <"$0"', input }, argv)), "links")
    assert.equal("kept", files.read(input))
  end)

  it("can't give a stream's path to the project", function()
    local name = world.project:match("[^/]+$")
    local input = files.write(world.root .. "/" .. name .. "/input", "kept")
    local on = build({ { world.home:sub(2), symlink = world.root } }).target
    local script = "echo made >note; rm ~; echo changed >/proc/self/fd/0"
    local argv = world:run_argv({ "sh", "-c", script }, { on = on })
    world:host(World.join({ "sh", "-c", 'exec "$@" <"$0"', input }, argv))
    assert.same({ "kept", "made\n" }, { files.read(input), files.read(world.project .. "/note") })
  end)

  it("and a name that is gone, open no stream for writing", function()
    files.write(world.project .. "/.env", "kept")
    local argv = world:run_argv({ "sh", "-c", "echo changed >/proc/self/fd/0" })
    local script = 'exec <.env; rm .env; "$@" 2>&-; cat'
    expect.output("kept", world:host(World.join({ "sh", "-c", script, "sh" }, argv)))
  end)

  it("at /dev/ptmx is not followed for a later run's terminal", function()
    expect.success(world:run({ "ln", "-sf", "/dev/null", "/dev/ptmx" }, { on = "dev" }))
    local terminal = world:terminal(world:run_argv({ "tty" }, { on = "dev" }))
    expect.mentions(expect.success(terminal:wait()), "/dev/pts/")
  end)

  it("is left as it is if it is a shell's start-up file", function()
    local options = create({})
    expect.success(world:sh("ln -s /nowhere ~/.zlogin", options))
    local terminal = world:terminal({ World.PCSH, "shell", "box", "--env", "SHELL=/bin/zsh" })
    terminal:type("exit\n")
    expect.success(terminal:wait())
    expect.output("/nowhere\n", world:sh("readlink ~/.zlogin", options))
  end)

  it("covers no file of the project", function()
    local note = files.write(world.project .. "/note", "mine\n")
    local on = build({ { "etc/hosts", symlink = note } }).target
    expect.output("mine\n2\n", world:sh("cat note; grep -c localhost /etc/hosts", { on = on }))
  end)
end)

describe("the sandbox's own /var/tmp", function()
  local world = World.per_spec("/var/tmp")

  for _, on in ipairs(World.TARGETS) do
    it("stays, with a project beneath it, " .. on.label, function()
      local script = "echo own >/var/tmp/x && cat /tmp/x && echo made >note && ! touch .env"
      assert.equal("own\n", expect.exit(0, world:sh(script, { on = on })).stdout)
      assert.same({ "note" }, files.list(world.project))
    end)
  end
end)
