local World = require("support.world")
local expect = require("support.expect")

local COMMANDS = { "status", "list", "create", "run", "shell", "stop", "remove", "tool" }

describe("the command line", function()
  local world = World.per_spec()

  it("has a version", function()
    assert.matches("^pcsh %d+%.%d+", expect.success(world:pcsh({ "--version" })))
  end)

  it("lists every command under help, -h and --help", function()
    local help = expect.success(world:pcsh({ "help" }))
    expect.mentions(help, table.unpack(COMMANDS))
    expect.output(help, world:pcsh({ "-h" }))
    expect.output(help, world:pcsh({ "--help" }))
  end)

  it("has help for each command, which does nothing else", function()
    for _, command in ipairs(COMMANDS) do
      local help = expect.success(world:pcsh({ "help", command }))
      expect.mentions(help, "pcsh " .. command)
      expect.output(help, world:pcsh({ command, "--help" }))
    end
    assert.same({}, world:machines())
  end)

  it("takes a command's own word after help", function()
    expect.mentions(expect.success(world:pcsh({ "help", "image", "pull" })), "prune")
    expect.refusal(world:pcsh({ "help", "do", "nothing" }), '"nothing"')
  end)

  it("takes ~ in --workdir for home", function()
    expect.output(world.home .. "\n", world:run({ "pwd" }, { flags = { "--workdir=~" } }))
    expect.output(
      world.project .. "\n",
      world:run({ "pwd" }, { flags = { "--workdir=~/project" } })
    )
  end)

  it("names a command's flags in its help", function()
    local run = expect.success(world:pcsh({ "help", "run" }))
    expect.mentions(run, "--image", "--size", "--workdir", "--env", "--timeout")
    local create = expect.success(world:pcsh({ "help", "create" }))
    expect.mentions(create, "--size", "--cpus", "--memory", "--home-mount", "--set-default")
  end)

  it("takes the aliases ls, exec, rm and delete", function()
    world:create("one")
    world:create("two")
    expect.output(expect.success(world:pcsh({ "list" })), world:pcsh({ "ls" }))
    expect.output("hello\n", world:pcsh({ "exec", "one", "--", "echo", "hello" }))
    expect.success(world:pcsh({ "rm", "one", "--force" }))
    expect.success(world:pcsh({ "delete", "--force", "two" }))
    assert.same({}, world:machines())
  end)

  it("takes flags before, between and after the other words", function()
    expect.success(
      world:pcsh({ "create", "--cpus=1", "host", "--set-default", "box", "--memory", "1G" })
    )
    local box = world:machine("box")
    assert.same({ 1, true, 1 << 30 }, { box.cpus, box.isDefault, box.memory })
  end)

  it("suggests the nearest command, flag, tier and machine", function()
    expect.refusal(world:pcsh({ "craete" }), "did you mean", "create")
    expect.refusal(
      world:run({ "true" }, { flags = { "--timeuot=1s" } }),
      "did you mean",
      "--timeout"
    )
    expect.refusal(world:run({ "true" }, { flags = { "--size", "smal" } }), "did you mean", "small")
    world:create("website")
    expect.refusal(world:run({ "true" }, { on = "websiet" }), "did you mean", "website")
  end)

  it("prints the corrected command when -- is missing, and runs nothing", function()
    expect.refusal(world:pcsh({ "run", "dev", "uname", "-a" }), "pcsh run dev -- uname -a")
    expect.refusal(world:pcsh({ "run", "--image", "host", "ls" }), "pcsh run --image host -- ls")
    assert.same({}, world:machines())
  end)

  it("takes no command's -h for its own, nor an image for a command", function()
    expect.refusal(world:pcsh({ "run", "--image", "host", "df", "-h" }), "--image host -- df -h")
    expect.refusal(world:pcsh({ "run", "node", "--help" }), "pcsh run -- node --help")
    expect.mentions(expect.success(world:pcsh({ "run", "dev", "--help" })), "--timeout")
    expect.refusal(world:pcsh({ "run", "oci:x", "ls" }), "pcsh run --image oci:x -- ls")
    require("support.config").untrusted(world, 'pcsh.sandbox("web", {})')
    expect.mentions(expect.exit(0, world:pcsh({ "run", "web", "--help" })).stdout, "--timeout")
  end)

  it("says that a shell takes no command", function()
    expect.refusal(world:pcsh({ "shell", "--", "ls" }), "pcsh run -- ls")
    expect.refusal(world:pcsh({ "shell", "dev", "--", "ls", "-l" }), "pcsh run dev -- ls -l")
    expect.output("1\n", world:pcsh({ "shell", "--", "dev" }, { stdin = "echo 1" }))
  end)

  it("uses no colour on a terminal under NO_COLOR", function()
    local terminal = world:terminal({ World.PCSH, "craete" }, { env = { NO_COLOR = "1" } })
    expect.omits(expect.exit(125, terminal:wait()).stdout, "\27")
  end)

  it("names the long form of a short flag that other tools have", function()
    expect.refusal(world:pcsh({ "rmi", "x" }), "pcsh image remove")
    expect.refusal(world:pcsh({ "cp", "a", "dev:/a" }), "pcsh run NAME -- cp")
    expect.refusal(world:pcsh({ "image", "load" }), "pull docker-archive:FILE")
    expect.refusal(world:pcsh({ "run", "--image", "/saved.tar", "--", "id" }), "docker-archive:")
    expect.refusal(world:pcsh({ "run", "oci:x", "--", "id" }), "pcsh run --image IMAGE")
    expect.refusal(world:pcsh({ "create", "box", "oci:x" }), "pcsh create IMAGE NAME")
    expect.refusal(world:pcsh({ "run", "--user=ada", "--", "id" }), "runuser")
    expect.refusal(world:pcsh({ "run", "pip", "install", "--user" }), "put -- before")
    expect.refusal(world:pcsh({ "rm", "-f", "dev" }), 'did you mean "--force"')
    expect.refusal(world:pcsh({ "run", "-e", "A=1", "--", "true" }), 'did you mean "--env"')
    expect.refusal(world:pcsh({ "run", "rm", "-f", "x" }), "pcsh run -- rm -f x")
    expect.refusal(world:pcsh({ "run", "dev", "git", "diff", "--", "a" }), "dev -- git diff -- a")
    expect.refusal(world:pcsh({ "run", "git", "diff", "--", "a" }), "run -- git diff -- a")
    expect.refusal(world:pcsh({ "policy", "check" }), "read, write or net, and then the target")
    expect.refusal(world:pcsh({ "-V" }), "pcsh --version")
  end)
end)
