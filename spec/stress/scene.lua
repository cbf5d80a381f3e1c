-- What must come through each mishap: two machines with files, and the grants that were stored.
local World = require("support.world")
local assert = require("luassert")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

local Scene = {}
Scene.__index = Scene

Scene.MACHINES = { "on-host", "on-image" }

-- `via` wraps every pcsh.
function Scene.new(world, via)
  local self = setmetatable({ world = world, grants = {}, serial = 0 }, Scene)
  self.options = { via = via, deadline = 60 }
  self.image = images.busybox(world.root .. "/image")
  self.to_pull = images.busybox(world.root .. "/to-pull", {
    { { "motd", "pulled" }, { "large", ("x"):rep(50000) }, compression = "gzip" },
  })
  files.write(world.home .. "/.config/setting", "set\n")
  self.outside = files.mkdir(world.home .. "/outside")
  world:own(self)
  self:create("on-host", "host", "--set-default")
  self:create("on-image", self.image.reference)
  self:must("allow", "read", self.outside)
  self.grants[1] = self.outside
  return self
end

function Scene:close()
  for _, machine in ipairs(self:machines()) do
    self:pcsh("remove", machine.id, "--force")
  end
end

function Scene:unique(stem)
  self.serial = self.serial + 1
  return ("%s-%05d"):format(stem, self.serial)
end

function Scene:start(args)
  return self.world:spawn(World.join({ World.PCSH }, args), self.options)
end

function Scene:pcsh(...)
  return self.world:pcsh({ ... }, self.options)
end

-- Returns stdout.
function Scene:must(...)
  return expect.success(self:pcsh(...))
end

function Scene:sh(machine, script, ...)
  return self:must("run", machine, "--", "sh", "-ec", script, "sh", ...)
end

function Scene:machines()
  return self.world:machines(self.options)
end

function Scene:machine(name)
  return self.world:machine(name, self.options)
end

function Scene:create(name, image, ...)
  self:must("create", image, name, ...)
  self:sh(name, 'mkdir ~/work; for n in 1 2 3 4 5 6 7 8; do echo "$1" >~/work/$n; done', name)
end

function Scene:expect_files(name)
  assert.equal((name .. "\n"):rep(8), self:sh(name, "cat ~/work/*"))
end

-- It is whole: it takes writes, and shows the host's settings.
function Scene:expect_working(name)
  local script =
    "for place in ~ ~/.config /tmp; do echo . >$place/probe; done; cat ~/.config/setting"
  assert.equal("set\n", self:sh(name, script))
end

function Scene:expect_nothing_lost()
  for _, name in ipairs(Scene.MACHINES) do
    self:expect_files(name)
    self:expect_working(name)
  end
  assert.is_true(self:machine("on-host").isDefault)
  expect.mentions(self:must("policy", "--json"), table.unpack(self.grants))
end

return Scene
