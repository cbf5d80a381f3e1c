local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local uv = require("luv")

local TAKE_LEASE = [[
import fcntl, os, signal, sys
signal.signal(signal.SIGIO, signal.SIG_IGN)
fcntl.fcntl(os.open(sys.argv[1], os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
]]

describe("the write rules, which are worked out at a run's first write,", function()
  local world = World.per_spec()

  before_each(function()
    world:git({ "init", "-q" })
    world:git({ "config", "core.hooksPath", "hooks" })
    files.mkdir(world.project .. "/hooks")
  end)

  it("protect all if the command keeps pcsh from reading git's config by a lease", function()
    local script = TAKE_LEASE
      .. [[
for name in "hooks/pre-commit", "plain":
    try: print(open(name, "w").name)
    except PermissionError: pass
sys.exit(1)]]
    assert.equal("plain\n", world:run({ "python3", "-ISc", script, ".git/HEAD" }).stdout)
    local result = world:run({ "python3", "-ISc", script, ".git/config" })
    assert.equal("", result.stdout)
    expect.mentions(result.stderr, "cannot look at", ".git/config", "run the command again")
  end)

  it("protect all if the host has moved the project by then", function()
    local script = "echo began; read go; echo >hooks/pre-commit"
    local run = world:spawn(world:run_argv({ "sh", "-c", script }), { stdin = true })
    run:await_output("began")
    local moved = world.project .. ".moved"
    assert(uv.fs_rename(world.project, moved))
    run:write("go\n")
    expect.mentions(expect.failure(run:wait()).stderr, "the project has been moved")
    assert.same({}, files.list(moved .. "/hooks"))
    expect.success(world:sh("echo >plain", { cwd = moved }))
  end)
end)

describe("the paths that a grant has looked up afresh", function()
  local world = World.per_spec()

  before_each(function()
    policy.rules(world, { deny_read = { "./link" }, allow_write = { "~/out" } })
  end)

  it("still have what a rule's link led to hidden, once the link is gone", function()
    files.link(world.project .. "/link", files.write(world.project .. "/vault/key", "secret"))
    local result = world:sh("rm link && mkdir ~/out && echo granted; ln vault/key own; cat own")
    assert.equal("granted\n", result.stdout)
  end)

  it("are found, as are another run's, although a command has a lease on git's config", function()
    local script = TAKE_LEASE .. [[
print("leased", flush=True)
input()]]
    local argv = { "python3", "-ISc", script, files.write(world.home .. "/.gitconfig", "") }
    local early = world:spawn(
      world:run_argv({ "sh", "-c", "echo >a; echo began; read go; mkdir ~/out" }),
      { stdin = true }
    )
    early:await_output("began")
    world:spawn(world:run_argv(argv), { stdin = true }):await_output("leased")
    early:write("go\n")
    expect.success(early:wait())
    policy.rules(world, {})
    expect.output("ran\n", world:run({ "echo", "ran" }))
  end)
end)
