local World = require("support.world")
local expect = require("support.expect")

describe("pcsh with no arguments", function()
  local world = World.per_spec()

  -- Picks an entry by the number that the menu shows beside it.
  local function choose(terminal, entry)
    terminal:type(terminal:expect("(%d+)[%p ]+" .. entry) .. "\r")
  end

  it("prints the status when there is no terminal", function()
    expect.output(expect.success(world:pcsh({ "status" })), world:pcsh({}))
  end)

  describe("on a terminal", function()
    local function open()
      return world:terminal({ World.PCSH }, { env = { NO_COLOR = "1" } })
    end

    it("offers the actions, and q leaves with nothing done", function()
      local terminal = open()
      terminal:expect("remove")
      terminal:type("q\r")
      local screen = expect.success(terminal:wait())
      expect.mentions(screen, "status", "list", "create", "run", "shell", "stop", "remove")
      assert.same({}, world:machines())
    end)

    it("carries out the action that is chosen", function()
      world:create("chosen-box")
      local terminal = open()
      choose(terminal, "list")
      assert.equal("running", terminal:expect("chosen%-box[^\n]-(running)"))
    end)

    it("offers to remove only the machines that are there", function()
      world:create("chosen-box")
      local terminal = open()
      choose(terminal, "remove")
      terminal:expect("Which machine%?%s+1%s+chosen%-box%s+Choose 1%-1,")
    end)

    it("still offers machines to a user's command that declares no arguments", function()
      require("support.config").user(world, 'pcsh.command("stop", { run = function() end })')
      local terminal = open()
      choose(terminal, "stop")
      terminal:expect("Which machine%?%s+1%s+dev")
    end)

    it("leaves at q where it asks for text, too", function()
      local terminal = open()
      choose(terminal, "create")
      terminal:expect("Image")
      terminal:type("\r")
      terminal:expect("Name")
      terminal:type("q\r")
      expect.success(terminal:wait())
      assert.same({}, world:machines())
    end)

    it("leaves at the end of input", function()
      local terminal = open()
      terminal:expect("remove")
      terminal:type(terminal.CTRL_D)
      expect.success(terminal:wait())
    end)
  end)
end)
