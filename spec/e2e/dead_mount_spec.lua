local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local policy = require("support.policy")

describe("a mount that is down", function()
  local world = World.per_spec()

  local function options(env)
    return { via = hosts.with_dead_mount, env = env }
  end

  it(
    "stops no run that isn't shown it, although PATH, a rule and git's config lead there",
    function()
      local dead = world.home .. "/dead"
      files.link(world.home .. "/.aws", "dead/aws")
      files.write(world.home .. "/.gitconfig", "[include]\npath = ~/dead/config\n")
      policy.rules(world, { deny_read = { "~/dead/keys" }, allow_read = { "~/dead/data" } })
      local script = "echo ran >file; cat file"
      expect.output("ran\n", world:sh(script, options({ PATH = dead .. "/bin:/usr/bin:/bin" })))
    end
  )

  it("doesn't pass for a lack of config", function()
    local result = world:run({ "true" }, options({ XDG_CONFIG_HOME = world.home .. "/dead" }))
    expect.refusal(result, "cannot look at", "dead/pcsh/init.lua", "not connected")
  end)

  it("doesn't pass for a project that is gone", function()
    local project = files.mkdir(world.home .. "/dead/project")
    config.project(world, 'pcsh.sandbox("box", {})', project)
    expect.success(world:run({ "true" }, { on = "box", cwd = project }))
    expect.mentions(expect.success(world:pcsh({ "list" }, options())), project .. "\n")
    expect.success(world:host({ "rm", "-r", project }))
    expect.mentions(expect.success(world:pcsh({ "list" })), project .. " (gone)")
  end)

  it("doesn't pass for an empty store", function()
    for _, args in ipairs({ { "list" }, { "image", "list" }, { "stop", "box" } }) do
      local result = world:pcsh(args, options({ XDG_DATA_HOME = world.home .. "/dead" }))
      expect.refusal(result, "not connected")
    end
  end)
end)
