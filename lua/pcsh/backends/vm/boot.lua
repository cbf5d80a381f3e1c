-- Boots a guest, as the command of a native sandbox that has the plan's image and policy.

local accelerators = require("pcsh.backends.vm.accelerator")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local lists = require("pcsh.lists")
local qemu = require("pcsh.backends.vm.qemu")
local shelters = require("pcsh.backends.vm.shelter")
local text = require("pcsh.text")
local units = require("pcsh.units")
local views = require("pcsh.policy.view")

local M = {}

local LONGEST_BOOT_MS = 120 * 1000

---A boot has the run's limit, unless it was given its own. The command's clock starts after it.
---@param plan pcsh.Plan
---@return integer? milliseconds
---@return pcsh.Failure?
local function boot_limit(plan)
  local given = os.getenv("PCSH_VM_BOOT_TIMEOUT") or ""
  if given == "" then
    return plan.timeout_ms > 0 and plan.timeout_ms or LONGEST_BOOT_MS
  end
  local limit = units.parse_duration(given)
  if not limit then
    return failure("bad_request", "PCSH_VM_BOOT_TIMEOUT is %q; use a time such as 90s", given)
  end
  return limit
end

---@param plan pcsh.Plan
---@param parts pcsh.VmParts
---@return pcsh.VmShape
local function shape_of(plan, parts)
  local accelerator, ports, seen = parts.accelerator.name, {}, {}
  for _, published in ipairs(plan.policy.network.publish) do
    local _, port = require("pcsh.net.forms").ports(published)
    if port and not seen[port] then
      ports[#ports + 1], seen[port] = port, true
    end
  end
  local cpus, memory = qemu.size(plan.limits, accelerator, #host.allowed_cpus())
  return {
    architecture = parts.architecture,
    qemu = parts.qemu,
    accelerator = accelerator,
    name = plan.machine and plan.machine.record.name or "sandbox",
    cpus = cpus,
    memory = memory,
    ports = ports,
    cycle_khz = accelerator == "tcg" and host.vm().cycle_khz() or nil,
  }
end

---The size is the guest's. As a limit on the sandbox, it would leave QEMU no room.
---@param machine? pcsh.Machine
---@return pcsh.Machine?
local function without_size(machine)
  local record = {}
  for key, value in pairs(machine and machine.record or {}) do
    record[key] = key ~= "cpus" and key ~= "memory" and value or nil
  end
  return machine and { key = machine.key, folder = machine.folder, record = record }
end

---A native sandbox mounts such a path once it is made, and a guest can't.
---@param policy pcsh.Policy
---@param context pcsh.Context
local function note_unshared(policy, context)
  local view = views.of(policy)
  for _, target in ipairs(view and lists.sorted_keys(view.awaited) or {}) do
    local share = views.share_around(assert(view), target)
    if not (share and share.mode == "rw") then
      local note = "a VM can't write %s, which doesn't exist yet; make it before the boot"
      context.note(note:format(text.escape(target)))
    end
  end
end

---@class pcsh.Boot
---@field shape pcsh.VmShape
---@field plan pcsh.Plan the sandbox's
---@field kernel pcsh.Kernel
---@field worker? pcsh.Worker once the sandbox is made
---@field sandbox? pcsh.Sandbox

---@param plan pcsh.Plan
---@param folder string for the hub's socket
---@param context pcsh.Context
---@return pcsh.Boot?
---@return pcsh.Failure?
function M.prepare(plan, folder, context)
  local timeout_ms, refusal = boot_limit(plan)
  local parts, boot_files
  if timeout_ms then
    parts, refusal = require("pcsh.backends.vm.parts")()
  end
  if parts then
    boot_files, refusal = require("pcsh.backends.vm.boot_files").open(parts.kernel)
  end
  if not parts or not boot_files then
    return nil, refusal
  elseif parts.accelerator.problem then
    local note = "the VM is emulated, which is slow, because %s; %s, or set PCSH_VM_ACCEL=tcg"
    context.note(note:format(parts.accelerator.problem, parts.accelerator.fix))
  end
  note_unshared(plan.policy, context)
  local boot = { shape = shape_of(plan, parts), kernel = parts.kernel }
  local mode = plan.machine and "detach" or "stay"
  local shelter = {
    folder = folder,
    boot_files = host.real_path(boot_files) or boot_files,
    devices = { parts.accelerator.name == "kvm" and accelerators.DEVICE or nil },
    argv = { qemu.FILES .. "/pcsh-guest", mode, table.unpack(qemu.argv(boot.shape)) },
  }
  boot.plan = {
    machine = without_size(plan.machine),
    image = plan.image,
    project = plan.project,
    policy = plan.policy,
    limits = {},
    env = {},
    no_ask = true,
    timeout_ms = timeout_ms,
    amend = function(steps, worker, sandbox)
      boot.worker, boot.sandbox = worker, sandbox
      return shelters.steps(steps, shelter)
    end,
  }
  return boot
end

---For a machine this returns once the guest has booted, and otherwise once it has ended.
---@param boot pcsh.Boot
---@param context pcsh.Context
---@param on_ready? fun()
---@return pcsh.RunResult? result the hub's
---@return pcsh.Failure?
function M.run(boot, context, on_ready)
  local io, on_start = {}, context.io and context.io.on_start
  function io.on_start(cancel)
    return on_start and on_start(cancel, true)
  end
  function io.on_output(_, stream)
    if stream == "stdout" and on_ready then
      on_ready()
      on_ready = nil
    end
  end
  local inner = setmetatable({ io = io, ask = false }, { __index = context })
  return require("pcsh.backends.native").run(boot.plan, inner)
end

---What a run comes to if its guest never was ready.
---@param boot pcsh.Boot
---@param result pcsh.RunResult the hub's
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.explain(boot, result)
  if not result.timed_out and not result.signal then
    local cause = result.problem or result.stderr ~= "" and result.stderr or "QEMU ended"
    local message = "the guest did not boot from %q: %s; check that kernel, and the VM's size"
    return failure("boot_failed", message, boot.kernel.file, text.escape(cause))
  elseif result.timed_out then
    local message = "timed out after %s, before the guest had booted; give it longer with"
      .. " PCSH_VM_BOOT_TIMEOUT, or check the kernel %q"
    local limit = units.format_duration(boot.plan.timeout_ms)
    result.problem = text.format(message, limit, boot.kernel.file)
  end
  result.stdout, result.stderr, result.stdout_bytes, result.stderr_bytes = "", "", 0, 0
  return result
end

return M
