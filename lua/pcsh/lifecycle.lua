-- Makes and destroys machines, in the store and in their back ends.

local backends = require("pcsh.backends")
local failure = require("pcsh.failure")
local machines = require("pcsh.machines")
local registry = require("pcsh.registry")
local store = require("pcsh.store")

local M = {}

local CREATE_WAIT_MS = 10 * 60 * 1000

---@class pcsh.Wanted: pcsh.Limits
---@field image string
---@field backend? string
---@field home_mount? string

---Stores a new machine, and has its back end make it.
---@param key string
---@param wanted pcsh.Wanted
---@param context pcsh.Context
---@param definition? pcsh.Definition
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.create(key, wanted, context, definition)
  local taken = registry.sandboxes:get(key)
  if taken and taken.source then
    local message = "%q is defined at %s, and `pcsh run %s` makes it; choose another name"
    return failure("machine_exists", message, key, taken.source, key)
  end
  local backend, refusal = backends.find(wanted.backend)
  if not backend then
    return nil, refusal
  end
  local turn <close> = backend.creates_first
      and require("pcsh.turns").take("create-" .. key, CREATE_WAIT_MS)
    or nil
  if turn and store.load(key) then
    return store.name_taken(machines.id(key))
  elseif backend.creates_first and not turn and require("pcsh.exec.signals").is_cancelled() then
    return failure("interrupted", "interrupted while another pcsh made machine %q", key)
  end
  local record = {
    name = key:match("^[^@]*"),
    image = wanted.image,
    backend = wanted.backend or backends.DEFAULT,
    cpus = wanted.cpus,
    memory = wanted.memory,
    home_mount = wanted.home_mount,
    project = definition and definition.project,
    defined_image = definition and definition.image,
    needs_setup = definition and definition.setup and definition.setup[1] and true,
    created = tostring(os.date("!%Y-%m-%dT%H:%M:%SZ")),
    pcsh_instance = require("pcsh.files").unique_name(),
  }
  return backend.create(record, function()
    return store.add(key, record)
  end, context)
end

---@param machine pcsh.Machine
---@param context? pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.stop(machine, context)
  local backend, unknown = machines.backend_of(machine)
  if not backend then
    return nil, unknown
  end
  local lock <close>, refusal = store.lock(machine)
  if not lock then
    return nil, refusal
  end
  return backend.stop(machine, context)
end

---Stops a machine and deletes its files, without asking.
---@param machine pcsh.Machine
---@param note? fun(message: string) is told of what is left for the user to delete
---@return true?
---@return pcsh.Failure?
function M.destroy(machine, note)
  local backend, unknown = machines.backend_of(machine)
  if not backend then
    return nil, unknown
  end
  local lock <close>, refusal = store.lock(machine)
  refusal = refusal or store.refuse_if_replaced(machine)
  local stopped
  if not refusal then
    stopped, refusal = backend.stop(machine)
  end
  if stopped and backend.remove then
    stopped, refusal = backend.remove(machine)
  end
  if not stopped and not (refusal and refusal.by_hand) then
    return nil, refusal
  elseif refusal and note then
    local message = "only pcsh's own files are removed (%s); for the machine itself, %s"
    note(message:format(refusal.message, refusal.by_hand))
  end
  return store.remove(machine, lock)
end

return M
