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
  self.other_project = files.mkdir(world.home .. "/other-project")
  world:own(self)
  self:create("on-host", "host", "--set-default")
  self:create("on-image", self.image.reference)
  for index, is_global in ipairs({ false, true }) do
    self.grants[index] = self:new_grant("read", is_global)
    self:must("allow", table.unpack(self.grants[index].args))
  end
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

-- For a new folder, and not yet stored. Its `args` are for `allow` and `revoke`.
function Scene:new_grant(kind, is_global)
  local target = files.mkdir(self.world.home .. "/" .. self:unique("granted"))
  local args = { kind, target, is_global and "--global" or nil }
  return { kind = kind, target = target, is_global = is_global, args = args }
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

-- The stored grants that hold in a project are exactly its own and the global ones.
function Scene:expect_grants(project)
  local wanted, found = {}, {}
  for _, grant in ipairs(self.grants) do
    if grant.is_global or project == self.world.project then
      wanted[#wanted + 1] = ("allow_%s %s"):format(grant.kind, grant.target)
    end
  end
  local via = World.join(self.options.via or {}, { "env", "--chdir=" .. project })
  local result = self.world:pcsh({ "policy", "--json" }, World.merge(self.options, { via = via }))
  for _, entry in ipairs(expect.tool_ok(expect.json(result)).rules) do
    if entry.source:find("/grants%.json$") then
      found[#found + 1] = entry.rule .. " " .. entry.value
    end
  end
  table.sort(wanted)
  table.sort(found)
  assert.same(wanted, found)
end

function Scene:expect_nothing_lost()
  for _, name in ipairs(Scene.MACHINES) do
    self:expect_files(name)
    self:expect_working(name)
  end
  assert.is_true(self:machine("on-host").isDefault)
  self:expect_grants(self.world.project)
  self:expect_grants(self.other_project)
end

return Scene
