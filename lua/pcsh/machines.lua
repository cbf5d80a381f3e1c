-- From a name to a machine, and from a machine to its back end.

local failure = require("pcsh.failure")
local registry = require("pcsh.registry")
local state = require("pcsh.config.state")
local store = require("pcsh.store")

local ON_LINUX = require("pcsh.host").platform == "linux"

local M = {
  DEFAULT_BACKEND = ON_LINUX and "native" or "apple",
  DEFAULT_IMAGE = ON_LINUX and "host" or "alpine:latest",
}

-- After @, this reaches a created machine whose name a definition has taken.
local CREATED = "created"

---@param name? string
---@return pcsh.Backend?
---@return pcsh.Failure?
function M.backend(name)
  name = name or M.DEFAULT_BACKEND
  local backend = registry.backends:get(name)
  if not backend then
    local hint = require("pcsh.suggest").hint(name, registry.backends.names)
    return failure("unknown_backend", "unknown back end %q; %s", name, hint)
  end
  return backend
end

---A machine whose definition is gone, or not trusted, can still be stopped and removed by its name.
---@param name string
---@return pcsh.Machine?
local function of_this_project(name)
  local project = require("pcsh.config").project()
  return project and store.load(name .. "@" .. require("pcsh.project").id(project.root))
end

---A definition comes before a created machine, and that before a built-in one.
---@param name? string absent for the default machine
---@return string key
---@return pcsh.Machine? machine if it is stored
---@return pcsh.Definition? definition if it has one
function M.resolve(name)
  local default = not name and store.default()
  local short, origin = (name or default or "dev"):match("^([^@]*)@?(.*)$")
  local definition = registry.sandboxes:get(short)
  if origin == CREATED or default and origin == "" then
    return short, store.load(short)
  elseif origin ~= "" then
    local key = short .. "@" .. origin
    return key, store.load(key), definition and definition.origin == origin and definition or nil
  end
  local machine = state.failure and of_this_project(short)
    or (not definition or definition.origin == "builtin") and store.load(short)
    or not definition and (of_this_project(short) or store.load(short .. "@user"))
  if machine or not definition then
    return machine and machine.key or short, machine or nil
  end
  local key = short .. "@" .. definition.origin
  return key, store.load(key), definition
end

---The shortest name that reaches this machine from here.
---@param key string
---@return string
function M.id(key)
  local short = key:match("^[^@]*")
  return M.resolve(short) == key and short or short == key and key .. "@" .. CREATED or key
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
  local backend, refusal = M.backend(wanted.backend)
  if not backend then
    return nil, refusal
  end
  local record = {
    name = key:match("^[^@]*"),
    image = wanted.image,
    backend = wanted.backend or M.DEFAULT_BACKEND,
    cpus = wanted.cpus,
    memory = wanted.memory,
    home_mount = wanted.home_mount,
    project = definition and definition.project,
    defined_image = definition and definition.image,
    needs_setup = definition and definition.setup and definition.setup[1] and true,
    created = tostring(os.date("!%Y-%m-%dT%H:%M:%SZ")),
  }
  return backend.create(record, function()
    return store.add(key, record)
  end, context)
end

---Takes what `resolve` gave, and gives the machine for a run. A defined one is made on first use.
---@param key string
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.open(key, machine, definition, context)
  local refusal
  if not machine and not definition then
    return M.unknown(key)
  elseif not machine and definition then
    machine, refusal = require("pcsh.defined.first_use").create(key, definition, context)
  end
  local owner = machine and machine.record and machine.record.project
  local is_defined = key:find("@") and not key:find("@builtin$")
  -- Without its definition, a machine would run without its rules.
  if machine and is_defined and not (definition and (not owner or owner == definition.project)) then
    local message =
      "machine %q has no definition here; it came from %s, and `pcsh remove %s` deletes it"
    return failure("undefined_machine", message, M.id(key), owner or "init.lua", M.id(key))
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
