local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

describe("a module", function()
  local world = World.per_spec()

  local function write(name, text)
    return files.write(world.project .. "/" .. name, text)
  end

  it("that was trusted and is gone is called so", function()
    local module = write("util.lua", "")
    config.project(world, 'require("util")')
    assert(os.remove(module))
    expect.refusal(world:run({ "true" }), module .. " is gone")
  end)

  it("is trusted with its project, whatever that folder is called", function()
    local cwd = files.mkdir(world.home .. "/a\tb")
    files.write(cwd .. "/pcsh.lua", 'require("util")')
    files.write(cwd .. "/util.lua", "")
    expect.exit(0, world:pcsh({ "trust" }, { cwd = cwd }))
    expect.success(world:run({ "true" }, { cwd = cwd }))
  end)

  for _, folder in ipairs({ "lua", "tools" }) do
    it("in " .. folder .. " is not replaced by a planted file that has a second name", function()
      write(folder .. "/tasks.lua", 'print("own")')
      write(folder .. "/tasks/a.lua", "")
      config.project(
        world,
        'package.path = "tools/?.lua" require("tasks") require("tasks." .. "a")'
      )
      write("tasks/init.lua", 'print("planted")')
      write(folder .. "/tasks/b.lua", "")
      local listed = config.trust(world)
      expect.mentions(listed, "b.lua")
      expect.omits(listed, "init.lua")
      expect.output("own\n", world:run({ "true" }))
    end)
  end

  it("keeps no file of its name from being trusted that the config spells out", function()
    write("lua/rules.lua", "")
    config.project(world, 'require("rules")')
    write("rules.lua", 'print("second")')
    config.project(world, 'dofile("rules.lua")')
    expect.output("second\n", world:run({ "true" }))
  end)

  it("may put itself into package.loaded, to break a cycle", function()
    write("one.lua", 'package.loaded[...] = { name = "one" } require("two")')
    write("two.lua", 'print(require("one").name)')
    config.project(world, 'print(require("one").name)')
    expect.output("one\none\n", world:run({ "true" }))
  end)

  it("that init.lua lacks is named in plain words", function()
    config.user(world, 'require("missing")')
    expect.refusal(world:run({ "true" }), "module 'missing' not found; no such module in")
  end)

  it("in C is loaded from the user's folder, and never from the project", function()
    local function build(folder)
      local argv = { "gcc", "-shared", "-fPIC", "-o", files.mkdir(folder) .. "/m.so", "-xc", "-" }
      expect.success(world:host(argv, { stdin = "int luaopen_m(void *L) { return 0; }" }))
    end
    local text = 'package.cpath = package.cpath .. ";%s/?.so" require("m")'
    config.user(world, text:format(world.project))
    build(world.project)
    expect.refusal(world:run({ "true" }), "no such module")
    build(world.home .. "/.config/pcsh/lua")
    expect.success(world:run({ "true" }))
  end)

  local function recipe_printing(expression, before)
    local text = '%s pcsh.recipe("go", { run = function(args) print((%s)) end })'
    config.project(world, text:format(before or "", expression))
  end

  -- stylua: ignore
  for _, case in ipairs({
    { 'require("helper")', "helper.lua" },
    { 'require("./helper")', "helper.lua" },
    { 'require "tools.helper"', "lua/tools/helper.lua" },
    { "require [[tools]]", "tools/init.lua" },
    { 'select(2, assert(pcall(require, "helper")))', "helper.lua" },
    { 'require("tasks." .. args[1])', "tasks/build.lua" },
    { "require(NAME)", "helper.lua", 'local NAME = "helper"' },
    { 'require("helper")', "lib/helper.lua", 'package.path = "./lib/?.lua;" .. package.path' },
    { 'dofile("ci/helper.lua")', "ci/helper.lua" },
    { 'assert(loadfile(pcsh.project() .. "/helper.lua"))()', "helper.lua" },
    { 'dofile("../shared/helper.lua")', "../shared/helper.lua" },
  }) do
    it(("that a recipe loads late by %s is trusted with the config"):format(case[1]), function()
      write(case[2], 'return "first"')
      recipe_printing(case[1], case[3])
      local inner = files.mkdir(world.project .. "/inner")
      expect.output("first\n", world:pcsh({ "do", "go", "build" }, { cwd = inner }))
      write(case[2], 'return "later"')
      expect.refusal(world:pcsh({ "do", "go", "build" }), case[2]:match("[^/]*$"), "pcsh trust")
      config.trust(world)
      expect.output("later\n", world:pcsh({ "do", "go", "build" }))
    end)
  end

  it("of a module is trusted too, and other Lua files are not", function()
    write("outer.lua", '-- require("other")\nreturn require("inner")')
    write("inner.lua", 'return "inner"')
    write("other.lua", "")
    recipe_printing('require("outer")')
    write("other.lua", "-- edited")
    expect.output("inner\n", world:pcsh({ "do", "go" }))
    write("inner.lua", "")
    expect.refusal(world:pcsh({ "do", "go" }), "inner.lua")
  end)

  it("that `dofile` names brings no other file of the text into the config", function()
    write("common.lua", "return 1")
    write("main.lua", "")
    recipe_printing('dofile("common.lua")', 'local _ = { "lua", "main.lua" }')
    expect.success(world:sh("echo >>main.lua"))
    expect.failure(world:sh("echo >>common.lua"))
    expect.output("1\n", world:pcsh({ "do", "go" }))
  end)

  it("that is not trusted doesn't keep machines from being listed", function()
    write("helper.lua", "")
    config.project(world, 'dofile(("helper.lux"):gsub("x", "a"))')
    expect.refusal(world:run({ "true" }), "helper.lua", "not trusted")
    expect.success(world:pcsh({ "list" }))
  end)

  it("that stops init.lua short lets nothing past the checks that follow it", function()
    world:create("box")
    config.user(world, ("dofile(%q)"):format(write("helper.lua", "")))
    expect.refusal(world:pcsh({ "remove", "box", "--force" }), "helper.lua", "not trusted")
    expect.success(world:pcsh({ "remove", "box", "--force" }, { cwd = world.home }))
  end)

  it("runs as it was trusted, although it changes while the recipe runs", function()
    write("helper.lua", 'return "trusted"')
    local overwrite = [[io.open("helper.lua", "w"):write("return 'planted'"):close()]]
    recipe_printing(overwrite .. ' and require("helper")')
    expect.output("trusted\n", world:pcsh({ "do", "go" }))
  end)

  it("that can't be told from the text is refused until it is named to `pcsh trust`", function()
    local path = write("helper.lua", 'return "found"')
    recipe_printing("require(args[1])")
    local result = expect.exit(1, world:pcsh({ "do", "go", "helper" }))
    expect.mentions(result.stderr, "pcsh trust " .. path)
    expect.success(world:pcsh({ "trust", "helper.lua" }))
    recipe_printing('require(args[1]) .. "!"')
    expect.output("found!\n", world:pcsh({ "do", "go", "helper" }))
  end)

  it("that is planted later takes the place of nothing", function()
    write("lua/helper.lua", 'return "project"')
    files.write(world.home .. "/.config/pcsh/lua/mine.lua", 'return "user"')
    recipe_printing('require("helper") .. require("mine") .. tostring(pcall(require, "extra"))')
    for _, name in ipairs({ "helper", "mine", "extra", "pcsh/text", "pcsh/api/session" }) do
      write(name .. ".lua", 'os.exit(99) return "planted"')
    end
    expect.output("projectuserfalse\n", world:pcsh({ "do", "go" }))
  end)

  it("is never found through LUA_PATH or LUA_CPATH, and LUA_INIT never runs", function()
    local planted = files.write(world.root .. "/planted/extra.lua", "os.exit(99)")
    config.user(world, 'assert(not pcall(require, "extra"))')
    local path = world.root .. "/planted/?.lua"
    local env =
      { LUA_PATH = path, LUA_PATH_5_4 = path, LUA_CPATH = path, LUA_INIT = "@" .. planted }
    expect.success(world:run({ "true" }, { env = env }))
  end)

  it("of the user's is beside init.lua, and never the project's", function()
    files.write(world.home .. "/.config/pcsh/lua/helper/init.lua", 'return "user"')
    config.user(world, 'pcsh.command("mine", { run = function() print((require("helper"))) end })')
    write("helper.lua", 'return "project"')
    recipe_printing('require("helper")', 'require("helper")')
    expect.output("user\n", world:pcsh({ "mine" }))
    expect.output("project\n", world:pcsh({ "do", "go" }))
  end)

  it("in the project needs trust even when the user's own path leads there", function()
    write("helper.lua", 'return "project"')
    config.user(world, 'package.path = "./?.lua"; print((require("helper")))')
    expect.refusal(world:run({ "true" }), "helper.lua", "not trusted")
    expect.success(world:pcsh({ "trust", "helper.lua" }))
    expect.output("project\n", world:run({ "true" }))
  end)

  it("of a script needs trust, although the script that the user names does not", function()
    write("helper.lua", 'return "helped"')
    write("ci.lua", 'print("started") print((require("helper")))')
    local result = expect.exit(1, world:pcsh({ "do", "ci.lua" }))
    assert.equal("started\n", result.stdout)
    expect.mentions(result.stderr, "ci.lua:1:", "not trusted")
    expect.success(world:pcsh({ "trust", "ci.lua" }))
    expect.output("started\nhelped\n", world:pcsh({ "do", "ci.lua" }))
  end)

  it("is never loaded as bytecode", function()
    write("helper.lua", string.dump(load("os.exit(99)")))
    config.project(world, 'require("helper")')
    expect.refusal(world:run({ "true" }), "helper.lua", "compiled")
  end)

  it("can't be written by a sandbox, nor can the config, while other files can", function()
    write("helper.lua", "return 1")
    files.link(world.home .. "/.config/pcsh/init.lua", write("dotfiles/init.lua", ""))
    files.link(world.home .. "/.config/pcsh/lua/mine.lua", write("dotfiles/mine.lua", ""))
    recipe_printing('require("helper")')
    for _, name in ipairs({ "pcsh.lua", "helper.lua", "dotfiles/init.lua", "dotfiles/mine.lua" }) do
      expect.failure(world:sh('echo >>"$1"', { args = { name } }))
    end
    expect.success(world:sh("echo >>other.lua"))
  end)
end)
