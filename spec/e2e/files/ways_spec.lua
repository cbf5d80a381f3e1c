local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

-- BusyBox's `mkdir -p` makes each folder from the top down, and goes on only if it is there.
describe("the folders on the way to a shared one", function()
  local world = World.per_spec()

  local function mkdir(path, options)
    return world:run({ "busybox", "mkdir", "-p", path }, options)
  end

  it("are there already for mkdir, and none is made beside them on the host #root", function()
    local image = images.busybox(world.root .. "/image").target
    for number, on in ipairs({ image, World.EPHEMERAL, World.MACHINE }) do
      for _, top in ipairs({ world.home, world.root }) do
        local out = files.mkdir(top .. "/far/down/out")
        local options = { on = on, flags = { "--allow-write", out } }
        expect.success(mkdir(out .. "/" .. number, options))
        assert.is_true(files.exists(out .. "/" .. number))
        -- Outside home, a new folder is an image's own.
        local beside = mkdir(top .. "/far/down/new", options)
        local is_own = on == image and top == world.root
        assert.equal(is_own, not beside.stderr:find("blocked"))
        assert.is_false(files.exists(top .. "/far/down/new"))
      end
    end
  end)
end)
