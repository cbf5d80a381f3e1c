-- From a tier and its overrides to limits.

local failure = require("pcsh.failure")
local registry = require("pcsh.registry")
local units = require("pcsh.units")

local M = {}

local FLOORS = {
  machine = { bytes = 1 << 30, of = "a machine" },
  ephemeral = { bytes = 200 << 20, of = "an ephemeral run" },
}

---@class pcsh.Limits
---@field cpus? integer
---@field memory? integer bytes

---@param floor integer
---@return string
local function smallest_that_fits(floor)
  local best, best_bytes = nil, math.huge
  for _, name in ipairs(registry.tiers.names) do
    local bytes = units.parse_size(registry.tiers:get(name).memory or 0) or 0
    if bytes >= floor and bytes < best_bytes then
      best, best_bytes = name, bytes
    end
  end
  return best and "--size " .. best or "--memory " .. units.format_size(floor)
end

---@param request pcsh.Request|table with `action`, and any of `tier`, `cpus`, `memory` and `image`
---@return pcsh.Limits?
---@return pcsh.Failure?
function M.limits(request)
  local tier = request.tier and registry.tiers:get(request.tier)
  if request.tier and not tier then
    local hint = require("pcsh.suggest").hint(request.tier, registry.tiers.names)
    return failure("unknown_tier", "unknown tier %q; %s", request.tier, hint)
  end
  tier = tier or {}
  local tier_memory = tier.memory and units.parse_size(tier.memory)
  local memory = request.memory and units.parse_size(request.memory) or tier_memory

  -- A run in a machine has no floor: its size is ignored.
  local floor = request.action == "create" and FLOORS.machine or request.image and FLOORS.ephemeral
  if floor then
    local needs = ("%s, which needs %s"):format(floor.of, units.format_size(floor.bytes))
    local tier_counts = floor == FLOORS.machine or not request.memory
    if tier_counts and tier_memory and tier_memory < floor.bytes then
      local size, better = units.format_size(tier_memory), smallest_that_fits(floor.bytes)
      local message = "tier %q (%s) is too small for %s; use %s"
      return failure("too_small", message, request.tier, size, needs, better)
    elseif memory and memory < floor.bytes then
      local message = "%s of memory is too small for %s; use --memory %s or more"
      local least = units.format_size(floor.bytes)
      return failure("too_small", message, units.format_size(memory), needs, least)
    end
  end
  return { cpus = request.cpus or tier.cpus, memory = memory }
end

return M
