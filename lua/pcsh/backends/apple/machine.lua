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
---@field home_mount? string absent if it is the one in machine.json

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

---@param machine pcsh.Machine
---@return string
local function home_mount_of(machine)
  return assert(machine.record).home_mount
    or require("pcsh.backends.apple.arguments").USUAL_HOME_MOUNT
end

---@param machine pcsh.Machine
---@param name string
---@param home_mount string
---@return true?
---@return pcsh.Failure?
local function record_ready(machine, name, home_mount)
  local claim = { name = name, ready = true, home_mount = home_mount }
  return document.write(machine.folder .. CLAIM, VERSION, claim)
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
  return record_ready(machine, name, home_mount_of(machine))
end

---@param machine pcsh.Machine
---@param claim pcsh.AppleClaim
---@return boolean
local function has_home_mount(machine, claim)
  local stored = not claim.home_mount and require("pcsh.store").load(machine.key)
  return (stored and stored.record and home_mount_of(stored) or claim.home_mount)
    == home_mount_of(machine)
end

---A definition can ask for another at any time, and Apple reads it at a boot.
---@param machine pcsh.Machine
---@param name string
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function change_home_mount(machine, name, context)
  local mode = home_mount_of(machine)
  local done, refusal = record_ready(machine, name, "unknown")
  if done then
    local arguments = { "machine", "set", "--name=" .. name, "home-mount=" .. mode }
    refusal = select(2, cli.call("change the machine's home mount", arguments))
  end
  refusal = refusal or select(2, unless_gone("stop", name))
  if refusal then
    return nil, refusal
  end
  local message = "machine %q was restarted, because its home mount is now %q"
  context.note(require("pcsh.text").format(message, assert(machine.record).name, mode))
  return record_ready(machine, name, mode)
end

---Makes the machine in Apple's service, or brings it up to date.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return string? name
---@return pcsh.Failure?
function M.prepare(machine, context)
  local claim = claim_of(machine)
  if claim and claim.ready and has_home_mount(machine, claim) then
    return claim.name
  end
  local lock <close>, refusal = require("pcsh.store").lock(machine, true)
  if not lock then
    return nil, refusal
  end
  claim, refusal = claim_of(machine)
  if claim and claim.ready then
    if not has_home_mount(machine, claim) then
      refusal = select(2, change_home_mount(machine, claim.name, context))
    end
    return not refusal and claim.name or nil, refusal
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
    local claim, damage = claim_of(machine)
    if damage then
      local advice = "find it with `container machine list`, and run `container machine delete %s`"
      damage.by_hand = advice:format(require("pcsh.backends.apple.names").shown(machine.key))
      return nil, damage
    elseif not claim then
      return true
    end
    return unless_gone(verb, claim.name)
  end
end

M.stop, M.remove = if_claimed("stop"), if_claimed("delete")

---@param machine pcsh.Machine
---@return pcsh.MachineState
function M.state(machine)
  local claim, damage = claim_of(machine)
  if not claim then
    return { status = damage and "unknown" or "stopped" }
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
    home_mount = claim.home_mount,
  }
end

return M
