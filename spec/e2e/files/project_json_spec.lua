local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")

local COMMENTED = [[
// The team's rules, with "quotes" and a /* in a comment.
{
  "filesystem": {
    "allowRead": [".", "~/notes//diary"], /* not
    "allowWrite": [".", "~/notes"], */
    "denyWrite": [
      // "*.txt",
      "db/*.sql", "*/*.lock" // neither holds a comment
    ]
  }
}
]]

describe("a project's sandbox.json", function()
  local world = World.per_spec()

  local function write(text)
    return files.write(world.project .. "/.pi/sandbox.json", text)
  end

  it("binds a command by its rules, and not by those in its comments", function()
    files.write(world.home .. "/notes/diary", "dear\n")
    local script = [[
      cat ~/notes/diary; mkdir -p db
      for path in db/a.sql db/a.lock a.txt ~/notes/new; do touch "$path" && echo "$path"; done
      true]]
    expect.output("db/a.sql\ndb/a.lock\na.txt\n", world:sh(script))
    write(COMMENTED)
    config.trust(world)
    expect.output("dear\na.txt\n", world:sh(script))
    expect.omits(expect.success(world:pcsh({ "policy" })), "warning")
  end)

  it("stops the run when it is broken, with the file, the line and the cause", function()
    policy.json(world, "{}")
    for text, cause in pairs({
      ['{ // one\n"filesystem": {"denyRead": ["a",\n]}}'] = ":3: not valid JSON: a comma after",
      ["/* one\ntwo */ {}\n/* open"] = ":3: not valid JSON: a comment that is never closed",
      ["[]"] = ":1: the file must hold one JSON object",
      [""] = ":1: not valid JSON: it is empty",
      ["\xFF\xFE{\0}\0"] = " is not UTF-8",
    }) do
      local file = write(text)
      config.trust(world)
      expect.refusal(world:run({ "touch", "ran" }), file .. cause)
      expect.refusal(world:pcsh({ "policy", "check", "write", "ran" }), file .. cause)
    end
    assert.same({ ".pi" }, files.list(world.project))
    policy.project_json(world, {})
    expect.success(world:run({ "touch", "ran" }))
  end)

  it("stops the runs of its own project alone, in a machine that is up", function()
    local other = files.mkdir(world.home .. "/other")
    expect.success(world:run({ "true" }, { on = "dev" }))
    local file = write("{")
    config.trust(world)
    expect.refusal(world:run({ "true" }, { on = "dev" }), file .. ":1: not valid JSON")
    expect.success(world:run({ "true" }, { on = "dev", cwd = other }))
  end)
end)
