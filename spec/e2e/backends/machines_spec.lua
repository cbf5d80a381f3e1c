local backends = require("support.backends")
local expect = require("support.expect")
local files = require("support.files")
local heartbeat = require("support.heartbeat")

backends.describe("a machine", function(world, backend)
  local name = backend.machine
  local inside = { on = name, args = { heartbeat.LOOP } }

  it("is created, listed, stopped, started by a run, and removed", function()
    backend.create()
    local row = world:machine(name)
    assert.same({ "running", backend.image, backend.name }, { row.status, row.image, row.backend })
    expect.refusal(world:pcsh({ "create", backend.image, name }), "already exists")

    expect.success(world:sh('echo kept >"$HOME/file"', inside))
    expect.success(world:pcsh({ "stop", name }))
    expect.success(world:pcsh({ "stop", name }))
    assert.equal("stopped", world:machine(name).status)
    expect.output("kept\n", world:sh('cat "$HOME/file"', inside))
    assert.equal("running", world:machine(name).status)

    expect.refusal(world:pcsh({ "remove", name }), "--force")
    expect.success(world:pcsh({ "remove", name, "--force" }))
    assert.same({}, world:machines())
    backend.create()
    expect.failure(world:sh('cat "$HOME/file"', inside))
  end)

  it("keeps a background process through another run's timeout, until it stops", function()
    backend.create()
    expect.success(world:sh('sh -c "$1" server >/dev/null 2>&1 &', inside))
    expect.exit(124, world:run({ "sleep", "200" }, { on = name, flags = { "--timeout", "200ms" } }))
    heartbeat.await_beating(world, "server")
    expect.success(world:pcsh({ "stop", name }))
    heartbeat.await_silence(world, "server")
  end)

  it("serves runs without a name after --set-default", function()
    backend.create("--set-default")
    assert.is_true(world:machine(name).isDefault)
    expect.output(name .. "\n", world:pcsh({ "run", "--", "sh", "-c", "echo $PCSH_SANDBOX" }))
  end)

  if not backend.flags then
    it("is made on first use if it is the built-in one, with nobody at a terminal", function()
      expect.output("Linux\n", world:run({ "uname" }, { on = "dev" }))
      assert.same({ backend.image }, { world:machine("dev").image })
    end)
  end

  it("has the size of its tier, and refuses one that is too small", function()
    expect.refusal(world:pcsh({ "create", backend.image, name, "--size", "tiny" }), "too small")
    backend.create("--size", "small", "--cpus", "1")
    local row = world:machine(name)
    assert.same({ 1, 1 << 30 }, { row.cpus, row.memory })
  end)

  for mode, wanted in pairs({ rw = "read wrote ", ro = "read ", none = "" }) do
    it(("reaches the home as --home-mount %s says"):format(mode), function()
      local file = files.write(world.home .. "/notes/file", "read ")
      backend.create("--home-mount", mode)
      local script = 'cat "$1"; echo more >>"$1" && printf "wrote "; exit 0'
      expect.output(wanted, world:sh(script, { on = name, args = { file } }))
      assert.equal(mode == "rw" and "read more\n" or "read ", files.read(file))
    end)
  end

  it("follows a definition of any name, whose set-up runs once", function()
    local config = [[
require("pcsh").sandbox("my_web.app", {
  image = %q,
  backend = %q,
  env = { GREETING = "hello" },
  setup = { { "sh", "-c", 'echo "set up" >>"$HOME/log"' } },
})]]
    files.write(world.home .. "/.config/pcsh/init.lua", config:format(backend.image, backend.name))
    for _ = 1, 2 do
      local result = world:sh('cat "$HOME/log"; echo $GREETING', { on = "my_web.app" })
      expect.output("set up\nhello\n", result)
    end
  end)

  it("offers a shell", function()
    backend.create()
    expect.output("42\n", world:pcsh({ "shell", name }, { stdin = "echo $((6 * 7))\n" }))
  end)

  it("is driven by the tool's six actions", function()
    local status = expect.tool_ok((world:tool({ action = "status" })))
    assert.same({ true, {} }, { status.running, status.machines })
    if backend.flags then
      -- A model doesn't choose the back end.
      backend.create()
    else
      expect.tool_ok((world:tool({ action = "create", image = backend.image, name = name })))
    end
    local ran = world:tool({ action = "run", machine = name, command = { "echo", "a  b" } })
    assert.same({ 0, "a  b\n" }, { expect.tool_ok(ran).exitCode, ran.details.stdout })
    expect.tool_ok((world:tool({ action = "stop", name = name })))
    local listed = expect.tool_ok((world:tool({ action = "list" }))).machines[1]
    assert.same({ name, "stopped" }, { listed.id, listed.status })
    expect.tool_ok((world:tool({ action = "remove", name = name, force = true })))
    assert.same({}, world:machines())
  end)
end)

backends.describe("an ephemeral run", function(world, backend)
  local function sh(script, flags, ...)
    return world:sh(script, { on = backend.ephemeral, flags = flags, args = { ... } })
  end

  it("leaves nothing behind", function()
    expect.success(sh("echo left >/tmp/file"))
    expect.failure(sh("cat /tmp/file"))
    assert.same({}, world:machines())
  end)

  it("serves a recipe's runs side by side, each with its own input and time limit", function()
    local recipe = [[
local pcsh = require("pcsh")
local runs = { { { "cat" }, "one" }, { { "sleep", "200" }, "", "500ms" }, { { "cat" }, "three" } }
for _, result in ipairs(pcsh.map(runs, function(run)
  return pcsh.run({ image = %q, backend = %q, command = run[1], stdin = run[2], timeout = run[3] })
end, { jobs = %d })) do
  print(result.exit_code, result.stdout)
end]]
    -- An emulated guest takes a whole CPU. spec/e2e/vm has runs side by side in one.
    recipe = recipe:format(backend.image, backend.name, backend.emulated and 1 or 3)
    local file = files.write(world.project .. "/runs.lua", recipe)
    expect.output("0\tone\n124\t\n0\tthree\n", world:pcsh({ "do", file }))
  end)

  it("sees a folder of the home only as far as it is allowed", function()
    local folder = world.home .. "/notes"
    local file = files.write(folder .. "/file", "read ")
    local script = 'cat "$1"; echo more >>"$1" && printf "wrote "; exit 0'
    expect.output("", sh(script, {}, file))
    expect.output("read ", sh(script, { "--allow-read", folder }, file))
    expect.output("read wrote ", sh(script, { "--allow-write", folder }, file))
  end)
end)
