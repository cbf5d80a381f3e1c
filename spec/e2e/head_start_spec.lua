local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")

-- A check runs before the request that it checks, and so can get to that request's sandbox first.
local RUNS_FIRST = [[
local pcsh = require("pcsh")
pcsh.check("first", function()
  local script = "hostname; id -u; touch /tmp/first"
  io.stdout:write(pcsh.run({ %s, command = { "sh", "-c", script } }).stdout):flush()
end)
]]

describe("a sandbox that is begun before its request is read", function()
  local world = World.per_spec()
  local uid = ("%d"):format(require("luv").getuid())

  it("shows the host's ~/.config only if the rules turn out to", function()
    local read = { "cat", files.write(world.home .. "/.config/app/settings", "mine") }
    expect.output("mine", world:run(read))
    policy.rules(world, { deny_read = { "~/.config" } })
    assert.equal("", expect.failure(world:run(read)).stdout)
  end)

  it("serves one run alone, and only one of its own kind", function()
    local image = images.busybox(world.root .. "/image").reference
    expect.success(world:pcsh({ "image", "pull", image }))
    local says = { host = "sandbox\n" .. uid .. "\n", [image] = "sandbox\n0\n" }
    local firsts = { ['machine = "dev"'] = "dev\n" .. uid .. "\n" }
    for name, said in pairs(says) do
      firsts[("image = %q"):format(name)] = said
    end
    for first, first_said in pairs(firsts) do
      config.user(world, RUNS_FIRST:format(first))
      for name, said in pairs(says) do
        local script = "hostname; id -u; test ! -e /tmp/first"
        local result = world:pcsh({ "run", "--image", name, "--", "sh", "-c", script })
        expect.output(first_said .. said, result)
      end
    end
  end)
end)
