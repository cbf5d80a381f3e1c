local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

describe("config", function()
  local world = World.per_spec()

  local function refusal(...)
    local result = expect.refusal(world:run({ "touch", "made" }), ...)
    expect.one_line(result.stderr)
    assert.is_false(files.exists(world.project .. "/made"))
  end

  -- stylua: ignore
  for _, case in ipairs({
    { '\nlocal = 1', 2, "expected" },
    { '\n\nerror("boom")', 3, "boom" },
    { 'error({})', 1, "table" },
    { '\npcsh.sandbx("a", {})', 2, '"sandbox"' },
    { 'pcsh.sandbox("a", {\n  env = {},\n  imgae = "host",\n})', 3, 'did you mean "image"' },
    { 'pcsh.sandbox("a", {\n  filesystem = {\n  deny_wirte = {},\n} })', 3, '"deny_write"' },
    { 'pcsh.sandbox("a", {\n  cpus = "2" })', 2, 'a whole number from 1 to 4096, not "2"' },
    { 'pcsh.sandbox("a", { setup = { "npm", "install" } })', 1, "setup[1] must be a list" },
    { 'pcsh.sandbox("a", { env = { PORT = 3000 } })', 1, "env.PORT must be a string" },
    { 'pcsh.sandbox("a", { env = { "CI" } })', 1, '"CI" with no key' },
    { 'pcsh.sandbox("a", {\n  size = "smal" })', 2, 'did you mean "small"' },
    { 'pcsh.sandbox("a", { size = "small", tier = "large" })', 1, "keep one" },
    { 'pcsh.sandbox("a", { backend = "nativ" })', 1, '"native"' },
    { 'pcsh.sandbox("a", { extends = "dve" })', 1, '"dev"' },
    { 'pcsh.sandbox("a", { extends = "b" })\npcsh.sandbox("b", { extends = "a" })', 2, "circle" },
    { 'pcsh.sandbox("../a", {})', 1, "name" },
    { 'pcsh.sandbox("a")', 1, "must be a table" },
    { 'pcsh.policy({ filesystem = { allow_read = "~/a" } })', 1, "must be a list" },
    { 'pcsh.policy({ filesystem = { deny_read = { "a", nil, "b" } } })', 1, "deny_read[2] is nil" },
    { 'pcsh.policy({ network = { allowedDomains = {} } })', 1, '"allowed_domains"' },
    { 'pcsh.policy({ network = { publish = { 70000 } } })', 1, "port" },
    { 'pcsh.tier("a", { memory = "lots" })', 1, "512M" },
    { 'pcsh.command("a", { help = "A" })', 1, "needs run" },
    { 'pcsh.command("trust", { run = print })', 1, "can't be replaced" },
    { 'pcsh.check("a", "no")', 1, "function" },
    { 'pcsh.run({ command = { "true" } })', 1, "in a recipe" },
    { 'require("nowhere")', 1, "nowhere" },
    { 'pcsh.tier(\u{201C}a\u{201D})', 1, "curly quote" },
  }) do
    it(("names the file, line and cause of: %s"):format(case[1]:gsub("%s+", " ")), function()
      refusal(("%s:%d:"):format(config.project(world, case[1]), case[2]), case[3])
    end)
  end

  it("names the whole of a long path", function()
    local deep = files.mkdir(world.project .. "/" .. ("long%name-"):rep(10))
    local path = config.project(world, 'error("boom")', deep)
    expect.refusal(world:run({ "true" }, { cwd = deep }), "pcsh: " .. path .. ":1: boom")
  end)

  it("of the user's, when broken, refuses every request but leaves help working", function()
    local path = config.user(world, "\nnonsense")
    refusal(path .. ":2:")
    expect.refusal(world:pcsh({ "list" }), path)
    expect.tool_error("bad_config", (world:tool({ action = "list" })))
    expect.tool_error("bad_config", expect.json(world:pcsh({ "do", "--json" })))
    expect.mentions(expect.exit(0, world:pcsh({ "help" })).stderr, path)
    expect.mentions(expect.exit(0, world:pcsh({ "run", "-h" })).stdout, "--workdir")
  end)

  it("is stopped, with its line, when it loops for ever and catches errors", function()
    local path =
      config.project(world, "\nwhile true do pcall(function() while true do end end) end")
    refusal(path .. ":2:", "stopped", "loop")
  end)

  it("is stopped when it loops where no error can reach it", function()
    refusal(config.user(world, "coroutine.wrap(function() while true do end end)()"), "stopped")
  end)

  it("reads the same with a byte order mark, CRLF, a #! line or Latin-1 in a comment", function()
    local text = '#!/usr/bin/env lua\r\n-- caf\xE9\r\nrequire("pcsh").alias("hi", { "list" })\r\n'
    files.write(world.project .. "/pcsh.lua", "\u{FEFF}" .. text)
    config.trust(world)
    expect.success(world:pcsh({ "hi" }))
  end)

  it("of the user's is not taken for absent where its folder is a link to nothing", function()
    for _, folder in ipairs({ "/.config/pcsh", "/.pi" }) do
      local link = files.link(world.home .. folder, world.root .. "/dotfiles" .. folder)
      expect.refusal(world:run({ "true" }), link, "link to nothing")
      files.mkdir(world.root .. "/dotfiles" .. folder)
      expect.success(world:run({ "true" }))
    end
  end)

  it("leaves an alarm of the caller's to go off", function()
    config.user(world, "")
    local alarm = "import os, signal, sys; signal.alarm(2); os.execvp(sys.argv[1], sys.argv[1:])"
    expect.exit(142, world:run({ "sleep", "20" }, { via = { "python3", "-ISc", alarm } }))
  end)

  it("says so when it is UTF-16", function()
    files.write(world.home .. "/.config/pcsh/init.lua", "\xFF\xFE-\0-\0")
    refusal("init.lua", "UTF-16", "UTF-8")
  end)

  it("keeps what it prints out of JSON", function()
    config.user(world, 'print("hello") io.write("there") pcsh.check("a", function() print() end)')
    local answer, result = world:tool({ action = "list" })
    expect.tool_ok(answer)
    expect.mentions(result.stderr, "hello\nthere")
    expect.tool_ok(expect.json(world:pcsh({ "list", "--json" })))
    expect.tool_ok(expect.json(world:pcsh({ "do", "--json" })))
  end)

  it("may exit, but not where a program waits for an answer", function()
    config.user(world, "os.exit(0)")
    expect.exit(0, world:pcsh({ "list" }))
    local answer = world:tool({ action = "list" })
    expect.tool_error("bad_config", answer)
    expect.mentions(answer.text, "init.lua:", "os.exit")
  end)

  it("hands a leading --json to the recipe that an alias names", function()
    local recipe = 'pcsh.recipe("r", { flags = { { name = "json" } }, run = function(args)'
      .. ' return args.json and 7 end }) pcsh.alias("x", { "do", "r" })'
    config.user(world, recipe)
    expect.exit(7, world:pcsh({ "--json", "x" }))
  end)

  it("takes --json before an alias that ends in --", function()
    config.user(world, 'print("hello") pcsh.alias("x", { "run", "--image", "host", "--" })')
    local answer = expect.json(world:pcsh({ "--json", "x", "echo", "ran" }))
    assert.equal("ran\n", expect.tool_ok(answer).stdout)
  end)

  it("is not changed by a later change to a table that it gave", function()
    config.project(
      world,
      [[local shared = { env = {} }
        for _, name in ipairs({ "a", "b" }) do
          shared.env.NAME = name
          pcsh.sandbox(name, shared)
        end]]
    )
    expect.output("a\n", world:run({ "printenv", "NAME" }, { on = "a" }))
  end)

  it("has the user's rules, the project's and the definition's hold together", function()
    local notes = files.write(world.home .. "/notes/a", "note\n")
    config.user(world, 'pcsh.policy({ filesystem = { allow_read = { "~/notes" } } })')
    config.project(
      world,
      [[pcsh.policy({ env = { "TEAM_*" }, filesystem = { deny_write = { "a" } } })
        pcsh.sandbox("base", { filesystem = { deny_write = { "b" } } })
        pcsh.sandbox("web", { extends = "base", filesystem = { deny_write = { "c" } } })]]
    )
    local options = { on = "web", env = { TEAM_NAME = "red" }, args = { notes } }
    expect.output("note\nred\n", world:sh('cat "$1"; echo $TEAM_NAME; touch a b c d || :', options))
    assert.same({ "d", "pcsh.lua" }, files.list(world.project))
  end)
end)
