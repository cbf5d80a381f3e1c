local Mcp = require("support.mcp")
local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

describe("a command that reaches for a host that the policy doesn't decide", function()
  local world = World.per_spec()
  local fetch, connections

  before_each(function()
    local server = world:own(uv.new_tcp())
    assert(server:bind("127.0.0.1", 0))
    connections = 0
    server:listen(8, function()
      local client = uv.new_tcp()
      server:accept(client)
      connections = connections + 1
      client:write("served\n", function()
        client:close()
      end)
    end)
    fetch = "cat </dev/tcp/api.test/" .. server:getsockname().port
    files.write(
      world.home .. "/.config/pcsh/init.lua",
      'require("pcsh").policy({ network = { hosts = { ["api.test"] = "127.0.0.1" } } })'
    )
  end)

  it("waits for Pi's dialog #pi", function()
    local pi = Pi.start(world)
    expect.mentions(pi:tool("bash", { command = fetch }, "Deny").text, "blocked", "pcsh allow net")
    expect.mentions(pi.dialogs[1].title, "connect to api.test")
    assert.equal(0, connections)
    assert.equal("served\n", pi:tool("bash", { command = fetch }, "session").text)
    assert.equal("served\n", pi:bang(fetch).output)
    assert.same({}, pi.dialogs)
  end)

  it("is refused in a Pi with no UI, until the user allows it as the model was told #pi", function()
    local refused = Pi.run(world, { { "bash", { command = fetch } } })[1]
    assert.equal(0, connections)
    expect.success(world:pcsh({ "allow", "net", refused.text:match("`pcsh allow net ([^`]+)`") }))
    assert.equal("served\n", Pi.run(world, { { "bash", { command = fetch } } })[1].text)
  end)

  it("waits for an MCP client's form #mcp", function()
    local client = Mcp.connect(world, { forms = true })
    local run = { action = "run", image = "host", command = { "bash", "-c", fetch } }
    local refused, form = client:call_answering(run, { action = "decline" })
    expect.mentions(form.message, "api.test")
    assert.same({ "net", 0 }, { refused.details.blocked[1].kind, connections })
    assert.equal("served\n", client:call_answering(run, Mcp.accept("project")).details.stdout)
    assert.equal("served\n", client:call(run).details.stdout)
  end)
end)
