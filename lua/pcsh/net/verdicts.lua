-- What the network rules say about a target, and about each address that a name leads to. pcsh and
-- the relay both come here.

local addresses = require("pcsh.net.addresses")
local rules = require("pcsh.net.rules")

local M = {}

---@class pcsh.CompiledRules
---@field allowed_domains table<integer, pcsh.NetRule|{ written: string }>
---@field denied_domains table<integer, pcsh.NetRule|{ written: string }>
---@field hosts table<string, pcsh.Address>

---@class pcsh.NetVerdict
---@field verdict "allow"|"ask"|"deny"
---@field rule string
---@field list? string
---@field pattern? string as it was written
---@field public_only? boolean whether it is `*` alone that allows it

---Leaves out what is malformed, which pcsh.policy.network has dealt with by now.
---@param compiled pcsh.CompiledRules
---@param list string
---@param written string
function M.add_rule(compiled, list, written)
  local rule = rules.parse(written) --[[@as table?]]
  if rule then
    rule.written = written
    table.insert(compiled[list], rule)
  end
end

---@param network pcsh.NetworkRules
---@return pcsh.CompiledRules
function M.compile(network)
  local compiled = { allowed_domains = {}, denied_domains = {}, hosts = {} }
  for _, list in ipairs({ "allowed_domains", "denied_domains" }) do
    for _, written in ipairs(network[list]) do
      M.add_rule(compiled, list, written)
    end
  end
  for name, address in pairs(network.hosts) do
    local rule, range = rules.parse(name), (rules.parse(address) or {}).ranges
    if rule and rule.name and range then
      compiled.hosts[rule.name] = range[1].address
    end
  end
  return compiled
end

---@param compiled pcsh.CompiledRules
---@param list "allowed_domains"|"denied_domains"
---@param target pcsh.NetTarget
---@param any boolean whether to look at the rules that are `*`, or at the others
---@return pcsh.NetVerdict?
local function find(compiled, list, target, any)
  for _, rule in ipairs(compiled[list]) do
    if (rule.any or false) == any and rules.matches(rule, target) then
      return {
        verdict = list == "denied_domains" and "deny" or "allow",
        rule = list .. " " .. rule.written,
        list = list,
        pattern = rule.written,
        public_only = any,
      }
    end
  end
end

---@param compiled pcsh.CompiledRules
---@param address pcsh.Address that a name leads to
---@param port? integer
---@return pcsh.NetVerdict?
local function find_denial(compiled, address, port)
  return find(compiled, "denied_domains", rules.target_at(address, port), false)
end

---@param address pcsh.Address
---@param own pcsh.Range[]
---@return pcsh.AddressKind|"own"
local function kind_of(address, own)
  local kind = addresses.kind(address)
  for _, range in ipairs((kind == "public" or kind == "private") and own or {}) do
    if addresses.holds(range, addresses.untranslated(address)) then
      return "own"
    end
  end
  return kind
end

---@param compiled pcsh.CompiledRules
---@param target pcsh.NetTarget
---@param own fun(): pcsh.Range[] the host's own addresses
---@return pcsh.NetVerdict
function M.of_target(compiled, target, own)
  local pinned = target.name and compiled.hosts[target.name]
  local found = find(compiled, "denied_domains", target, false)
    or find(compiled, "denied_domains", target, true)
    or pinned and find_denial(compiled, pinned, target.port)
    or find(compiled, "allowed_domains", target, false)
  local star = not found and find(compiled, "allowed_domains", target, true)
  if star and (not target.address or kind_of(target.address, own()) == "public") then
    return star
  end
  return found or { verdict = "ask", rule = "outside allowed_domains" }
end

local OFF_LIMITS = {
  loopback = "the host's loopback",
  own = "the host's own address",
  ["link-local"] = "a link-local address",
  metadata = "a cloud's metadata address",
  multicast = "a multicast address",
}

---Why an allowed name may not be reached at an address that it resolves to.
---@param compiled pcsh.CompiledRules
---@param target pcsh.NetTarget
---@param address pcsh.Address
---@param public_only? boolean
---@param own pcsh.Range[]
---@return string? rule
function M.against_address(compiled, target, address, public_only, own)
  local resolved = { address = address, port = target.port }
  local denial, kind = find_denial(compiled, address, target.port), kind_of(address, own)
  if denial or find(compiled, "allowed_domains", resolved, false) then
    return denial and denial.rule
  elseif kind == "private" and public_only then
    return "it has a private address, which * doesn't cover"
  end
  return OFF_LIMITS[kind]
    and ("resolves to %s, %s"):format(rules.describe(resolved), OFF_LIMITS[kind])
end

return M
