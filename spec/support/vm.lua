-- Worlds for the vm back end. Guests are always emulated, and boot the kernel in .tools/kernel, so
-- tag their specs #kernel.
local World = require("support.world")
local busted = require("busted")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local vm = { KERNEL = uv.cwd() .. "/.tools/kernel/vmlinuz" }

local SLOWNESS = 12

function vm.kernel_version()
  return uv.fs_realpath(vm.KERNEL):match("vmlinuz%-(.*)$")
end

function vm.world()
  local world, usual = World.per_spec(), poll.DEADLINE
  busted.before_each(function()
    poll.DEADLINE, world.binary = usual * SLOWNESS, World.PCSH
    world.env.PCSH_VM_ACCEL, world.env.PCSH_VM_KERNEL = "tcg", vm.KERNEL
    world.env.PCSH_VM_BOOT_TIMEOUT = ("%ds"):format(poll.DEADLINE // 1)
    -- All worlds share one unpacked kernel.
    local kernels = files.mkdir(os.getenv("PCSH_TEST_SCRATCH") .. "/kernels")
    assert(uv.fs_symlink(kernels, files.mkdir(world.state) .. "/kernels"))
  end)
  busted.after_each(function()
    poll.DEADLINE = usual
  end)
  return world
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
