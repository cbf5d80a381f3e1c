local Scene = require("stress.scene")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local namespace = require("stress.namespace")
local operations = require("stress.operations")
local scale = require("stress.scale")
local uv = require("luv")

local BLOCK = 4096

-- Each fills a folder until only `room` blocks or inodes are free.
local FILLERS = {
  blocks = function(folder, room)
    local file, size = assert(uv.fs_open(folder .. "/0", "w", tonumber("600", 8))), 0
    local chunk = ("\0"):rep(256 * BLOCK)
    repeat
      local written = uv.fs_write(file, chunk)
      size = size + (written or 0)
    until not written
    assert(uv.fs_ftruncate(file, math.max(size - room * BLOCK, 0)))
    uv.fs_close(file)
  end,
  inodes = function(folder, room)
    local count = 0
    while uv.fs_symlink(".", folder .. "/" .. count + 1) do
      count = count + 1
    end
    for index = 1, math.min(room, count) do
      assert(uv.fs_unlink(folder .. "/" .. index))
    end
  end,
}

-- They must work with no room at all, since they are how a user makes some.
local NEED_NO_ROOM = { stop = true, remove = true }

local function expect_reason(result)
  if result.code ~= 0 then
    expect.mentions(result.stderr, { "no space", "disk is full" })
    expect.omits(result.stderr, "traceback")
  end
end

describe("on a full disk", function()
  local world = World.per_spec()
  local scene, filling

  -- pcsh's files go on a small tmpfs, in a namespace that each pcsh enters.
  before_each(function()
    math.randomseed(scale.seed)
    local disk = files.mkdir(world.home .. "/disk")
    world.env.XDG_DATA_HOME = disk
    local mount = { "mount", "-t", "tmpfs", "-o", "size=12m,nr_inodes=1500", "tmpfs", disk }
    local via, root = namespace(world, mount, world.project)
    filling = files.mkdir(root .. disk .. "/filling")
    assert(uv.fs_statfs(filling).blocks * BLOCK <= 12 << 20, "this is not the small disk")
    scene = Scene.new(world, via)
  end)

  local function make_room()
    for _, entry in ipairs(files.list(filling)) do
      assert(uv.fs_unlink(filling .. "/" .. entry))
    end
  end

  -- Returns whether the command succeeded.
  local function try(name, kind, room)
    local operation = operations[name](scene)
    FILLERS[kind](filling, room)
    local result = scene:pcsh(table.unpack(operation.args))
    if NEED_NO_ROOM[name] then
      expect.success(result)
    end
    expect_reason(result)
    assert.is_table(scene:machine("on-host"))
    make_room()
    operation.check(result)
    scene:expect_nothing_lost()
    return result.code == 0
  end

  for kind in pairs(FILLERS) do
    it("with no " .. kind .. " left, each command works or says why, and loses nothing", function()
      -- With a little more room each time, the disk fills at each later write of the command.
      local worked, refused = 0, 0
      for _, name in ipairs(operations.NAMES) do
        for room = 0, scale.pick(2, 40), scale.pick(2, 1) do
          local succeeded = scale.at(("%s with %d free"):format(name, room), try, name, kind, room)
          worked, refused = worked + (succeeded and 1 or 0), refused + (succeeded and 0 or 1)
        end
      end
      assert.is_true(refused > 0)
      local line = "%d commands on a disk out of %s: %d worked, %d said why not, 0 losses"
      scale.report(line, worked + refused, kind, worked, refused)
    end)
  end

  for kind, fill in pairs(FILLERS) do
    it(
      "with no " .. kind .. " left, a running machine can delete its files to make room",
      function()
        for _, name in ipairs(Scene.MACHINES) do
          scene:sh(name, "echo large >~/large")
          fill(filling, 0)
          scene:sh(name, "rm ~/large")
          make_room()
        end
      end
    )
  end

  -- What a first start makes is made once, so each of these needs a new machine.
  for kind, fill in pairs(FILLERS) do
    it("a first start that runs out of " .. kind .. " says so, and works later", function()
      local definition = ('require("pcsh").sandbox("new", { image = %q })'):format(
        scene.image.reference
      )
      files.write(world.home .. "/.config/pcsh/init.lua", definition)
      for room = 0, scale.pick(12, 40) do
        for _, name in ipairs({ "dev", "new" }) do
          scale.at(("starting %s with %d free"):format(name, room), function()
            fill(filling, room)
            expect_reason(scene:pcsh("run", name, "--", "true"))
            make_room()
            scene:expect_working(name)
            scene:must("remove", name, "--force")
          end)
        end
      end
    end)
  end
end)
