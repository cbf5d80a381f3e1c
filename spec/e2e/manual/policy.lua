local assert = require("luassert")
local expect = require("support.expect")
local files = require("support.files")

local function write_notes(world)
  files.write(world.home .. "/notes/todo", "buy milk\n")
end

return {
  ["pcsh policy check write"] = function(reader, block)
    local world = reader.world
    write_notes(world)
    files.mkdir(world.home .. "/Downloads")
    files.write(world.project .. "/Makefile", "all:\n\t@cat ~/notes/todo\n")
    reader:follow(block, {
      ["the rules in force"] = "built-in",
      ["policy check"] = function(command)
        assert.equal(command:match("# (.*)") .. "\n", expect.exit(1, reader:type(command)).stdout)
      end,
      ["-- make"] = "buy milk",
    })
    expect.success(world:sh("touch ~/Downloads/new"))
    assert.same({ "new" }, files.list(world.home .. "/Downloads"))
  end,

  ["deny_read = "] = function(reader, block)
    local world = reader.world
    write_notes(world)
    files.write(world.project .. "/.env", "TOKEN=1\n")
    files.mkdir(world.project .. "/migrations")
    reader:configure(block)
    expect.output("buy milk\n", world:sh("cat ~/notes/todo"))
    expect.failure(world:sh("cat .env"))
    expect.failure(world:sh("touch migrations/1.sql"))
    expect.success(world:sh("mkdir -p test/fixtures && touch test/fixtures/a.pem"))
  end,

  ["wants to read"] = function(reader, block)
    local world = reader.world
    write_notes(world)
    local terminal = world:terminal(world:run_argv({ "cat", world.home .. "/notes/todo" }))
    terminal:expect("always:")
    local shown = terminal:screen():gsub("\27%[[%d;]*%a", "")
    expect.mentions(shown, reader:localize(block.text):sub(1, -2))
  end,

  ['"grants"'] = function(reader, block)
    local world = reader.world
    write_notes(world)
    expect.failure(world:sh("cat ~/notes/todo"))
    files.write(world.state .. "/grants.json", reader:localize(block.text))
    expect.output("buy milk\n", world:sh("cat ~/notes/todo"))
  end,
}
