local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local uv = require("luv")

local DOCS = uv.cwd() .. "/docs"

describe("the example", function()
  local world = World.per_spec()

  local function as_project(text)
    files.write(world.project .. "/pcsh.lua", text)
    config.trust(world)
  end

  local function example(name)
    return assert(files.read(DOCS .. "/examples/" .. name))
  end

  local function as_init(name)
    files.write(world.home .. "/.config/pcsh/init.lua", example(name))
  end

  it("matrix.lua tests on each image, and fails if one does", function()
    as_project(example("matrix.lua"))
    files.write(world.project .. "/test.sh", "cat /etc/version; grep -q new /etc/version")
    local function image(name)
      return images.busybox(world.root .. "/" .. name, { { { "etc/version", name } } }).reference
    end
    local old, new = image("old"), image("new")
    local result = expect.exit(1, world:pcsh({ "do", "matrix", old, new }))
    expect.mentions(result.stdout, old .. " | old\n", ("FAIL %s\npass %s\n"):format(old, new))
    expect.success(world:pcsh({ "do", "matrix", "--jobs", "1", new }))
  end)

  it("try_install.lua shows what a script installs, and lets none of it through", function()
    files.write(world.home .. "/diary", "secret")
    local script = "cat ~/diary; touch planted; mkdir ~/.tool; echo x >~/.tool/bin; echo done"
    files.write(world.project .. "/install.sh", script)
    local env = { PATH = World.PCSH:match("^(.*)/") .. ":/usr/bin:/bin" }
    local argv = { DOCS .. "/examples/try_install.lua", "install.sh" }
    local output = expect.success(world:host(argv, { env = env }))
    expect.mentions(output, "installer | done", "installed | " .. world.home .. "/.tool/bin")
    expect.mentions(output, "blocked: write " .. world.project .. "/planted")
    expect.omits(output, "secret")
    assert.is_false(files.exists(world.home .. "/.tool"))
    assert.same({ "install.sh" }, files.list(world.project))
    assert.same({}, files.list(world.state .. "/machines"))
  end)

  it("tier_and_command.lua adds its tier, alias and command", function()
    as_init("tier_and_command.lua")
    world:create("big", "--size", "huge")
    assert.equal(16, world:machine("big").cpus)
    expect.output("hi\n", world:pcsh({ "x", "echo", "hi" }))
    expect.output("stopped big\n", world:pcsh({ "stop-all", "--except", "dev" }))
    assert.equal("running", world:machine("dev").status)
  end)

  it("team_rule.lua holds its rules, and lets the rest run", function()
    as_project(example("team_rule.lua"))
    files.mkdir(world.project .. "/migrations")
    expect.failure(world:run({ "touch", "migrations/1.sql" }))
    expect.refusal(world:run({ "echo", "publish" }), "from the host")
    expect.refusal(world:pcsh({ "create", "oci:" .. world.root .. "/image" }), "digest")
    expect.success(world:run({ "touch", "made" }))
  end)

  it("backend.lua runs a command on bubblewrap, with its streams and timeout", function()
    as_init("backend.lua")
    local function on(...)
      return { flags = { "--backend", "readonly", ... }, stdin = "in " }
    end
    local script = "cat; echo $A; touch made 2>/dev/null || exit 3"
    assert.equal("in a\n", expect.exit(3, world:sh(script, on("--env", "A=a"))).stdout)
    assert.equal("hi\n", expect.json(world:run({ "echo", "hi" }, on("--json"))).details.stdout)
    expect.exit(124, world:run({ "sleep", "99" }, on("--timeout", "100ms")))
    expect.refusal(world:run({ "true" }, on("--size", "small")), "no size")
    expect.refusal(world:run({ "true" }, on("--allow-write", ".")), "cannot enforce")
  end)

  it("annotations name only functions that there are", function()
    local script = [[
      local count = 0
      for name in io.open(...):read("a"):gmatch("function pcsh%.([%w_]+)") do
        count = count + (type(pcsh[name]) == "function" and 1 or error(name))
      end
      print(count)]]
    local count = expect.success(config.run_script(world, script, DOCS .. "/luals/pcsh.lua"))
    assert.is_true(tonumber(count) > 15)
  end)
end)
