local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

describe("a user's config", function()
  local world = World.per_spec()

  it("adds and replaces tiers, and a project's replace those", function()
    config.user(world, 'pcsh.tier("huge", { cpus = 16 }) pcsh.tier("tiny", { memory = "1G" })')
    config.project(world, 'pcsh.tier("huge", { cpus = 12 })')
    world:create("a", "--size", "huge")
    world:create("b", "--size", "tiny")
    assert.same({ 12, 1 << 30 }, { world:machine("a").cpus, world:machine("b").memory })
    expect.mentions(expect.success(world:pcsh({ "help" })), "12 CPUs")
  end)

  it("may have rules that a table inherits", function()
    files.write(world.project .. "/secret", "hush")
    config.user(
      world,
      [[local base = { filesystem = { deny_read = { "secret" } }, helper = print }
        pcsh.sandbox("web", setmetatable({ image = "host" }, { __index = base }))]]
    )
    expect.output("hush", world:run({ "cat", "secret" }))
    assert.equal("", expect.failure(world:run({ "cat", "secret" }, { on = "web" })).stdout)
    local script = [[local box <close> = pcsh.temporary()
      local base = { filesystem = { deny_read = { "secret" } } }
      return box:run(setmetatable({ command = { "cat", "secret" } }, { __index = base }))]]
    expect.exit(1, config.run_script(world, script))
  end)

  it("may have a recipe that inherits its function", function()
    local base = "{ run = function() return 7 end }"
    config.user(world, ('pcsh.recipe("x", setmetatable({}, { __index = %s }))'):format(base))
    expect.exit(7, world:pcsh({ "do", "x" }))
  end)

  it("keeps a check on the built-in machine when another has taken its name", function()
    config.user(
      world,
      [[pcsh.check("keep", function(it)
        return it.action == "remove" and it.name == "dev" and "no"
      end)]]
    )
    expect.success(world:run({ "true" }, { on = "dev" }))
    world:create("dev")
    world:create("other")
    expect.refusal(world:pcsh({ "remove", "dev@builtin", "--force" }), '"keep" refused')
    expect.success(world:pcsh({ "remove", "other", "--force" }))
    config.user(world, "")
  end)

  describe("with a back end that misbehaves", function()
    local function backend(methods)
      local text = 'local ok = function() return { exit_code = 0 } end pcsh.backend("odd", { %s })'
      config.user(world, text:format(methods))
    end

    local function create()
      return world:pcsh({ "create", "any", "box", "--backend", "odd" })
    end

    it("has no internal error from what that returns", function()
      backend("run = ok, create = function(record) record.file = io.stdin end")
      expect.refusal(create(), "JSON")
      backend([[run = function() return { exit_code = 3, blocked = { "x" } } end,
        state = function() return { status = "up", memory = "2G" } end]])
      expect.success(create())
      expect.mentions(expect.success(world:pcsh({ "list" })), "unknown")
      assert.equal("", expect.exit(3, world:run({ "true" }, { on = "box" })).stderr)
    end)

    it("says that a machine stays which could not be taken back", function()
      backend('run = ok, start = function() error("one") end, stop = function() error("two") end')
      expect.refusal(create(), "one", "the machine stays", "two")
      backend('run = ok, remove = function() error("three") end')
      local result = config.run_script(world, 'pcsh.temporary({ backend = "odd" })')
      expect.mentions(result.stderr, "stays", "three")
      backend("run = ok")
    end)
  end)

  it("adds and replaces aliases, which may lead to others and never loop", function()
    config.user(
      world,
      [[pcsh.alias("x", { "exec", "--image", "host", "--" })
        pcsh.alias("list", { "list", "--json" })]]
    )
    expect.output("--json\n", world:pcsh({ "x", "echo", "--json" }))
    expect.tool_ok(expect.json(world:pcsh({ "ls" })))
  end)

  it("adds commands, whose flags are in help, and replaces commands and aliases", function()
    config.user(
      world,
      [[pcsh.command("twice", {
          help = "Run it twice", takes_command = true,
          flags = { { name = "image", value = "IMAGE", help = "where" } },
          run = function(args)
            for _ = 1, 2 do
              pcsh.run({ image = args.image, command = args.command, stream = true })
            end
            return 4
          end,
        })
        for _, name in ipairs({ "status", "rm" }) do
          pcsh.command(name, { run = function(args) print("mine", args[1]) end })
        end]]
    )
    local result = world:pcsh({ "twice", "--image=host", "--", "echo", "a" })
    assert.equal("a\na\n", expect.exit(4, result).stdout)
    expect.mentions(expect.success(world:pcsh({ "help" })), "Run it twice")
    expect.mentions(expect.success(world:pcsh({ "help", "twice" })), "--image IMAGE  where")
    expect.refusal(world:pcsh({ "twcie" }), '"twice"')
    expect.output("mine\tnil\n", world:pcsh({ "status" }))
    expect.output("mine\ta\n", world:pcsh({ "rm", "a" }))
  end)

  it("has help survive a command whose choices raise an error", function()
    local command =
      '{ arguments = { { name = "a", choices = function() error("x") end } }, run = print }'
    config.user(world, ('pcsh.command("mine", %s)'):format(command))
    expect.refusal(world:pcsh({ "help", "mine", "word" }), 'mine has no "word"')
  end)

  it("has commands that work in an untrusted project until they run something", function()
    local command = 'function() print(#pcsh.list().machines) pcsh.run({ command = { "true" } }) end'
    config.user(world, ('pcsh.command("mine", { run = %s })'):format(command))
    config.untrusted(world, "")
    local result = expect.exit(1, world:pcsh({ "mine" }))
    assert.equal("0\n", result.stdout)
    expect.mentions(result.stderr, "pcsh trust")
  end)

  describe("adds a check, which", function()
    it("is told the machine also when that is the default", function()
      config.user(
        world,
        [[pcsh.check("prod", function(request)
          return request.action ~= "create" and (request.machine or request.name) == "prod" and "no"
        end)]]
      )
      expect.success(world:pcsh({ "run", "--", "true" }))
      world:create("prod", "--set-default")
      expect.refusal(world:pcsh({ "run", "--", "true" }), '"prod" refused')
      expect.refusal(world:pcsh({ "stop" }), '"prod" refused')
    end)

    it("is told a machine by one name, however that is spelled", function()
      world:create("prod")
      world:create("test")
      config.user(
        world,
        'pcsh.check("prod", function(it) return (it.machine or it.name) == "prod" and "no" end)'
      )
      for _, words in ipairs({ { "run", "--", "true" }, { "stop" }, { "remove", "--force" } }) do
        local function try(name)
          return world:pcsh({ words[1], name, table.unpack(words, 2) })
        end
        expect.refusal(try("prod@created"), '"prod" refused')
        expect.success(try("test@created"))
      end
    end)

    it("is also told the long name by which a machine was given", function()
      config.user(
        world,
        'pcsh.check("a", function(it) return it.machine == "dev@builtin" and "no" end)'
      )
      expect.refusal(world:run({ "true" }, { on = "dev@builtin" }), '"a" refused')
      expect.success(world:run({ "true" }, { on = "dev" }))
    end)

    it("refuses with nil and a message too", function()
      config.user(world, 'pcsh.check("mine", function() return nil, "not today" end)')
      expect.refusal(world:run({ "true" }), "not today")
      config.user(world, 'pcsh.check("mine", function() return nil, { message = "nor now" } end)')
      expect.refusal(world:run({ "true" }), "nor now")
    end)

    it("can't change a request that other checks have passed", function()
      config.user(world, 'pcsh.check("mine", function(request) request.command[2] = "new" end)')
      expect.output("old\n", world:run({ "echo", "old" }))
    end)

    it("can make a request of its own", function()
      config.user(
        world,
        [[pcsh.check("quota", function(request)
          pcsh.map({ 1 }, function() pcsh.list() end)
          return #pcsh.list().machines > 0 and request.action == "create" and "one is enough"
        end)]]
      )
      world:create("first")
      expect.refusal(world:pcsh({ "create", "host", "second" }), "one is enough")
    end)

    it("sees requests from the command line, the tool and recipes", function()
      config.user(
        world,
        [[pcsh.check("no-touch", function(request)
            return request.action == "run" and request.command[1] == "touch" and "hands off"
          end)]]
      )
      expect.refusal(world:run({ "touch", "made" }), "no-touch", "hands off")
      local request = { action = "run", image = "host", command = { "touch", "made" } }
      expect.tool_error("refused", (world:tool(request)))
      local result = config.run_script(world, 'pcsh.run({ command = { "touch", "made" } })')
      expect.mentions(expect.exit(1, result).stderr, "hands off")
      assert.same({}, files.list(world.project))
      expect.success(world:run({ "mkdir", "made" }))
    end)

    for body, words in pairs({ ["request.a.b = 1"] = "index", ["while true do end"] = "loop" }) do
      it("refuses when it fails, as by `" .. body .. "`", function()
        local path =
          config.user(world, ('pcsh.check("odd", function(request)\n%s end)'):format(body))
        expect.refusal(world:run({ "touch", "made" }), '"odd"', path .. ":2:", words)
        assert.same({}, files.list(world.project))
      end)
    end

    it("replaces one of its name, without lifting a size's floor", function()
      config.user(world, 'pcsh.check("mine", function() return "no" end)')
      config.project(world, 'pcsh.check("mine", function() end) pcsh.check("size", function() end)')
      expect.success(world:run({ "true" }))
      expect.refusal(world:run({ "true" }, { flags = { "--memory", "1M" } }), "too small")
    end)
  end)

  describe("adds a back end, which", function()
    local ECHO = { flags = { "--backend", "echo" } }

    local function add(fields)
      local run = "function(plan) return { exit_code = 3, stdout = plan.command[1] } end"
      return config.user(world, ('pcsh.backend("echo", { run = %s,\n%s })'):format(run, fields))
    end

    it("needs only `run`, for ephemeral runs, machines and status", function()
      add("")
      assert.equal("hi", expect.exit(3, world:run({ "hi" }, ECHO)).stdout)
      world:create("box", "--backend", "echo")
      local answer = world:tool({ action = "run", machine = "box", command = { "hi" } })
      assert.same({ 3, "hi" }, { answer.details.exitCode, answer.details.stdout })
      local status = expect.success(world:pcsh({ "status" }))
      expect.mentions(status, "Back end echo: ready", "does not enforce")
      expect.success(world:pcsh({ "remove", "box", "--force" }))
    end)

    it("keeps why a command was ended, and survives a status in another shape", function()
      add([[run = function() return { exit_code = 137, too_much_output = true } end,
        status = function() return { features = { "fast" } } end]])
      world:create("box", "--backend", "echo")
      local answer = world:tool({ action = "run", machine = "box", command = { "hi" } })
      assert.equal("too_much_output", answer.details.code)
      expect.mentions(expect.success(world:pcsh({ "status" })), "fast")
    end)

    it("hands the run's timeout to `pcsh.exec` with the streams", function()
      add("run = function(plan, c) return pcsh.exec({ command = plan.command, io = c.io }) end")
      local brief = { flags = { "--backend", "echo", "--timeout", "100ms" } }
      expect.exit(124, world:run({ "sleep", "600" }, brief))
      local endless = { flags = { "--backend", "echo", "--timeout", "0" } }
      endless.env = { PCSH_TIMEOUT_MS = "1" }
      expect.success(world:run({ "sleep", "0.1" }, endless))
    end)

    it("fails if it says so, also with the exit code 0", function()
      add("run = function() return { ok = false, exit_code = 0 } end")
      expect.exit(1, world:run({ "hi" }, ECHO))
    end)

    it("leaves a machine whose policy can be shown once the back end is gone", function()
      add("")
      world:create("box", "--backend", "echo")
      files.write(world.state .. "/machines/box/grants.json", '{"version": 1, "grants": []}')
      config.user(world, "")
      expect.exit(0, world:pcsh({ "policy", "box" }))
    end)

    it("succeeds by its first value, whatever follows", function()
      add('stop = function() return os.execute("true") end')
      world:create("box", "--backend", "echo")
      expect.success(world:pcsh({ "remove", "box", "--force" }))
    end)

    it("gets the variables that a policy names, beneath the run's own", function()
      add([[run = function(plan) local env = plan.env
        return { exit_code = 0, stdout = env.MY_A .. env.MY_B .. tostring(env.TERM) } end })
        pcsh.policy({ env = { "MY_*" }]])
      local options = World.merge(ECHO, { env = { MY_A = "a", MY_B = "b" } })
      options.flags = World.join(options.flags or {}, { "--env", "MY_B=c" })
      expect.output("acnil", world:run({ "true" }, options))
    end)

    it("fails with a message if its images or its rules do", function()
      add([[images = { list = function() return nil, "offline" end, prune = os.clock },
        enforces = { deny_write = function() error("broken") end } })
        pcsh.policy({ filesystem = { deny_write = { "a" } }]])
      local function image(...)
        return world:pcsh({ "image", "--backend", "echo", ... })
      end
      expect.refusal(image("list"), "failed: offline")
      expect.refusal(image("remove", "app"), "no `remove`")
      expect.refusal(image("prune"), "must return a table")
      expect.refusal(world:run({ "true" }, ECHO), "cannot enforce deny_write", "broken")
    end)

    it("is told what its images should have returned", function()
      add([[images = { list = function() return { "app" } end, prune = function() return {} end,
        remove = function(name) return { removed = { name }, freed = 1024 } end }]])
      local function image(...)
        return world:pcsh({ "image", "--backend", "echo", ... })
      end
      expect.refusal(image("list"), "`list` must return a list of { digest,")
      expect.refusal(image("prune"), "`prune` must return { removed, freed }")
      expect.mentions(expect.success(image("remove", "app")), 'Removed image "app".', "Freed 1")
    end)

    it("is told of each step in a machine's life", function()
      add([[create = function(record) print("create") record.disk = "d1" end,
            start = function(machine) print("start", machine.record.disk) end,
            state = function() return { status = "paused" } end,
            stop = function() print("stop") end, remove = function() print("remove") end]])
      expect.mentions(world:create("box", "--backend", "echo").stdout, "create\nstart\td1\n")
      assert.equal("paused", world:machine("box").status)
      expect.mentions(expect.success(world:pcsh({ "rm", "box", "--force" })), "stop\nremove\n")
    end)

    it("fails with the user's line when it raises an error", function()
      local path = add('run = function() error("broken") end')
      expect.refusal(world:run({ "hi" }, ECHO), '"echo"', path .. ":2: broken")
    end)

    it("is refused a rule that it does not enforce, before a machine is made", function()
      add("")
      config.project(
        world,
        'pcsh.sandbox("web", { backend = "echo", filesystem = { deny_write = { "a" } } })'
      )
      expect.refusal(world:run({ "hi" }, { on = "web" }), "cannot enforce", "deny_write")
      assert.same({}, world:machines())
      add("enforces = { deny_write = true }")
      expect.exit(3, world:run({ "hi" }, { on = "web" }))
    end)

    it("is refused a size that must hold, unless it says that it enforces one", function()
      local sized = { flags = { "--backend", "echo", "--size", "micro" } }
      config.project(world, "pcsh.policy({ require_limits = true })")
      add("")
      expect.exit(3, world:run({ "hi" }, ECHO))
      expect.refusal(world:run({ "hi" }, sized), "cannot enforce require_limits")
      add("enforces = { require_limits = true }")
      expect.exit(3, world:run({ "hi" }, sized))
    end)

    it("is refused an emptied allow_write, unless it says that it enforces that list", function()
      config.project(world, "pcsh.policy({ filesystem = { allow_write = { replace = true } } })")
      add("")
      expect.refusal(world:run({ "hi" }, ECHO), "cannot enforce allow_write")
      add("enforces = { allow_write = true }")
      expect.exit(3, world:run({ "hi" }, ECHO))
    end)

    it("can be given a grant while the policy requires limits", function()
      add("enforces = { allow_read = true } }) pcsh.policy({ require_limits = true")
      world:create("box", "--backend", "echo", "--set-default")
      expect.success(world:pcsh({ "allow", "read", files.mkdir(world.home .. "/notes") }))
    end)

    it("never has an exit code that is none pass for success", function()
      for _, code in ipairs({ "256", "1.5", '"x"' }) do
        add(("run = function() return { exit_code = %s } end"):format(code))
        expect.refusal(world:run({ "hi" }, ECHO), "exit_code")
      end
    end)

    it("leaves, once it is gone, a machine that --force still removes", function()
      local path = add("")
      world:create("box", "--backend", "echo")
      os.remove(path)
      expect.mentions(expect.exit(0, world:pcsh({ "remove", "box", "--force" })).stderr, '"echo"')
      assert.same({}, world:machines())
    end)

    it("leaves, once it is gone, a machine that a yes removes", function()
      local path = add("")
      world:create("box", "--backend", "echo")
      os.remove(path)
      local terminal = world:terminal({ World.PCSH, "remove", "box" })
      terminal:expect("%[y/N%]")
      terminal:type("y\n")
      expect.success(terminal:wait())
      assert.same({}, world:machines())
    end)

    it("is said to have cut the output, if it only captures", function()
      add('run = function() return pcsh.exec({ command = { "seq", "9" }, max_output = 4 }) end')
      local result = expect.exit(0, world:run({ "true" }, ECHO))
      assert.equal("1\n2\n", result.stdout)
      expect.mentions(result.stderr, "output was cut", "context.io")
    end)

    it("has what it captures cut to the caller's max_output", function()
      add("")
      local script = [[
        local request = { image = "host", backend = "echo", command = { "word" }, max_output = 2 }
        local ran = pcsh.run(request)
        print(ran.stdout, ran.stdout_bytes, ran.truncated)]]
      expect.output("wo\t4\ttrue\n", config.run_script(world, script))
    end)

    it("can give a program input of its own beside the caller's streams", function()
      add([[run = function(_, context)
        return pcsh.exec({ command = { "sh" }, stdin = "echo given", io = context.io })
      end]])
      expect.output("given\n", world:run({ "true" }, ECHO))
    end)
  end)

  it("gives a flag of one letter one dash", function()
    config.user(
      world,
      [[pcsh.command("c", {
        flags = { { name = "verbose", alias = "v" }, { name = "j", value = "N" } },
        run = function(args) print(args.verbose, args.j) end,
      })]]
    )
    expect.output("true\t3\n", world:pcsh({ "c", "-v", "-j", "3" }))
    expect.output("nil\t4\n", world:pcsh({ "c", "-j=4" }))
    expect.refusal(world:pcsh({ "c", "-vj" }), "unknown flag")
    expect.mentions(expect.success(world:pcsh({ "c", "--help" })), "--verbose, -v", " -j N")
  end)

  it("puts a missing -- after the arguments that a command declares", function()
    config.user(
      world,
      [[pcsh.command("bare", { takes_command = true, run = print })
        pcsh.command("on", { takes_command = true, arguments = { { name = "x" } }, run = print })
        local stage = { name = "stage", optional = true, choices = { "live" } }
        pcsh.command("ship", { takes_command = true, arguments = { stage }, run = print })]]
    )
    expect.refusal(world:pcsh({ "bare", "dev", "x" }), "pcsh bare -- dev x")
    expect.refusal(world:pcsh({ "on", "live", "ls" }), "pcsh on live -- ls")
    expect.refusal(world:pcsh({ "ship", "live", "make" }), "pcsh ship live -- make")
    expect.refusal(world:pcsh({ "ship", "dev", "x" }), "pcsh ship -- dev x")
    expect.refusal(world:pcsh({ "bare" }), "pcsh help bare")
  end)

  it("names an alias that goes round in a circle", function()
    config.user(world, 'pcsh.alias("a", { "b" }) pcsh.alias("b", { "a" })')
    expect.refusal(world:pcsh({ "a" }), 'the alias "a" leads to no command')
  end)
end)
