-- From a name to a machine, and from a machine to its back end.

local backends = require("pcsh.backends")
local failure = require("pcsh.failure")
local registry = require("pcsh.registry")
local state = require("pcsh.config.state")
local store = require("pcsh.store")

local M = {}

-- After @, this reaches a created machine whose name a definition has taken.
local CREATED = "created"

---A machine whose definition is gone, or not trusted, can still be stopped and removed by its name.
---@param name string
---@return pcsh.Machine?
local function of_this_project(name)
  local project = state.find_project()
  return project and store.load(name .. "@" .. require("pcsh.project").id(project.root))
end

---The stored machine that a bare name means, where that is not its definition's.
---@param name string
---@param definition? pcsh.Definition
---@return pcsh.Machine?
local function in_place_of(name, definition)
  -- Config that did not run may well define it.
  local machine = (state.failure or state.unseen and not state.trusted) and of_this_project(name)
  if machine then
    return machine
  elseif not definition then
    return store.load(name) or of_this_project(name) or store.load(name .. "@user")
  elseif definition.origin == "builtin" then
    return store.load(name)
  end
end

---@param name string
---@param is_key boolean whether a bare name means a created machine
---@return string key
---@return pcsh.Machine?
---@return pcsh.Definition?
local function find(name, is_key)
  local short, origin = name:match("^([^@]*)@?(.*)$")
  local definition = registry.sandboxes:get(short)
  if origin == CREATED or is_key and origin == "" then
    return short, store.load(short)
  elseif origin ~= "" then
    local key = short .. "@" .. origin
    return key, store.load(key), definition and definition.origin == origin and definition or nil
  end
  local machine = in_place_of(short, definition)
  if machine then
    return machine.key, machine
  elseif not definition then
    return short
  end
  local key = short .. "@" .. definition.origin
  return key, store.load(key), definition
end

---A definition comes before a created machine, and that before a built-in one.
---@param name? string absent for the default machine
---@return string key
---@return pcsh.Machine? machine if it is stored
---@return pcsh.Definition? definition if it has one
---@return pcsh.Failure? failure if it can't be told which machine is meant
function M.resolve(name)
  local default, unreadable
  if not name then
    default, unreadable = store.default()
  end
  if unreadable then
    return "dev", nil, nil, unreadable
  end
  local key, machine, definition = find(name or default or "dev", default ~= nil)
  if machine and machine.is_unseen then
    return key, nil, nil, machine.damage
  end
  return key, machine, definition
end

---The shortest name that reaches this machine from here.
---@param key string
---@return string
function M.id(key)
  local short = key:match("^[^@]*")
  if M.resolve(short) == key then
    return short
  end
  return short == key and key .. "@" .. CREATED or key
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

---Why nothing can run in a machine that `resolve` gave.
---@param machine pcsh.Machine
---@param definition? pcsh.Definition
---@return pcsh.Failure?
function M.unusable(machine, definition)
  local key, damage, owner = machine.key, machine.damage, machine.record and machine.record.project
  local was_defined = key:find("@") and not key:find("@builtin$")
  local is_defined = definition
    and (not owner or require("pcsh.document").is_stored_form(owner, definition.project))
  -- Without its definition, a machine would run without its rules.
  if was_defined and not is_defined then
    local message =
      "machine %q has no definition here; it came from %s, and `pcsh remove %s` deletes it"
    return failure.new("undefined_machine", message, M.id(key), owner or "init.lua", M.id(key))
  elseif damage then
    local advice = damage.code == "bad_state" and not damage.cause and "; run `pcsh remove %s`"
      or ""
    return failure.new(damage.code, "%s" .. advice, damage.message, M.id(key))
  end
end

---@return pcsh.Failure? why the project's pcsh.lua did not run, if it has one
function M.untrusted_lua()
  return state.project and state.project.has_lua and state.failure or nil
end

---A damaged machine can still be stopped and removed.
---@param machine pcsh.Machine
---@return pcsh.Backend?
---@return pcsh.Failure?
function M.backend_of(machine)
  local backend, unknown = backends.find(machine.record and machine.record.backend)
  -- Config that did not run may well add it.
  return backend, unknown and (M.untrusted_lua() or unknown)
end

return M
