local World = require("support.world")
local expect = require("support.expect")

for _, on in ipairs(World.TARGETS) do
  describe("the environment of a run, " .. on.label, function()
    local world = World.per_spec()

    local function environment(env, ...)
      local result = world:run({ "env", "-0" }, { on = on, env = env, flags = { ... } })
      local variables = {}
      for name, value in expect.success(result):gmatch("([^=]*)=([^\0]*)\0") do
        variables[name] = value
      end
      return variables
    end

    it("has the host's terminal, locale and CI settings", function()
      local allowed = {
        TERM = "vt100",
        COLORTERM = "truecolor",
        LANG = "C",
        LC_TIME = "C",
        TZ = "UTC",
        NO_COLOR = "1",
        CI = "true",
      }
      local inside = environment(allowed)
      for name, value in pairs(allowed) do
        assert.equal(value, inside[name], name)
      end
      expect.mentions(inside.PATH, "/usr/bin")
    end)

    it("has the places of toolchains, and no search path for modules", function()
      local inside = environment({ DOTNET_ROOT = "/opt/a", OCAMLLIB = "/opt/b", PYTHONPATH = "/c" })
      assert.same(
        { "/opt/a", "/opt/b" },
        { inside.DOTNET_ROOT, inside.OCAMLLIB, inside.PYTHONPATH }
      )
    end)

    it(
      "has none of the host's tokens, in the command or in any process it can see #root",
      function()
        local env = { GITHUB_TOKEN = "hunter2", SSH_AUTH_SOCK = "hunter2", WHATEVER = "hunter2" }
        local search = { "sh", "-c", "env; cat /proc/[0-9]*/environ 2>/dev/null; true" }
        expect.mentions(expect.success(world:host({ "env" }, { env = env })), "hunter2")
        expect.omits(expect.success(world:run(search, { on = on, env = env })), "hunter2")
      end
    )

    it("takes --env KEY=VALUE, and --env KEY for the host's value, for that run alone", function()
      local inside =
        environment({ TOKEN = "host's" }, "--env", "A=b=c d", "--env=TOKEN", "--env=E=")
      assert.same({ "b=c d", "host's", "" }, { inside.A, inside.TOKEN, inside.E })
      assert.is_nil(environment({ TOKEN = "host's" }).TOKEN)
    end)
  end)
end

describe("pcsh itself", function()
  local world = World.per_spec()

  it("sets PWD to where the command starts, for programs other than a shell", function()
    expect.output(world.project .. "\n", world:run({ "printenv", "PWD" }))
    expect.output("/tmp\n", world:run({ "printenv", "PWD" }, { flags = { "--workdir", "/tmp" } }))
  end)

  it("gives a home to an account whose own is /dev/null", function()
    local env = { HOME = "/dev/null", XDG_DATA_HOME = world.home .. "/data" }
    expect.output("/home/sandbox\n", world:sh("touch ~/file && echo ~", { env = env }))
  end)

  it("runs nothing from a folder that was removed, unless it is told where", function()
    local via = { "sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh" }
    expect.refusal(world:run({ "pwd" }, { via = via }), "was removed")
    expect.refusal(world:run({ "pwd" }, { via = via, flags = { "--workdir", "." } }), "was removed")
    expect.refusal(world:run({ "pwd" }, { via = via, on = "dev" }), "was removed")
    assert.same({}, world:machines())
    expect.output("/tmp\n", world:run({ "pwd" }, { via = via, flags = { "--workdir", "/tmp" } }))
  end)

  it("needs no variable but HOME", function()
    local env = {}
    for name in pairs(world.env) do
      env[name] = name == "HOME" and world.home
    end
    expect.output("hello\n", world:run({ "echo", "hello" }, { on = "dev", env = env }))
    assert.equal("running", world:machine("dev").status)
  end)

  it("is one file that works from anywhere, whatever Lua's variables say", function()
    local copy = world.root .. "/copy-of-pcsh"
    expect.success(world:host({ "cp", World.PCSH, copy }))
    local env = { LUA_INIT = "os.exit(9)", LUA_PATH = "/none/?.lua", LUA_CPATH = "/none/?.so" }
    local argv = { copy, "run", "--image", "host", "--", "echo", "hello" }
    expect.output("hello\n", world:host(argv, { env = env }))
  end)
end)
