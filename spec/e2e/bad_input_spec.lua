local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

local TOUCH = { "touch", "made" }

local function run(...)
  return World.join({ "run", "--image", "host", ... }, { "--" }, TOUCH)
end

-- Each row: what is wrong, the arguments, and a word that the message must hold.
local COMMAND_LINES = {
  { "an unknown command", { "frobnicate" }, "frobnicate" },
  { "an unknown flag", run("--frobnicate"), "--frobnicate" },
  { "another command's flag", { "list", "--force" }, "--force" },
  { "a flag with no value", { "create", "host", "box", "--size" }, "--size" },
  { "a word too many", { "create", "host", "box", "surplus" }, "surplus" },
  { "an unknown tier", run("--size", "galactic"), "galactic" },
  { "an unknown back end", run("--backend", "teapot"), "teapot" },
  { "an unknown home mount", { "create", "host", "box", "--home-mount", "maybe" }, "maybe" },
  { "memory that is no size", run("--memory", "lots"), "lots" },
  { "memory beyond any integer", run("--memory", "99999999999999999999G"), "memory" },
  { "zero CPUs", run("--cpus", "0"), "cpus" },
  { "CPUs that are no number", run("--cpus", "many"), "cpus" },
  { "a timeout that is no duration", run("--timeout", "soon"), "soon" },
  { "a negative timeout", run("--timeout=-1s"), "timeout" },
  { "a variable with no name", run("--env", "=x"), "env" },
  { "an empty command", { "run", "dev", "--" }, "command" },
  { "no image", { "create" }, "image" },
  { "no name to remove", { "remove", "--force" }, "name" },
  { "a name that climbs", { "create", "host", "../x" }, "../x" },
  { "a name that climbs, to remove", { "remove", "..", "--force" }, "name" },
  { "a name that climbs, to run in", { "run", "../x", "--", "true" }, "../x" },
  { "a name like a flag", { "create", "host", "-rf" }, "-rf" },
  { "an empty name", { "create", "host", "" }, "name" },
  { "a name of 65 characters", { "create", "host", ("x"):rep(65) }, "name" },
  { "a name with control characters", { "create", "host", "a\nb\27[2J" }, "name" },
  { "the built-in machine's key as a name", { "create", "host", "dev@builtin" }, "name" },
}

local function request(fields)
  return World.merge({ action = "run", image = "host", command = TOUCH }, fields)
end

local REQUESTS = {
  { "no input", "", { "JSON", "empty" } },
  { "broken JSON", '{"action": ', "JSON" },
  { "JSON that is no object", '["list"]', "object" },
  { "two objects", '{"action":"list"} {"action":"list"}', "JSON" },
  { "JSON nested without end", ("["):rep(100000), "JSON" },
  { "no action", "{}", "action" },
  { "an unknown action", { action = "frobnicate" }, "frobnicate" },
  { "an unknown field", request({ frobnicate = true }), "frobnicate" },
  { "a field that would widen the policy", request({ env = { TOKEN = true } }), "env" },
  { "a command that is a string", request({ command = "touch made" }), "command" },
  { "a command with a number in it", request({ command = { "touch", 1 } }), "command" },
  { "a command with a NUL in it", request({ command = { "touch", "made\0x" } }), "command" },
  { "an empty command", '{"action":"run","image":"host","command":[]}', "command" },
  { "a run with nowhere to run", { action = "run", command = TOUCH }, "image" },
  { "CPUs that are a boolean", request({ cpus = true }), "cpus" },
  { "an unknown tier", request({ tier = "galactic" }), "galactic" },
  { "a name that climbs", { action = "create", image = "host", name = "../x" }, "../x" },
  { "a name like a flag", { action = "create", image = "host", name = "-rf" }, "-rf" },
  { "a force that is a string", { action = "remove", name = "dev", force = "true" }, "force" },
  { "a request over 1 MB", request({ command = { "touch", ("x"):rep(1100000) } }), "1 MB" },
}

describe("bad input gets one line and changes nothing:", function()
  local world = World.per_spec()

  for _, row in ipairs(COMMAND_LINES) do
    it(row[1], function()
      local before = files.tree(world.root)
      local result = expect.refusal(world:pcsh(row[2]), row[3])
      expect.one_line(result.stderr)
      expect.omits(result.stderr, "\27")
      assert.same(before, files.tree(world.root))
    end)
  end

  for _, row in ipairs(REQUESTS) do
    it(row[1] .. ", sent to the tool", function()
      local before = files.tree(world.root)
      local answer = world:tool(row[2])
      expect.tool_error(nil, answer)
      expect.mentions(answer.text, row[3])
      expect.one_line(answer.text)
      assert.same(before, files.tree(world.root))
    end)
  end
end)

describe("the input that those rows start from", function()
  local world = World.per_spec()

  it("is accepted on the command line, as is a name of 64 characters", function()
    expect.success(world:pcsh(run()))
    assert.same({ "made" }, files.list(world.project))
    world:create(("x"):rep(60) .. "_.-9")
  end)

  it("is accepted by the tool", function()
    expect.tool_ok(world:tool(request({})))
    assert.same({ "made" }, files.list(world.project))
  end)
end)
