local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

describe("a background child in a machine", function()
  local world = World.per_spec()

  it("can make its first write just as its run returns", function()
    for number = 1, 30 do
      local script = '(echo "$1" >"made$1") & exit 0'
      expect.success(world:sh(script, { on = "dev", args = { tostring(number) } }))
    end
    poll.until_true("every file", function()
      return #files.list(world.project) == 30
    end)
  end)

  it("is held to deny_write after pcsh has gone", function()
    local script = "(until [ -e go ]; do sleep 0.02; done; echo >a.pem; echo >a.txt) & exit 0"
    expect.success(world:sh(script, { on = "dev" }))
    files.write(world.project .. "/go", "")
    poll.until_true("the allowed file", function()
      return files.exists(world.project .. "/a.txt")
    end)
    assert.is_false(files.exists(world.project .. "/a.pem"))
  end)
end)
