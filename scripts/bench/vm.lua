-- Booting a guest, against plain QEMU with a BusyBox init; and a run in a guest that is up. Both
-- sides are emulated, so that the figures mean the same on every host.
local system = require("lib.system")
local uv = require("luv")

local ROUNDS = 5

---@param argv string[]
---@param option string
local function value_of(argv, option)
  for index, word in ipairs(argv) do
    if word == option then
      return argv[index + 1]
    end
  end
end

---What the running guest's QEMU was given.
---@param bench Bench
---@return string[]
local function qemu_words(bench)
  local pid = bench:run({ "pgrep", "--newest", "--euid", tostring(uv.getuid()), "^qemu-system" })
  local words = {}
  for word in assert(system.read(("/proc/%d/cmdline"):format(tonumber(pid)))):gmatch("[^\0]+") do
    words[#words + 1] = word
  end
  return words
end

---@param bench Bench
---@return string file
local function busybox_initrd(bench)
  local folder = bench.root .. "/initrd"
  system.write(folder .. "/busybox", assert(system.read("/bin/busybox")))
  system.write(folder .. "/init", "#!/busybox sh\n/busybox true\nexec /busybox reboot -f\n")
  local pack = "chmod +x * && ls | ./busybox cpio -o -H newc >../initrd.cpio 2>/dev/null"
  system.run({ "sh", "-c", pack }, folder, bench.env)
  return folder .. ".cpio"
end

---The same board, CPU, memory and kernel options as pcsh's, and no devices or modules.
---@param ours string[]
---@param kernel string
---@param initrd string
---@return string[]
local function plain_qemu(ours, kernel, initrd)
  -- stylua: ignore
  local argv = {
    ours[1], "-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
    "-kernel", kernel, "-initrd", initrd,
  }
  for _, option in ipairs({ "-machine", "-accel", "-cpu", "-smp", "-m", "-append" }) do
    table.move({ option, value_of(ours, option) }, 1, 2, #argv + 1, argv)
  end
  return argv
end

---@param bench Bench
return function(bench)
  local kernel = assert(uv.fs_realpath("../../.tools/kernel/vmlinuz"))
  table.insert(bench.env, "PCSH_VM_ACCEL=tcg")
  table.insert(bench.env, "PCSH_VM_KERNEL=" .. kernel)
  bench:run({ bench.pcsh, "create", "host", "guest", "--backend", "vm" })
  local ours, runs = qemu_words(bench), {}
  bench:time_round({ runs = 30 }, { bench.pcsh, "run", "guest", "--", "true" }, runs)
  bench:run({ bench.pcsh, "remove", "guest", "--force" })

  local initrd, kernels = busybox_initrd(bench), bench.home .. "/.local/share/pcsh/kernels/"
  local unpacked = kernels .. system.list(kernels)[1] .. "/kernel"
  local commands = {
    boot = { bench.pcsh, "run", "--image", "host", "--backend", "vm", "--", "true" },
    packaged = plain_qemu(ours, kernel, initrd),
    unpacked = plain_qemu(ours, unpacked, initrd),
  }
  local times = { run = runs, boot = {}, packaged = {}, unpacked = {} }
  for _ = 1, ROUNDS do
    for name, argv in pairs(commands) do
      bench:time_round({ runs = 2 }, argv, times[name])
    end
    -- It is the slowest, and its figure is far from the target.
    commands.packaged = nil
  end
  local function report(name, at_most, side, peer, peer_name)
    local our_ms, their_ms = bench.median(times[side]) * 1000, bench.median(times[peer]) * 1000
    local detail = ("times %s (%.2f ms against %.2f)"):format(peer_name, our_ms, their_ms)
    bench:report(name, our_ms / their_ms, at_most, detail)
  end
  report("boot a VM and run true", 1.2, "boot", "packaged", "plain QEMU")
  report("the same, kernel unpacked", 1.2, "boot", "unpacked", "plain QEMU on pcsh's copy")
  report("run in a running VM", 0.1, "run", "boot", "a boot")
end
