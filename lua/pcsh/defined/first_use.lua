-- Makes a definition's machine.

local failure = require("pcsh.failure")
local lifecycle = require("pcsh.lifecycle")
local store = require("pcsh.store")

local M = {}

---@param definition pcsh.Definition
---@return pcsh.Limits?
---@return pcsh.Failure?
function M.limits(definition)
  local size = { tier = definition.tier, cpus = definition.cpus, memory = definition.memory }
  if not next(size) then
    return size
  end
  size.action = "create"
  local limits, refusal = require("pcsh.tiers").limits(size)
  if refusal then
    local message = refusal.message:gsub("%-%-(%a+) (%S+)", '%1 = "%2"')
    return failure(refusal.code, "%s: sandbox %q: %s", definition.source, definition.name, message)
  end
  return limits
end

---@param key string
---@param definition pcsh.Definition
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.create(key, definition, context)
  local limits, refusal = M.limits(definition)
  refusal = refusal or select(2, require("pcsh.image.approval").check_defined(definition, context))
  if not limits or refusal then
    return nil, refusal
  end
  local wanted = setmetatable(limits, { __index = definition }) --[[@as pcsh.Wanted]]
  local machine
  machine, refusal = lifecycle.create(key, wanted, context, definition)
  if refusal and refusal.code == "machine_exists" then
    -- Another pcsh was first.
    machine = store.load(key)
  end
  return machine, refusal
end

return M
