local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")

for _, top in ipairs({ "/tmp", "/var/tmp", "/dev/shm" }) do
  describe("a project in the host's " .. top, function()
    local world, outside = World.per_spec(), World.per_spec(top)

    for _, place in ipairs({ "host", "a machine", "an image" }) do
      it("keeps its path, and a write beside it is the host's, on " .. place, function()
        local project = files.mkdir(outside.root .. "/app")
        local on = place == "an image" and images.busybox(world.root .. "/image").target
          or place == "a machine" and "dev"
        local options = { on = on or nil, cwd = project }
        files.write(project .. "/file", "text")
        files.mkdir(outside.root .. "/sibling")
        expect.output(project .. "\n", world:sh("pwd -P", options))
        for _, script in ipairs({ "mv file ..", "mkdir ../new", "echo >../sibling/new" }) do
          expect.mentions(expect.failure(world:sh(script, options)).stderr, "blocked: write")
        end
        options.flags = { "--allow-write", outside.root }
        expect.success(world:sh("mv file ..", options))
        assert.equal("text", files.read(outside.root .. "/file"))
      end)
    end
  end)
end

describe("the host's /tmp and /var/tmp", function()
  local world, short, lasting = World.per_spec(), World.per_spec("/tmp"), World.per_spec("/var/tmp")

  it("are shared each by itself", function()
    local notes =
      { files.write(short.root .. "/note", "a"), files.write(lasting.root .. "/note", "b") }
    local options = { cwd = lasting.project, flags = { "--allow-read", "/tmp" } }
    expect.output("a", world:run({ "cat", notes[1] }, options))
    expect.mentions(expect.failure(world:run({ "cat", notes[2] }, options)).stderr, "blocked: read")
    options = { cwd = short.project, flags = { "--allow-write", "/var/tmp" } }
    expect.output("b", world:run({ "cat", notes[2] }, options))
    expect.failure(world:run({ "cat", notes[1] }, options))
  end)

  it("keep a link of a run's while a machine's other runs come and go", function()
    local link = files.link(lasting.root .. "/link", world.project)
    local options = { on = "dev", flags = { "--allow-read", link } }
    local script = 'echo ready; read go; readlink "$0"'
    local run = world:spawn(world:run_argv({ "sh", "-c", script, link }, options), { stdin = true })
    run:await_output("ready")
    expect.success(world:run({ "true" }, { on = "dev" }))
    run:write("go\n")
    expect.output("ready\n" .. world.project .. "\n", run:wait())
  end)

  it("give no second way to move a folder above the project", function()
    local result = world:run(
      { "mv", "/var" .. short.root, "/var/tmp/moved" },
      { cwd = short.project }
    )
    expect.mentions(expect.failure(result).stderr, "busy")
  end)

  it("keep a write in a folder of theirs from staying in an image", function()
    local on = images.busybox(world.root .. "/image").target
    for _, outside in ipairs({ short, lasting }) do
      local options =
        { on = on, flags = { "--allow-write", files.write(outside.root .. "/old", "") } }
      local result = world:run({ "touch", outside.root .. "/new" }, options)
      expect.mentions(expect.failure(result).stderr, "blocked: write")
      expect.success(
        world:run({ "touch", outside.root .. "/old", outside.root .. "-own" }, options)
      )
    end
  end)

  it("are asked for alike, and a yes shows the file", function()
    local note = files.write(lasting.root .. "/note", "noted")
    local terminal = policy.attend(world, "cat " .. note, { on = "dev" })
    expect.mentions(policy.prompt(terminal, "s"), note)
    expect.mentions(expect.success(terminal:wait()), "noted")
  end)
end)

describe("a project in a writable folder", function()
  local world = World.per_spec()
  local options

  before_each(function()
    local project = files.mkdir(world.home .. "/code/team/app")
    options = { cwd = project, flags = { "--allow-write", "~/code" } }
  end)

  it("can't be moved away from its rules, nor can a folder above it #root", function()
    files.mkdir(world.home .. "/code/other")
    for _, script in ipairs({ "mv ../app ../moved", "mv ../../team ../../moved", "chmod 0 .." }) do
      expect.mentions(expect.failure(world:sh(script, options)).stderr, "busy")
    end
    assert.same({ "app" }, files.list(world.home .. "/code/team"))
    expect.success(world:sh("mv ../../other ../moved && mkdir a && mv a b", options))
  end)

  it("gets no pcsh.lua or repository above it, which would make that the project", function()
    for _, script in ipairs({ "touch ../pcsh.lua", "touch ../../pcsh.lua", "git init -q .." }) do
      expect.mentions(expect.failure(world:sh(script, options)).stderr, "protected")
    end
    expect.success(world:sh("git init -q ../other && touch ../other/pcsh.lua", options))
    expect.refusal(
      world:pcsh({ "allow", "write", "../pcsh.lua" }, { cwd = options.cwd }),
      "protected"
    )
  end)

  it("has what its hooks and its config lead to there asked for", function()
    local hook = files.write(world.home .. "/code/shared/hook", "")
    local included = files.write(world.home .. "/code/shared/settings", "")
    world:git({ "init", "-q", options.cwd })
    world:git({ "-C", options.cwd, "config", "include.path", included })
    files.link(options.cwd .. "/.git/hooks/pre-commit", hook)
    for _, file in ipairs({ hook, included }) do
      local script = "echo '#' >>" .. file
      expect.mentions(expect.failure(world:sh(script, options)).stderr, "git's config and hooks")
      expect.exit(0, world:pcsh({ "allow", "write", file }, { cwd = options.cwd }))
      expect.success(world:sh(script, options))
    end
    options.flags = { "--allow-write", "~" }
    world:git({ "config", "--global", "include.path", files.write(world.home .. "/.more", "") })
    expect.success(world:sh("git config --global a.b c && git config -f ~/.more a.b c", options))
  end)
end)

describe("a project that lies deeper in home", function()
  local world = World.per_spec()

  it("keeps the folders that stand in for those above it in their place", function()
    local options = { cwd = files.mkdir(world.home .. "/code/app") }
    expect.mentions(expect.failure(world:sh("mv ~/code ~/moved", options)).stderr, "busy")
    expect.success(world:sh("mkdir ~/own && mv ~/own ~/moved", options))
  end)

  it("keeps those above another work tree's mark too", function()
    world:git({ "init", "-q" })
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "worktree", "add", "-q", "--detach", world.home .. "/trees/other" })
    expect.mentions(expect.failure(world:sh("mv ~/trees ~/moved")).stderr, "busy")
  end)
end)

describe("a project in a folder of the tools'", function()
  local world = World.per_spec()

  it("has no folder made beside it inside, where tools still make theirs", function()
    world:create("box", "--home-mount", "none")
    local options = { on = "box", cwd = files.mkdir(world.home .. "/.local/src/app") }
    expect.mentions(expect.failure(world:sh("mkdir ../build", options)).stderr, "blocked: write")
    options.cwd = files.mkdir(world.home .. "/.local/share/app")
    expect.success(world:sh("mkdir -p ~/.local/share/tool", options))
  end)

  it("has a rule named that hides a part of a shared cache", function()
    files.write(world.home .. "/.cache/builds/other/file", "")
    policy.rules(
      world,
      { allow_write = { "~/.cache/builds" }, deny_read = { "~/.cache/builds/other" } }
    )
    local options = { cwd = files.mkdir(world.home .. "/.cache/builds/app") }
    expect.mentions(expect.failure(world:sh("echo >../other/new", options)).stderr, "deny_read")
    expect.success(world:sh("echo >../new", options))
  end)
end)

describe("a project that a rule hides", function()
  local world = World.per_spec()

  it("has that rule named when a run can't start in it", function()
    world:git({ "init", "-q" })
    policy.rules(world, { deny_read = { "~/project" } })
    local result = world:run({ "true" }, { cwd = files.mkdir(world.project .. "/part") })
    expect.refusal(result, "which the policy hides", "deny_read ~/project")
  end)
end)
