local Pi = require("support.pi")
local World = require("support.world")
local assert = require("luassert")
local cjson = require("cjson")
local expect = require("support.expect")
local files = require("support.files")

return {
  ["pi install #pi"] = function(reader, block)
    local world = reader.world
    world.env = World.merge(world.env, Pi.env())
    world.env.PATH = Pi.program():match("^(.*)/") .. ":" .. world.env.PATH
    local settings = world.home .. "/.pi/agent/settings.json"
    files.write(settings, '{"packages": ["npm:pi-sandbox"]}')
    reader:install()
    reader:follow(block)
    assert.equal(1, #cjson.decode(files.read(settings)).packages)
    local calls = { { "bash", { command = "echo $PCSH_SANDBOX" } } }
    assert.matches("^pi%-%x+", Pi.run(world, calls, { installed = true })[1].text)
  end,

  ["agent/skills"] = function(reader, block)
    local world = reader.world
    local read = { "cat", files.write(world.home .. "/.pi/agent/skills/a/SKILL.md", "a skill\n") }
    local elsewhere = { cwd = files.mkdir(world.home .. "/other") }
    expect.failure(world:run(read, elsewhere))
    reader:follow(block)
    expect.output("a skill\n", world:run(read, elsewhere))
  end,
}
