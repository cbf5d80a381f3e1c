-- A machine's life in Apple's service. The file apple.json in its folder is pcsh's claim to one
-- there: without it, pcsh neither stops nor deletes anything.

local uv = require("luv")
local cli = require("pcsh.backends.apple.cli")
local document = require("pcsh.document")
local failure = require("pcsh.failure")

local M = {}

local CLAIM, VERSION = "/apple.json", 1
local LIST_KEPT_NS = 1e9

---@class pcsh.AppleClaim
---@field name string
---@field ready? boolean false until it has been set up, as after a crash

---@param machine pcsh.Machine
---@return pcsh.AppleClaim?
---@return pcsh.Failure?
local function claim_of(machine)
  local claim, damage = document.read(machine.folder .. CLAIM, VERSION)
  if claim and type(claim.name) ~= "string" then
    return failure("bad_state", "%s is damaged", machine.folder .. CLAIM)
  end
  return claim, damage
end

---@return table<string, table>? rows by name
---@return pcsh.Failure?
local function list()
  local rows, refusal = cli.rows("list machines", { "machine", "list", "--format=json" })
  local named = {}
  for _, row in ipairs(rows or {}) do
    named[row.id or ""] = row
  end
  return rows and named, refusal
end

---One call serves all the rows of `pcsh list`.
---@type { rows?: table<string, table>, at: number }?
local listed

---Has the next `state` ask anew.
function M.forget_states()
  listed = nil
end

---@param verb "stop"|"delete"
---@param name string
---@return true?
---@return pcsh.Failure?
local function unless_gone(verb, name)
  local _, refusal = cli.call(verb .. " the machine", { "machine", verb, "--", name })
  M.forget_states()
  if refusal and refusal.code ~= "machine_lost" then
    return nil, refusal
  end
  return true
end

---@param machine pcsh.Machine
---@param context pcsh.Context
---@return pcsh.AppleClaim?
---@return pcsh.Failure?
local function stake_claim(machine, context)
  local name, refusal = require("pcsh.backends.apple.names").for_machine(machine.key)
  if not name then
    return nil, refusal
  end
  local image = assert(machine.record).image
  local pulled, unpulled = require("pcsh.backends.apple.images").ensure(image, context)
  if not pulled then
    return nil, unpulled
  end
  local rows, unlisted = list()
  if not rows then
    return nil, unlisted
  elseif rows[name] then
    local message = "Apple's service has a machine %q that pcsh did not make; "
      .. "choose another name, or run `container machine delete %s`"
    return failure("name_taken", message, name, name)
  end
  local written, unwritten = document.write(machine.folder .. CLAIM, VERSION, { name = name })
  return written and { name = name }, unwritten
end

---During its first boot a machine can't run a command without a terminal, so that boot is ended.
---@param machine pcsh.Machine
---@param name string
---@return true?
---@return pcsh.Failure?
local function set_up(machine, name)
  local arguments = require("pcsh.backends.apple.arguments").create(name, assert(machine.record))
  local created, refusal = cli.call("create the machine", arguments)
  local stopped
  if created then
    stopped, refusal = unless_gone("stop", name)
  end
  if not stopped then
    return nil, refusal
  end
  return document.write(machine.folder .. CLAIM, VERSION, { name = name, ready = true })
end

---Makes the machine in Apple's service, unless that is done.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return string? name
---@return pcsh.Failure?
function M.prepare(machine, context)
  local claim = claim_of(machine)
  if claim and claim.ready then
    return claim.name
  end
  local lock <close>, refusal = require("pcsh.store").lock(machine)
  if not lock then
    return nil, refusal
  end
  claim, refusal = claim_of(machine)
  if claim and claim.ready then
    return claim.name
  elseif claim then
    -- What a crash left half made is made again.
    refusal = select(2, unless_gone("delete", claim.name))
  elseif not refusal then
    claim, refusal = stake_claim(machine, context)
  end
  if not claim or refusal then
    return nil, refusal
  end
  local ready, unready = set_up(machine, claim.name)
  return ready and claim.name, unready
end

---@param verb "stop"|"delete"
---@return fun(machine: pcsh.Machine): true?, pcsh.Failure?
local function if_claimed(verb)
  return function(machine)
    local claim = claim_of(machine)
    if not claim then
      return true
    end
    return unless_gone(verb, claim.name)
  end
end

M.stop, M.remove = if_claimed("stop"), if_claimed("delete")

---@param machine pcsh.Machine
---@return pcsh.MachineState
function M.state(machine)
  local claim = claim_of(machine)
  if not claim then
    return { status = "stopped" }
  elseif not listed or uv.hrtime() - listed.at > LIST_KEPT_NS then
    listed = { rows = list(), at = uv.hrtime() }
  end
  local row = listed.rows and (listed.rows[claim.name] or { status = "missing" }) or {}
  return {
    status = row.status or "unknown",
    cpus = row.cpus,
    memory = row.memory,
    ip_address = row.ipAddress,
    disk_size = row.diskSize,
  }
end

return M
