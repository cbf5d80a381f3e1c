local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")
local vm = require("support.vm")

local ON_VM = { "--backend", "vm" }

describe("the vm back end #kernel", function()
  local world = vm.world()

  local function status(env)
    return expect.success(world:pcsh({ "status" }, { env = env })):match("Back end vm: .-\n\n")
  end

  -- A package with the real modules, and this for a kernel.
  local function package_with(kernel)
    local root = world.root .. "/package"
    local file = files.write(root .. "/boot/vmlinuz-" .. vm.kernel_version(), kernel)
    local lib = uv.fs_realpath(".tools/kernel/lib") or uv.fs_realpath(".tools/kernel/usr/lib")
    assert(uv.fs_symlink(lib, root .. "/lib"))
    return file
  end

  it("is in the status, with its kernel and how it runs guests", function()
    expect.mentions(status(), "ready", vm.kernel_version(), "software emulation")
    expect.mentions(status({ PCSH_VM_KERNEL = "/no/such" }), "not available", "/no/such")
    expect.mentions(status({ PCSH_VM_ACCEL = "fast" }), "not available", "tcg or kvm")
  end)

  it("takes its kernel from the config, and refuses a key that it doesn't know", function()
    local config = world.home .. "/.config/pcsh/init.lua"
    files.write(config, ('require("pcsh").vm({ kernel = %q })'):format(vm.KERNEL))
    expect.mentions(status({ PCSH_VM_KERNEL = false }), "ready", vm.kernel_version())
    files.write(config, 'require("pcsh").vm({ kernal = "/boot/x" })')
    expect.refusal(world:run({ "true" }, { flags = ON_VM }), "init.lua:1", "kernal")
  end)

  it("says so when QEMU can't boot the kernel, and leaves no machine", function()
    local env = { PCSH_VM_KERNEL = package_with("not a kernel") }
    expect.refusal(world:run({ "true" }, { flags = ON_VM, env = env }), "did not boot", "qemu")
    local created = world:pcsh({ "create", "host", "box", "--backend", "vm" }, { env = env })
    expect.refusal(created, "did not boot")
    assert.same({}, world:machines())
  end)

  it("gives up at the timeout on a guest that is not ready, and ends QEMU", function()
    local flags = { "--backend", "vm", "--timeout", "200ms" }
    local result = world:run({ "true" }, { flags = flags, env = { PCSH_VM_BOOT_TIMEOUT = false } })
    expect.mentions(expect.exit(124, result).stderr, "200ms", "before the guest had booted")
    assert.same({}, vm.qemus(world))
  end)

  it("names the setting that gives the boot of a new machine longer", function()
    local env = { PCSH_VM_BOOT_TIMEOUT = "200ms" }
    local created = world:pcsh({ "create", "host", "box", "--backend", "vm" }, { env = env })
    expect.omits(expect.refusal(created, "200ms", "PCSH_VM_BOOT_TIMEOUT").stderr, "--timeout")
    assert.same({}, world:machines())
  end)
end)
