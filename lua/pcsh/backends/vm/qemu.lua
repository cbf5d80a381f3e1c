-- QEMU's command line. Its paths and descriptors are those of src/vm and of shelter.lua.

local M = { FILES = "/pcsh" }

local MEBIBYTE = 1 << 20
local DEFAULT_MEMORY, MOST_DEFAULT_CPUS = 2 << 30, 4

local BOARDS = {
  x86_64 = {
    machine = "microvm,rtc=on",
    -- x86-64-v2, which some distributions need. `max` is far slower to emulate.
    emulated_cpu = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand",
    options = "console=ttyS0 reboot=t pci=off no_timer_check",
  },
  aarch64 = {
    machine = "virt,gic-version=max",
    emulated_cpu = "cortex-a72",
    options = "console=ttyAMA0",
  },
}

local OPTIONS = "quiet panic=-1 oops=panic cryptomgr.notests audit=0"
  .. " sysctl.net.ipv4.ip_unprivileged_port_start=0"
---An emulated CPU doesn't speculate, and these checks and defences are slow on one.
local EMULATED_OPTIONS = "mitigations=off rodata=off init_on_alloc=0"

---A guest needs a size, also when none was asked for.
---@param limits pcsh.Limits
---@param accelerator "kvm"|"tcg"
---@param host_cpus integer
---@return integer cpus
---@return integer memory
function M.size(limits, accelerator, host_cpus)
  local cpus = accelerator == "kvm" and math.min(host_cpus, MOST_DEFAULT_CPUS) or 1
  return limits.cpus or cpus, limits.memory or DEFAULT_MEMORY
end

---@param shape pcsh.VmShape
local function kernel_options(shape)
  local words = { BOARDS[shape.architecture].options, OPTIONS, "pcsh_name=" .. shape.name }
  words[#words + 1] = shape.accelerator == "tcg" and EMULATED_OPTIONS or nil
  -- An emulated kernel can't measure this on a busy host, and then waits for ever.
  words[#words + 1] = shape.cycle_khz and "tsc=reliable tsc_early_khz=" .. shape.cycle_khz
  return table.concat(words, " ")
end

---@param shape pcsh.VmShape
---@return string[]
function M.argv(shape)
  local board, network = BOARDS[shape.architecture], { "user,id=net,ipv6=off" }
  for _, port in ipairs(shape.ports) do
    network[#network + 1] = ("hostfwd=tcp:127.0.0.1:%d-:%d"):format(port, port)
  end
  -- stylua: ignore
  return {
    shape.qemu, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
    "-sandbox", "on,obsolete=deny,spawn=deny",
    "-machine", board.machine,
    "-accel", shape.accelerator,
    "-cpu", shape.accelerator == "kvm" and "host" or board.emulated_cpu,
    "-smp", tostring(shape.cpus),
    "-m", shape.memory // MEBIBYTE .. "M",
    "-kernel", M.FILES .. "/kernel",
    "-initrd", M.FILES .. "/initrd",
    "-append", kernel_options(shape),
    "-serial", "stdio",
    "-global", "virtio-mmio.force-legacy=off",
    "-chardev", "socket,id=line,fd=3",
    "-device", "virtio-serial-device,max_ports=2",
    "-device", "virtserialport,chardev=line,nr=1",
    "-fsdev", "local,id=root,path=/proc/self/fd/4,security_model=none,multidevs=remap",
    "-device", "virtio-9p-device,fsdev=root,mount_tag=root",
    "-netdev", table.concat(network, ","),
    "-device", "virtio-net-device,netdev=net",
  }
end

return M
