-- Worlds for the vm back end. Guests are always emulated, and boot the kernel in .tools/kernel, so
-- tag their specs #kernel.
local Process = require("support.process")
local World = require("support.world")
local busted = require("busted")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local vm = { KERNEL = uv.cwd() .. "/.tools/kernel/vmlinuz" }

local SLOWNESS = 12

function vm.kernel_version()
  return uv.fs_realpath(vm.KERNEL):match("vmlinuz%-(.*)$")
end

-- All worlds share one unpacked kernel.
local function share_kernels(state)
  local kernels = files.mkdir(os.getenv("PCSH_TEST_SCRATCH") .. "/kernels")
  assert(uv.fs_symlink(kernels, files.mkdir(state) .. "/kernels"))
end

function vm.world()
  local world, usual = World.per_spec(), poll.DEADLINE
  busted.before_each(function()
    poll.DEADLINE, world.binary = usual * SLOWNESS, World.PCSH
    world.env.PCSH_VM_ACCEL, world.env.PCSH_VM_KERNEL = "tcg", vm.KERNEL
    world.env.PCSH_VM_BOOT_TIMEOUT = ("%ds"):format(poll.DEADLINE // 1)
    share_kernels(world.state)
  end)
  busted.after_each(function()
    poll.DEADLINE = usual
  end)
  return world
end

-- Call it in a `describe`, whose specs then share one machine, to save its boots. They get one
-- home, and a project that is emptied for each.
function vm.share_machine(world, name, create)
  local root, env
  busted.before_each(function()
    local is_first = not root
    root = root or assert(uv.fs_mkdtemp(os.getenv("PCSH_TEST_SCRATCH") .. "/XXXXXX"))
    world.home, world.project = root .. "/home", files.mkdir(root .. "/home/project")
    env = World.merge(world.env, { HOME = world.home, XDG_DATA_HOME = root .. "/data" })
    world.env = env
    expect.success(world:host({ "find", ".", "-mindepth", "1", "-delete" }))
    if is_first then
      share_kernels(root .. "/data/pcsh")
      create()
    end
  end)
  busted.lazy_teardown(function()
    expect.success(Process.run({ World.PCSH, "remove", name, "--force" }, { env = env }))
  end)
end

-- The QEMUs that have this world's project in their sandbox.
function vm.qemus(world)
  local pids = {}
  for _, name in ipairs(files.list("/proc")) do
    local folder = "/proc/" .. name
    local is_qemu = name:find("^%d+$") and (files.read(folder .. "/comm") or ""):find("^qemu")
    pids[#pids + 1] = is_qemu
        and files.exists(folder .. "/fd/4" .. world.project)
        and tonumber(name)
      or nil
  end
  return pids
end

return vm
