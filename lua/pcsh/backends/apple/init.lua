-- The apple back end: a micro-VM for each sandbox, by Apple's `container`.

local cli = require("pcsh.backends.apple.cli")
local images = require("pcsh.backends.apple.images")
local machines = require("pcsh.backends.apple.machine")

local M = {
  enforces = require("pcsh.backends.apple.enforces"),
  images = images,
  usual_home_mount = require("pcsh.backends.apple.arguments").USUAL_HOME_MOUNT,
  status = require("pcsh.backends.apple.status").report,
  state = machines.state,
  stop = machines.stop,
  remove = machines.remove,
}

---Takes back a machine that could not be set up. A failed boot leaves one in Apple's service.
---@param machine pcsh.Machine
local function undo(machine)
  local store = require("pcsh.store")
  local lock <close> = store.lock(machine)
  if lock and machines.remove(machine) then
    store.remove(machine)
  end
end

---@param record pcsh.Record
---@param save fun(): pcsh.Machine?, pcsh.Failure?
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.create(record, save, context)
  local mirrors_unasked = not record.home_mount
  record.home_mount = record.home_mount or M.usual_home_mount
  local machine, refusal = nil, cli.unfit_host() or images.unusable(record.image)
  if not refusal then
    machine, refusal = save()
  end
  if not machine then
    return nil, refusal
  end
  refusal = select(2, machines.prepare(machine, context))
  if refusal then
    undo(machine)
    return nil, refusal
  elseif mirrors_unasked then
    local message = "machine %q mirrors your home, and can read and write all of it; "
      .. "`pcsh create` takes --home-mount ro or none"
    context.note(require("pcsh.text").format(message, record.name))
  end
  return machine
end

---The CLI has no `start`: any command boots a machine.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.start(machine, context)
  local name, refusal = machines.prepare(machine, context)
  if name then
    local arguments = require("pcsh.backends.apple.arguments").in_machine(name, {}, { "true" })
    refusal = select(2, cli.call("start the machine", arguments))
    machines.forget_states()
  end
  return not refusal or nil, refusal
end

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.run(plan, context)
  local name, refusal
  if plan.machine then
    name, refusal = machines.prepare(plan.machine, context)
  else
    refusal = select(2, images.ensure(plan.image, context, plan.timeout_ms))
  end
  if refusal then
    return nil, refusal
  end
  local result
  result, refusal = require("pcsh.backends.apple.run")(plan, name, context)
  machines.forget_states()
  return result, refusal
end

return M
