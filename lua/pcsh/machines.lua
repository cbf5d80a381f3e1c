-- From a name to a machine, and from a machine to its back end.

local failure = require("pcsh.failure")
local registry = require("pcsh.registry")
local store = require("pcsh.store")

local M = {}

---A machine described ahead of time, and made on first use.
---@class pcsh.Definition
---@field image string
---@field layers pcsh.Layer[] its rules, after those of the definition that it extends
---@field origin string what tells its machine from others of that name

---@return string
function M.default_backend()
  return require("pcsh.host").platform == "macos" and "apple" or "native"
end

---@param name? string
---@return pcsh.Backend?
---@return pcsh.Failure?
function M.backend(name)
  name = name or M.default_backend()
  local backend = registry.backends:get(name)
  if not backend then
    local hint = require("pcsh.suggest").hint(name, registry.backends.names)
    return failure("unknown_backend", "unknown back end %q; %s", name, hint)
  end
  return backend
end

---A created machine takes the place of a built-in one.
---@param name? string absent for the default machine
---@return string key
---@return pcsh.Machine? machine if it is stored
---@return pcsh.Definition? definition if it has one
function M.resolve(name)
  name = name or store.default() or "dev"
  local machine = store.load(name)
  local short, origin = name:match("^([^@]*)@?(.*)$")
  local definition = registry.sandboxes:get(short)
  if origin ~= "" then
    return name, machine, definition and definition.origin == origin and definition or nil
  elseif machine or not definition then
    return name, machine
  end
  local key = name .. "@" .. definition.origin
  return key, store.load(key), definition
end

---The shortest name that reaches this machine from here.
---@param key string
---@return string
function M.id(key)
  local short = key:match("^[^@]*")
  return (short == key or M.resolve(short) == key) and short or key
end

---@return string[]
function M.names()
  local names = { table.unpack(registry.sandboxes.names) }
  for _, machine in ipairs(store.list()) do
    local id = M.id(machine.key)
    names[#names + 1] = not registry.sandboxes:get(id) and id or nil
  end
  return names
end

---@param name string
---@return nil
---@return pcsh.Failure
function M.unknown(name)
  local otherwise = ("see `pcsh list`, or make it with `pcsh create host %s`"):format(name)
  local hint = require("pcsh.suggest").hint(name, M.names(), otherwise)
  return failure("unknown_machine", "there is no machine %q; %s", name, hint)
end

---Stores a new machine, and has its back end make it.
---@param key string
---@param wanted { image: string, backend?: string, cpus?: integer, memory?: integer, home_mount?: string }
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.create(key, wanted, context)
  local backend, refusal = M.backend(wanted.backend)
  if not backend then
    return nil, refusal
  end
  local record = {
    name = key:match("^[^@]*"),
    image = wanted.image,
    backend = wanted.backend or M.default_backend(),
    cpus = wanted.cpus,
    memory = wanted.memory,
    home_mount = wanted.home_mount,
    created = tostring(os.date("!%Y-%m-%dT%H:%M:%SZ")),
  }
  return backend.create(record, function()
    return store.add(key, record)
  end, context)
end

---Finds the machine for a run, and makes a defined one on first use.
---@param name? string
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.open(name, context)
  local key, machine, definition = M.resolve(name)
  local refusal
  if not machine and not definition then
    return M.unknown(key)
  elseif not machine and definition then
    machine, refusal = M.create(key, definition, context)
    -- Another pcsh may have been first.
    machine = machine or refusal and refusal.code == "machine_exists" and store.load(key) or nil
  end
  if machine and machine.damage then
    local advice = machine.damage.code == "bad_state" and "; run `pcsh remove %s`" or ""
    return failure(machine.damage.code, "%s" .. advice, machine.damage.message, M.id(key))
  end
  return machine, not machine and refusal or nil
end

---A damaged machine can still be stopped and removed.
---@param machine pcsh.Machine
---@return pcsh.Backend?
---@return pcsh.Failure?
function M.backend_of(machine)
  return M.backend(machine.record and machine.record.backend)
end

return M
