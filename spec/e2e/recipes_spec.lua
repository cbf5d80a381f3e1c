local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

describe("pcsh do", function()
  local world = World.per_spec()

  it("says why a host's command failed that was streamed or returned", function()
    for _, stream in ipairs({ "true", "false" }) do
      local text = 'return require("pcsh").exec({ command = { "no-such-tool" }, stream = %s })'
      local result =
        world:pcsh({ "do", files.write(world.project .. "/x.lua", text:format(stream)) })
      expect.one_line(expect.exit(127, result).stderr)
      expect.mentions(result.stderr, "no-such-tool", "not found")
    end
  end)

  it("gives a command the rest of an unbuffered stdin", function()
    local script = [[io.stdin:setvbuf("no") io.read()
      pcsh.exec({ command = { "cat" }, stdin = true, stream = true })]]
    expect.output("b\n", world:pcsh({ "do", config.script(world, script) }, { stdin = "a\nb\n" }))
  end)

  it("says that --json before a recipe's name does nothing", function()
    local result = expect.exit(0, world:pcsh({ "do", "--json", config.script(world, "print(1)") }))
    assert.equal("1\n", result.stdout)
    expect.mentions(result.stderr, "--json is ignored")
  end)

  it("takes -h and a digit as the flags that a recipe declares", function()
    config.user(
      world,
      [[pcsh.recipe("ping", {
      flags = { { name = "host", alias = "h", value = "HOST" }, { name = "4" } },
      run = function(args) print(args.host, args["4"], args[1]) end })]]
    )
    expect.output("db\ttrue\t-5\n", world:pcsh({ "do", "ping", "-h", "db", "-4", "-5" }))
  end)

  it("takes any number of words before a command, if the last argument repeats", function()
    config.user(
      world,
      [[pcsh.recipe("each", {
      arguments = { { name = "image", repeatable = true } }, takes_command = true,
      run = function(args) print(#args.image, args.command[1]) end })]]
    )
    expect.output("3\tmake\n", world:pcsh({ "do", "each", "a", "b", "c", "--", "make" }))
  end)

  it("gives all words to a repeatable argument, and none to one that follows it", function()
    config.user(
      world,
      [[pcsh.recipe("copy", {
      arguments = { { name = "source", repeatable = true }, { name = "to" } },
      run = function(args) print(table.concat(args.source, ","), args.to) end })]]
    )
    expect.output("a,b,out\tnil\n", world:pcsh({ "do", "copy", "a", "b", "out" }))
  end)

  it("leaves stdout to a --json that is the user's own, but not to config", function()
    config.user(
      world,
      [[print("loading")
      local report = { flags = { { name = "json" } }, run = function()
        print(1) io.write("2\n") io.stdout:write("3\n") end }
      pcsh.command("report", report) pcsh.recipe("report", report)
      pcsh.alias("r", { "do", "report" }) pcsh.alias("l", { "list" })]]
    )
    expect.output("1\n2\n3\n", world:pcsh({ "report", "--json" }))
    expect.output("1\n2\n3\n", world:pcsh({ "r", "--json" }))
    expect.tool_ok(expect.json(world:pcsh({ "l", "--json" })))
  end)

  it("explains an alias of an alias, and `arg` as a command", function()
    config.user(world, 'pcsh.alias("x", { "exec", "dev", "--" })')
    expect.mentions(expect.success(world:pcsh({ "help", "x" })), "pcsh run")
    local result = config.run_script(world, "pcsh.run({ command = arg })", "true")
    expect.mentions(expect.exit(1, result).stderr, "has [0]", "{ ... }")
  end)

  local DEPLOY = [[
    pcsh.recipe("deploy", {
      help = "Ship it",
      arguments = {
        { name = "stage", help = "where to", choices = { "test", "live" } },
        { name = "part", optional = true, repeatable = true },
      },
      flags = {
        { name = "dry-run", help = "only say" },
        { name = "jobs", value = "N", default = "2" },
        { name = "tag", value = "TAG", repeatable = true },
      },
      run = function(args)
        local parts, tags = table.concat(args.part, ","), table.concat(args.tag, ",")
        print(#args, args[1], args.stage, parts, args.dry_run, args.jobs, tags)
      end,
    })]]

  it("lists the recipes with their help, also in `pcsh help` and as JSON", function()
    expect.mentions(expect.success(world:pcsh({ "do" })), "no recipes")
    config.project(world, DEPLOY)
    expect.output("deploy  Ship it\n", world:pcsh({ "do" }))
    expect.mentions(expect.success(world:pcsh({ "help" })), "deploy  Ship it")
    local details = expect.tool_ok(expect.json(world:pcsh({ "do", "--json" })))
    assert.same({ { name = "deploy", help = "Ship it" } }, details.recipes)
  end)

  it("gives a recipe its words, and its arguments and flags by name", function()
    config.project(world, DEPLOY)
    expect.output("1\ttest\ttest\t\tnil\t2\t\n", world:pcsh({ "do", "deploy", "test" }))
    local words = { "do", "deploy", "--dry-run", "live", "--jobs=4", "--tag", "a", "--tag=b" }
    local result = world:pcsh(World.join(words, { "x y", "--", "--z" }))
    expect.output("3\tlive\tlive\tx y,--z\ttrue\t4\ta,b\n", result)
  end)

  it("explains a recipe, and what is wrong with its words", function()
    config.project(world, DEPLOY)
    local help = expect.success(world:pcsh({ "do", "deploy", "--help" }))
    expect.mentions(help, "pcsh do deploy STAGE [PART...]", "where to", "--dry-run", "2 by default")
    expect.refusal(world:pcsh({ "do", "deploy" }), "STAGE", "pcsh do deploy --help")
    expect.refusal(world:pcsh({ "do", "deploy", "test", "--dryrun" }), '"--dry-run"')
    expect.refusal(world:pcsh({ "do", "deploy", "Live" }), 'did you mean "live"')
    expect.refusal(world:pcsh({ "do", "deplyo" }), 'did you mean "deploy"')
  end)

  it("never takes a bare name for a file, which a sandbox could have planted", function()
    files.write(world.project .. "/test", 'print("ran")')
    expect.refusal(world:pcsh({ "do", "test" }), "no recipe")
    expect.output("ran\n", world:pcsh({ "do", "./test" }))
    expect.refusal(world:pcsh({ "do", "missing.lua" }), "missing.lua", "does not exist")
  end)

  it("runs a file with its words as they are, also by #!", function()
    local env = { PATH = World.PCSH:match("^(.*)/") .. ":/usr/bin:/bin" }
    for _, line in ipairs({ "#!/usr/bin/env -S pcsh do", "#!/usr/bin/env pcsh" }) do
      local path = files.write(world.root .. "/tool", line .. "\nprint(arg[0], #arg, ...)", "755")
      local result = world:host({ path, "--help", "a b", "--" }, { env = env })
      expect.output(path .. "\t3\t--help\ta b\t--\n", result)
    end
  end)

  it("names the line of a mistake in a call that is returned", function()
    local text = 'pcsh.recipe("go", { run = function()\nreturn pcsh.run({\n%s }) end })'
    for fields, words in pairs({
      ['command = "make test"'] = "pcsh.run: command must be",
      ['machine = "nope", command = { "true" }'] = "no machine",
    }) do
      config.project(world, text:format(fields))
      local stderr = expect.exit(1, world:pcsh({ "do", "go" })).stderr
      expect.mentions(stderr, words)
      assert.matches("pcsh%.lua:%d: ", stderr)
    end
  end)

  it("names the function of a map that ends in a call with a mistake", function()
    local text =
      'local pcsh = require("pcsh")\npcsh.map({ 20 },\nfunction(v) return pcsh.run(v) end)'
    local file = files.write(world.project .. "/x.lua", text)
    local stderr = expect.exit(1, world:pcsh({ "do", file })).stderr
    expect.mentions(stderr, "pcsh: " .. file .. ":3: ")
    expect.omits(stderr, "the config")
  end)

  it("says once what blocked the run that it returns", function()
    for _, stream in ipairs({ "true", "false" }) do
      local run = 'return require("pcsh").run({ command = { "touch", ".env" }, stream = %s })'
      local stderr = expect.exit(1, config.run_script(world, run:format(stream))).stderr
      assert.equal(1, select(2, stderr:gsub("blocked: write", "")))
    end
  end)

  it("takes only the status from a table of the recipe's own making", function()
    for _, script in ipairs({
      "return { exit_code = 3, blocked = { 'x' } }",
      'local r = require("pcsh").run({ command = { "sh", "-c", "exit 3" } })\nr.blocked = 0\n'
        .. "return r",
    }) do
      assert.equal("", expect.exit(3, config.run_script(world, script)).stderr)
    end
  end)

  it("says what a file lacks that uses pcsh without requiring it", function()
    files.write(world.project .. "/bare.lua", "pcsh.list()")
    expect.mentions(world:pcsh({ "do", "bare.lua" }).stderr, 'require("pcsh")')
  end)

  it("turns what is returned into the exit status", function()
    -- stylua: ignore
    for value, status in pairs({
      ["nil"] = 0, ["true"] = 0, ["false"] = 1, ["7"] = 7, ["256"] = 1, ['"text"'] = 1,
      ['error("x")'] = 1, ["os.exit(9)"] = 9,
      ['pcsh.run({ image = "host", command = { "sh", "-c", "exit 5" } })'] = 5,
    }) do
      expect.exit(status, config.run_script(world, "return " .. value))
    end
  end)

  it("shows an error by the user's files and lines alone", function()
    local helper = files.write(
      world.project .. "/helper.lua",
      'return function()\n  require("pcsh").run({ machine = "nope", command = { "true" } })\nend'
    )
    local path = config.project(
      world,
      [[pcsh.recipe("go", { run = function()
          pcsh.map({ 1 }, function()
            require("helper")()
          end)
        end })]]
    )
    local stderr = expect.exit(1, world:pcsh({ "do", "go" })).stderr
    local first, rest = stderr:match("^(.-)\n(.*)$")
    expect.mentions(first, "pcsh: " .. helper .. ':2: there is no machine "nope"')
    assert.equal(("pcsh:   called from %s:3\npcsh:   called from %s:2\n"):format(path, path), rest)
  end)

  it("fails, and says why, on nil and a message", function()
    local result = expect.exit(1, config.run_script(world, 'return nil, "no such stage"'))
    assert.equal("pcsh: no such stage\n", result.stderr)
    expect.exit(1, config.run_script(world, "return nil, {}"))
    expect.exit(
      3,
      config.run_script(world, 'return nil, pcsh.exec({ command = { "sh", "-c", "exit 3" } })')
    )
    result = expect.exit(1, config.run_script(world, 'return nil, { message = "caught" }'))
    assert.equal("pcsh: caught\n", result.stderr)
  end)

  it("names what was returned when that is no status", function()
    local stderr = expect.exit(1, config.run_script(world, "return { 1 }")).stderr
    expect.mentions(stderr, "returned this table")
  end)

  it("shows a line that calls itself once", function()
    local script = "local function f() return f() + 1 end f()"
    expect.one_line(expect.exit(1, config.run_script(world, script)).stderr)
  end)

  it("explains a recipe that is named as a command", function()
    config.project(world, 'pcsh.recipe("ship", { help = "Ship it", run = function() end })')
    expect.refusal(world:pcsh({ "ship" }), "pcsh do ship")
    expect.mentions(expect.success(world:pcsh({ "help", "ship" })), "pcsh do ship", "Ship it")
  end)

  it("lets the other calls of a map have a turn when one yields", function()
    local script = [[local done
      print(table.unpack(pcsh.map({ 1, 2 }, function(item)
        if item == 2 then pcsh.sleep(0.01); done = true end
        while not done do coroutine.yield() end
        return item
      end, { jobs = 2 })))]]
    expect.output("1\t2\n", config.run_script(world, script))
  end)

  it("takes a quotient for a whole number, if it is one", function()
    local script = "print(#pcsh.map({ 1 }, tostring, { jobs = ... / 2 }))"
    expect.output("1\n", config.run_script(world, script, "4"))
    expect.mentions(expect.exit(1, config.run_script(world, script, "3")).stderr, "not 1.5")
  end)

  it("has standard libraries that can be gone through", function()
    local script = [[local copy = {}
      for name, value in pairs(os) do copy[name] = value end
      print(type(copy.getenv), rawget(_G, "print") == print)]]
    expect.output("function\ttrue\n", config.run_script(world, script))
  end)
end)
