-- Finds what a VM needs on this host, or says what to install.

local uv = require("luv")
local accelerators = require("pcsh.backends.vm.accelerator")
local failure = require("pcsh.failure")
local host = require("pcsh.host")

local PACKAGES = {
  x86_64 = { qemu = "qemu-system-x86", kernel = "linux-image-amd64" },
  aarch64 = { qemu = "qemu-system-arm", kernel = "linux-image-arm64" },
}

---@return string?
local function named_kernel()
  local named = os.getenv("PCSH_VM_KERNEL")
  named = named ~= "" and named or require("pcsh.backends.vm.settings").given.kernel
  return named and require("pcsh.policy.base").expand(named, uv.cwd())
end

---@return pcsh.VmParts?
---@return pcsh.Failure?
return function()
  local architecture = uv.os_uname().machine
  local packages = PACKAGES[architecture]
  if not packages then
    return failure("cannot_isolate", "VMs need x86_64 or aarch64, and this is %s", architecture)
  end
  local qemu = require("pcsh.programs").find("qemu-system-" .. architecture)
  local kernel, refusal = require("pcsh.backends.vm.kernel").find(named_kernel(), packages.kernel)
  if not qemu then
    local more = refusal and ". Also, " .. refusal.message or ""
    return failure("no_qemu", "QEMU is missing; install %s%s", packages.qemu, more)
  end
  local accelerator
  if kernel then
    accelerator, refusal = accelerators.choose(os.getenv("PCSH_VM_ACCEL"), accelerators.obstacle)
  end
  return accelerator and {
    architecture = architecture,
    qemu = host.real_path(qemu) or qemu,
    kernel = kernel,
    accelerator = accelerator,
  },
    refusal
end
