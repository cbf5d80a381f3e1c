-- A machine is a native one, with a guest in its background. It is kept and stopped as any other.

local document = require("pcsh.document")
local failure = require("pcsh.failure")
local footing = require("pcsh.backends.vm.footing")
local guards = require("pcsh.backends.vm.guards")
local home_layers = require("pcsh.backends.native.home_layers")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local native = require("pcsh.backends.native")
local terms = require("pcsh.backends.vm.terms")
local text = require("pcsh.text")
local views = require("pcsh.policy.view")

local M = {}

local BOOTED, VERSION, LOCK, LOCK_WAIT_MS = "/guest.json", 1, "/guest.lock", 10 * 60 * 1000

---@param machine pcsh.Machine
---@param to_start? boolean
---@return true?
---@return pcsh.Failure?
local function stop(machine, to_start)
  local lock <close>, refusal = require("pcsh.store").lock(machine, to_start)
  if not lock then
    return nil, refusal
  end
  return native.stop(machine)
end

---The hub listens from the start of a boot, also of one whose pcsh was killed.
---@param machine pcsh.Machine
---@return boolean
local function has_booted(machine)
  return host.file_kind(machine.folder .. BOOTED) ~= nil and host.vm().is_up(machine.folder)
end

---@param machine pcsh.Machine
---@param plan pcsh.Plan
---@param view pcsh.View
---@param context pcsh.Context
---@return pcsh.RunResult? ending of a run whose time ran out, or that was ended, during the boot
---@return pcsh.Failure?
local function boot_guest(machine, plan, view, context)
  local boots, booted_with = require("pcsh.backends.vm.boot"), terms.of(plan.policy)
  local boot, refusal = boots.prepare(plan, machine.folder, context)
  if not boot then
    return nil, refusal
  end
  local booted = {
    terms = booted_with,
    footing = footing.of(view),
    shown = footing.shown_by_user(view),
    guards = guards.of(plan.policy, view),
    certificates = terms.variables(), -- under the name that older guests have
    revision = layout.REVISION,
    project = plan.project and plan.project.root,
    cpus = boot.shape.cpus,
    memory = boot.shape.memory,
  }
  -- A guest that panicked leaves its sandbox running, and may have changed the root's links.
  refusal = select(2, stop(machine, true))
  if refusal then
    return nil, refusal
  end
  os.remove(machine.folder .. BOOTED)
  local hub
  hub, refusal = boots.run(boot, context)
  if hub and hub.ok then
    booted.env = boot.plan.env
    hub, refusal = nil, select(2, document.write(machine.folder .. BOOTED, VERSION, booted))
    if not refusal then
      return nil
    end
  end
  stop(machine)
  if hub then
    return boots.explain(boot, hub)
  end
  return nil, refusal
end

---@param booted table what guest.json holds
---@param plan pcsh.Plan
---@return string? how the guest booted, if not as this plan would
local function other_terms(booted, plan)
  local changed = terms.changed(booted.terms or {}, terms.of(plan.policy))
  if changed[1] == "project" then
    return booted.project and "in the project " .. text.quote(booted.project) or "in no project"
  end
  return changed[1] and "with other rules for " .. table.concat(changed, ", ")
end

---@param machine pcsh.Machine
---@return table what guest.json holds
local function read_booted(machine)
  return document.read(machine.folder .. BOOTED, VERSION) or {}
end

---@param machine pcsh.Machine
---@param plan pcsh.Plan
---@param view pcsh.View
---@param context pcsh.Context
---@return nil
---@return pcsh.Failure?
local function check_guest(machine, plan, view, context)
  local booted, name = read_booted(machine), require("pcsh.machines").id(machine.key)
  local unguarded = guards.missing(booted.guards or {}, plan.policy, view)
  local unsafe, stale = footing.compare(booted.footing or {}, view)
  local withdrawn = footing.withdrawn(booted.shown or {}, view)
  stale = stale or terms.changed(booted.certificates or {}, terms.variables())[1]
  local difference = other_terms(booted, plan)
    or booted.revision ~= layout.REVISION and "under another version of pcsh"
    or unsafe and ("before %s was made or replaced"):format(text.escape(unsafe))
    or withdrawn and ("before %s was moved or removed"):format(text.escape(withdrawn))
    or unguarded and ("before %s needed a guard"):format(text.escape(unguarded))
  if difference then
    local message = "machine %q booted %s, and a VM's project and policy are fixed until it stops;"
      .. " run `pcsh stop %s`, then this again"
    return failure("fixed_at_boot", message, name, difference, name)
  elseif stale then
    local note = "machine %q doesn't see the present %s until you run `pcsh stop %s`"
    context.note(text.format(note, name, text.escape(stale), name))
  end
end

---@param machine pcsh.Machine
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult? ending
---@return pcsh.Failure?
local function bring_up(machine, plan, context)
  local waiting = { wait_ms = LOCK_WAIT_MS, gives_up = require("pcsh.exec.signals").is_cancelled }
  local lock <close>, problem = require("pcsh.lock").acquire(machine.folder .. LOCK, waiting)
  if not lock then
    return failure("host_error", "cannot start machine %q: %s", machine.key, problem)
  end
  home_layers.prepare_home()
  local view, refusal = views.of(plan.policy)
  refusal = view and require("pcsh.policy.patterns").of(plan.policy, view).unsure or refusal
  if not view or refusal then
    return nil, refusal
  elseif has_booted(machine) then
    return check_guest(machine, plan, view, context)
  end
  return boot_guest(machine, plan, view, context)
end

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.run(plan, context)
  local machine = assert(plan.machine)
  local ending, refusal = bring_up(machine, plan, context)
  if ending or refusal then
    return ending, refusal
  end
  local site
  site, refusal = require("pcsh.backends.native.site").of_machine(machine)
  if not site then
    return nil, refusal
  end
  local guest = { folder = machine.folder, site = site, env = read_booted(machine).env or {} }
  return require("pcsh.backends.vm.attach")(guest, plan, context)
end

---Boots it for this project, as a run without flags would.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.start(machine, context)
  local record, project = assert(machine.record), require("pcsh.config").project()
  local definition = machine.key:find("@")
    and select(3, require("pcsh.machines").resolve(machine.key))
  local timeout_ms, refusal = require("pcsh.exec.timeout").resolve(nil, context.attended)
  ---@type table, table
  local draft, no_flags = { machine = machine, image = record.image, env = {} }, {}
  draft.limits = { cpus = record.cpus, memory = record.memory }
  draft.project, draft.timeout_ms = project, timeout_ms
  local plan, ending
  if timeout_ms then
    plan, refusal =
      require("pcsh.plans").with_policy(draft, no_flags, definition or nil, record.backend)
  end
  if not plan then
    return nil, refusal
  end
  ending, refusal = bring_up(machine, plan, context)
  if ending then
    return failure("boot_failed", "%s", ending.problem or "the boot was interrupted")
  end
  return not refusal or nil, refusal
end

---@param machine pcsh.Machine
---@return pcsh.MachineState
function M.state(machine)
  if not host.vm().is_up(machine.folder) then
    return { status = "stopped" }
  end
  local booted, pid = read_booted(machine), native.state(machine).pid
  return { status = "running", pid = pid, cpus = booted.cpus, memory = booted.memory }
end

return M
