local backends = require("support.backends")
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
end)
