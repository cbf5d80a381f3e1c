local backends = require("support.backends")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

describe("on a back end that enforces less", function()
  local world = backends.apple_world()

  it("`pcsh policy check` says which built-in rules don't hold", function()
    local result = expect.exit(1, world:pcsh({ "policy", "check", "write", ".env" }))
    expect.mentions(result.stderr, "does not enforce", "deny_write")
  end)

  it("`pcsh allow` stores no grant that would refuse every run", function()
    local notes = files.mkdir(world.root .. "/notes")
    expect.refusal(world:pcsh({ "allow", "net", "a.test" }), "cannot enforce", "this grant")
    expect.refusal(world:pcsh({ "allow", "write", notes }), "cannot enforce", "this grant")
    assert.is_false(files.exists(world.state .. "/grants.json"))
  end)

  it("`pcsh allow` stores no grant that would refuse every run with --image", function()
    local file = files.write(world.home .. "/notes/file", "text")
    local refused = expect.refusal(world:pcsh({ "allow", "read", file }), "only a folder")
    expect.omits(refused.stderr, "pcsh revoke")
    expect.success(world:pcsh({ "allow", "read", world.home .. "/notes" }))
    expect.output("text", world:run({ "cat", file }, { on = backends.ALPINE }))
  end)

  it("`pcsh allow` stores no global grant that only this project's share gives", function()
    local file = files.write(world.project .. "/notes", "text")
    expect.refusal(world:pcsh({ "allow", "read", file, "--global" }), "only a folder")
    expect.success(world:pcsh({ "allow", "read", file }))
  end)

  it("`pcsh allow` goes by the home mount that a definition has now", function()
    local data = files.mkdir(world.home .. "/data")
    local function define(mode)
      config.user(
        world,
        ('pcsh.sandbox("dev", { image = "alpine", home_mount = %q })'):format(mode)
      )
    end
    define("none")
    expect.refusal(world:pcsh({ "allow", "write", data }), "only its home mount")
    expect.success(world:run({ "true" }, { on = "dev" }))
    define("rw")
    expect.success(world:pcsh({ "allow", "write", data }))
    expect.success(world:run({ "touch", data .. "/new" }, { on = "dev" }))
  end)

  it("`pcsh allow` is not held up by a rule that refuses only the machine's runs", function()
    files.write(world.home .. "/.pi/agent/sandbox.json", '{"filesystem": {"allowWrite": []}}')
    local file = files.write(world.home .. "/notes/file", "text")
    expect.success(world:pcsh({ "allow", "read", world.home .. "/notes" }))
    expect.output("text", world:run({ "cat", file }, { on = backends.ALPINE }))
  end)

  for scope, flags in pairs({ project = {}, global = { "--global" } }) do
    it("a " .. scope .. " grant that no longer holds is refused with how to revoke it", function()
      local notes = files.mkdir(world.home .. "/notes")
      expect.success(world:pcsh({ "allow", "write", notes, table.unpack(flags) }))
      assert(os.remove(notes))
      files.write(notes, "no folder")
      local revoke = { "revoke", "write", notes, table.unpack(flags) }
      local advice = "`pcsh " .. table.concat(revoke, " ") .. "`"
      expect.refusal(world:run({ "true" }, { on = backends.ALPINE }), advice)
      expect.success(world:pcsh(revoke))
      expect.success(world:run({ "true" }, { on = backends.ALPINE }))
    end)
  end
end)
