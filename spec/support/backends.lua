-- The back ends that spec/e2e/backends/ runs against. Those specs look only through pcsh and at the
-- project's files, so that they hold on a Mac too: there, PCSH_TEST_APPLE names the real CLI.
local Fake = require("support.fake_apple")
local World = require("support.world")
local busted = require("busted")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")
local vm = require("support.vm")

local backends = {}

local REAL_APPLE = os.getenv("PCSH_TEST_APPLE")
local PORTABLE = uv.cwd() .. "/build/portable/pcsh"

local function use_binary(world, binary)
  assert(files.exists(binary), binary .. " is missing; run `make portable`")
  function world.pcsh(self, args, options)
    return self:host(World.join({ binary }, args), options)
  end
  function world.run_argv(self, command, options)
    local argv = World.run_argv(self, command, options)
    argv[1] = binary
    return argv
  end
  world.binary = binary
end

local function target(label, image, flags)
  local args = World.join({ "--image", image }, flags or {})
  return { label = label, args = args, fields = { image = image } }
end

backends.ALPINE = target("ephemeral", "alpine:latest")

-- A world in which pcsh is the portable build, with the fake as `world.apple`.
function backends.apple_world()
  local world = World.per_spec()
  busted.before_each(function()
    use_binary(world, PORTABLE)
    world.apple = Fake.new(world)
  end)
  return world
end

local function real_apple_world()
  local world = World.per_spec()
  require("support.poll").DEADLINE = 120
  busted.before_each(function()
    use_binary(world, World.PCSH)
    world.env.PCSH_APPLE_CONTAINER, world.env.HTTPS_PROXY = REAL_APPLE, nil
  end)
  return world
end

local function native_world()
  local world = World.per_spec()
  world.binary = World.PCSH
  return world
end

local NATIVE = { name = "native", image = "host", world = native_world }
local APPLE = { name = "apple", image = "alpine:latest", world = backends.apple_world }
local REAL = { name = "apple", image = "alpine:latest", world = real_apple_world }
local VM = {
  name = "vm",
  image = "host",
  world = vm.world,
  flags = { "--backend", "vm" },
  tag = " #kernel",
  emulated = true,
}

-- Describes `subject` for each back end. The body gets the world, and the back end: its `name`, an
-- `image`, `ephemeral` (a target), `machine` (a free name) and `create(flag...)`, which makes that.
-- One that is no host's default has `flags`, which choose it.
function backends.describe(subject, body)
  for _, kind in ipairs(REAL_APPLE and { REAL } or { NATIVE, APPLE, VM }) do
    busted.describe(("%s, on %s%s"):format(subject, kind.name, kind.tag or ""), function()
      local world = kind.world()
      local backend = World.merge(kind, {
        ephemeral = target("ephemeral", kind.image, kind.flags),
        machine = ("spec-%d"):format(uv.os_getpid()),
      })
      function backend.create(...)
        local words = { "create", backend.image, backend.machine, ... }
        return expect.exit(0, world:pcsh(World.join(words, kind.flags or {})))
      end
      body(world, backend)
    end)
  end
end

-- As `describe`, for an ephemeral run and for a machine. The body gets the world and a function
-- that adds the target to a run's options, then the back end.
function backends.describe_runs(subject, body)
  backends.describe(subject, function(world, backend)
    local function on(where)
      return function(options)
        return World.merge(options or {}, { on = where })
      end
    end
    busted.describe("ephemeral", function()
      body(world, on(backend.ephemeral), backend)
    end)
    busted.describe("in a machine", function()
      if backend.emulated then
        vm.share_machine(world, backend.machine, backend.create)
      else
        busted.before_each(backend.create)
      end
      body(world, on(backend.machine), backend)
    end)
  end)
end

return backends
