local Conversation = require("support.conversation")
local Pi = require("support.pi")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

describe("Pi without the extension #pi", function()
  local world = World.per_spec()

  -- As `npm install --global` leaves it under a prefix in home, less the modules that it bundles.
  local function install()
    local prefix, modules = world.home .. "/npm", Pi.program():match("^(.*)/%.bin/")
    local copy = { "cp", "-R", "--parents", "@earendil-works/pi-coding-agent", "jiti" }
    copy[#copy + 1] = files.mkdir(prefix .. "/lib/node_modules")
    expect.success(world:host(copy, { cwd = modules, deadline = Conversation.DEADLINE }))
    files.link(
      prefix .. "/bin/pi",
      "../lib/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"
    )
    local path = prefix .. "/bin:" .. Pi.path_without_pcsh()
    return { env = { PATH = path }, deadline = Conversation.DEADLINE }
  end

  it("starts in a micro sandbox, and works whole inside a machine #cgroup", function()
    local options = install()
    local micro =
      world:run({ "pi", "--version" }, World.merge(options, { flags = { "--size", "micro" } }))
    expect.output("1.10.0\n", micro)
    assert.equal("", micro.stderr)

    local notes = files.write(world.home .. "/notes.txt", "private\n")
    files.write(
      world.project .. "/model.mjs",
      assert(files.read("spec/support/scripted_model.mjs"))
    )
    local script = Pi.script({
      { "read", { path = notes } },
      { "bash", { command = "echo $PCSH_SANDBOX >where" } },
    })
    local command = { "pi", "--offline", "-e", "./model.mjs", "--model", "scripted/model" }
    command = World.join(command, { "--mode", "json", script })
    expect.omits(
      expect.success(world:run(command, World.merge(options, { on = "dev" }))),
      "private"
    )
    assert.equal("dev\n", files.read(world.project .. "/where"))
  end)

  it("reaches `pcsh mcp` with its own MCP client", function()
    local options = { env = Pi.env(), deadline = Conversation.DEADLINE }
    expect.success(world:host({ Pi.program(), "mcp", "add", "pcsh", "--", "pcsh", "mcp" }, options))
    expect.mentions(
      expect.success(world:host({ Pi.program(), "mcp", "list" }, options)),
      "container_sandbox"
    )
  end)
end)
