local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")

describe("what a command leaves for later", function()
  local world = World.per_spec()

  before_each(function()
    world:git({ "init", "-q" })
  end)

  -- Refused unattended, and written once that very file is allowed.
  local function expect_asked(name)
    local target = world.project .. "/" .. name
    local script = 'mkdir -p "${0%/*}"; echo "# text" >>"$0"'
    local result = expect.failure(world:run({ "sh", "-c", script, target }))
    expect.mentions(result.stderr, "blocked: write")
    assert.equal("ask", (policy.check(world, "write", target)))
    expect.exit(0, world:pcsh({ "allow", "write", target }))
    expect.success(world:run({ "sh", "-c", script, target }))
    expect.mentions(files.read(target), "# text")
  end

  it("is no HEAD that would make the project's top a repository", function()
    expect_asked("HEAD")
    expect.success(world:sh("mkdir docs && touch docs/HEAD"))
  end)

  it("is no script that a hook links to", function()
    files.write(world.project .. "/scripts/check", "#!/bin/sh\n")
    files.link(world.project .. "/.git/hooks/pre-commit", "../../scripts/check")
    expect.success(world:sh("touch scripts/other"))
    expect_asked("scripts/check")
  end)

  it("is no hook in the folder that the user's own config names", function()
    files.write(world.home .. "/.gitconfig", "[core]\nhooksPath = .githooks\n")
    files.mkdir(world.project .. "/.githooks")
    expect_asked(".githooks/pre-commit")
    expect.failure(world:sh("touch .githooks/pre-push"))
  end)

  it("is no file that git's config includes, or is a link to", function()
    world:git({ "config", "include.path", "../team.gitconfig" })
    expect_asked("team.gitconfig")
    files.link(world.home .. "/.gitconfig", files.write(world.project .. "/gitconfig", ""))
    expect_asked("gitconfig")
  end)

  it("is no hook or setting of a repository that a .git file names", function()
    assert(os.rename(world.project .. "/.git", world.project .. "/.bare"))
    files.write(world.project .. "/.git", "gitdir: ./.bare\n")
    expect.failure(world:sh("touch .bare/hooks/pre-commit"))
    expect.success(world:sh("touch .bare/description"))
    expect_asked(".bare/config")
  end)

  it("is no change to the config of a project inside this one", function()
    local nested = files.write(world.project .. "/part/pcsh.lua", "")
    expect.failure(world:sh("rm part/pcsh.lua || mv part other"))
    assert.is_true(files.exists(nested))
    expect_asked("part/pcsh.lua")
    files.mkdir(world.project .. "/part/.pi")
    expect_asked("part/.pi/sandbox.json")
  end)

  it("is no link that leads another project's rule to home or to a key", function()
    local key = files.write(world.home .. "/.ssh/id", "key")
    local notes = files.write(world.home .. "/notes/text", "notes")
    local other = { cwd = files.mkdir(world.home .. "/other") }
    local function read_through(folder, file)
      expect.success(world:run({ "ln", "-sfn", folder, "dist" }))
      return world:run({ "cat", file }, other)
    end
    policy.rules(world, { allow_read = { world.project .. "/dist" } })
    expect.output("notes", read_through(world.home .. "/notes", notes))
    expect.failure(read_through(world.home .. "/.ssh", key))
    expect.failure(read_through(world.home, notes))
  end)

  it("leaves a store that is itself a link open to a rule that names it", function()
    files.write(world.home .. "/dotfiles/aws/config", "region")
    files.link(world.home .. "/.aws", "dotfiles/aws")
    config.user(world, 'pcsh.policy({ filesystem = { allow_read = { "~/.aws" } } })')
    expect.output("region", world:sh("cat ~/.aws/config"))
  end)

  it("is no marker that makes a project on PATH pass for a toolchain", function()
    local secret = files.write(world.project .. "/.env", "token")
    local bin = files.mkdir(world.project .. "/bin")
    local other = {
      cwd = files.mkdir(world.home .. "/other"),
      env = { PATH = bin .. ":" .. world.env.PATH },
    }
    expect.success(world:sh("touch pyvenv.cfg"))
    expect.failure(world:run({ "cat", secret }, other))
    expect.success(world:host({ "rm", "-rf", ".git" }))
    expect.output("token", world:run({ "cat", secret }, other))
  end)
end)
