local Conversation = require("support.conversation")
local World = require("support.world")
local assert = require("luassert")
local cjson = require("cjson")
local expect = require("support.expect")
local files = require("support.files")

-- In place of Pi, which pi_inside_spec.lua runs: a program on PATH that needs its key and its host.
local function install_agent(world)
  local script = '#!/bin/sh\necho "$ANTHROPIC_API_KEY $(curl --silent api.anthropic.com)"'
  files.write(world.home .. "/bin/pi", script, "755")
  world.env.PATH, world.env.ANTHROPIC_API_KEY = world.home .. "/bin:" .. world.env.PATH, "made-up"
end

return {
  ["| pcsh tool"] = function(reader, block)
    reader:follow(block, {
      ["pcsh tool"] = function(command)
        local answer = expect.json(expect.exit(0, reader:type(command)))
        assert.equal("Linux\n", expect.tool_ok(answer).stdout)
      end,
    })
  end,

  ["mcpServers"] = function(reader, block)
    reader:install()
    local server = cjson.decode(reader:localize(block.text)).mcpServers.pcsh
    local argv = World.join({ server.command }, server.args)
    local talk = Conversation.new(reader.world:spawn(argv, { stdin = true }))
    local hello = { protocolVersion = "2025-11-25", capabilities = {} }
    talk:send({ jsonrpc = "2.0", id = 1, method = "initialize", params = hello })
    talk:send({ jsonrpc = "2.0", id = 2, method = "tools/list" })
    assert.equal("container_sandbox", talk:await({ id = 2 }).result.tools[1].name)
  end,

  ["--env ANTHROPIC_API_KEY"] = function(reader, block)
    install_agent(reader.world)
    reader:follow(block, { ["-- pi"] = "made-up far 80" })
  end,

  ['sandbox("agent"'] = function(reader, block)
    install_agent(reader.world)
    reader:configure(block)
    expect.output("made-up far 80\n", reader:type("pcsh run agent -- pi"))
  end,
}
