-- Whether this host has what a VM needs. It boots none.

---@return pcsh.BackendStatus
return function()
  local parts, refusal = require("pcsh.backends.vm.parts")()
  if not parts then
    return { available = false, problem = assert(refusal).message, features = {} }
  elseif not require("pcsh.backends.native").status().available then
    local problem = "QEMU runs in a native sandbox, so mend that back end first"
    return { available = false, problem = problem, features = {} }
  end
  local kernel, accelerator = parts.kernel, parts.accelerator
  local emulated = "software emulation, because " .. (accelerator.problem or "PCSH_VM_ACCEL is tcg")
  return {
    available = true,
    features = {
      { name = "kernel", enforced = true, detail = kernel.version .. ", from " .. kernel.file },
      { name = "isolation", enforced = true, detail = parts.qemu .. ", in a native sandbox" },
      { name = "sizes", enforced = true, detail = "the guest's CPUs and memory" },
      {
        name = "kvm",
        enforced = accelerator.name == "kvm",
        detail = accelerator.name == "kvm" and "guests run on the host's CPUs" or emulated,
        fix = accelerator.fix,
      },
    },
  }
end
