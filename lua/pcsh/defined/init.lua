-- Keeps a defined machine in step with its definition.

local document = require("pcsh.document")
local failure = require("pcsh.failure")

local M = {}

local VERSION, PROGRESS = 1, "/setup.json"

---The run for which a machine is set up.
---@class pcsh.SetupCause
---@field make_plan fun(): pcsh.Plan?, pcsh.Failure? gives a plan for a step of `setup`
---@field has_own_rules boolean whether it adds rules, which the steps don't get

---@param definition pcsh.Definition
---@return string
local function fingerprint(definition)
  local parts = {}
  for _, step in ipairs(definition.setup or {}) do
    for _, word in ipairs(step) do
      -- JSON would change bytes that are not UTF-8.
      parts[#parts + 1] = #word .. ":" .. word:gsub("[^ -~]", string.byte)
    end
    parts[#parts + 1] = ";"
  end
  return table.concat(parts)
end

---@param machine pcsh.Machine
---@return string|false? done the steps that last succeeded; false if later ones were begun
---@return pcsh.Failure? damage
local function steps_done(machine)
  local progress, damage = document.read(machine.folder .. PROGRESS, VERSION)
  if progress or damage then
    return progress and progress.done or false, damage
  end
  return not machine.record.needs_setup and "" or nil
end

---@param machine pcsh.Machine
---@return boolean
function M.is_ready(machine)
  return steps_done(machine) and true or false
end

---@param machine pcsh.Machine
---@param done string|false
---@return true?
---@return pcsh.Failure?
local function record_progress(machine, done)
  return document.write(machine.folder .. PROGRESS, VERSION, { done = done })
end

---@param limits pcsh.Limits
---@return string
local function size_of(limits)
  local parts = {}
  parts[#parts + 1] = limits.cpus and limits.cpus .. (limits.cpus == 1 and " CPU" or " CPUs")
  parts[#parts + 1] = limits.memory and require("pcsh.units").format_size(limits.memory)
  return #parts > 0 and table.concat(parts, " and ") or "no limit"
end

---@param machine pcsh.Machine
---@param what string
---@param old? string
---@param new? string
---@return string
local function change(machine, what, old, new)
  local id = require("pcsh.machines").id(machine.key)
  local message = "machine %q still has the %s %q, and its definition now says %q; "
    .. "`pcsh remove %s` deletes its files, and the next run makes it anew"
  return require("pcsh.text").format(message, id, what, old, new, id)
end

---For `require_limits`.
---@param machine pcsh.Machine
---@param definition pcsh.Definition
---@return pcsh.Failure?
function M.refuse_if_larger(machine, definition)
  local record, limits =
    assert(machine.record), require("pcsh.defined.first_use").limits(definition)
  for _, name in ipairs(limits and { "cpus", "memory" } or {}) do
    if limits and (record[name] or math.huge) > (limits[name] or math.huge) then
      local message = "require_limits is set, and %s"
      local why = change(machine, "size", size_of(record), size_of(limits))
      return failure.new("definition_changed", message, why)
    end
  end
end

---What can't change without losing the machine's files is left to the user.
---@param machine pcsh.Machine
---@param definition pcsh.Definition
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function report_changes(machine, definition, context)
  local record = assert(machine.record)
  local backend = definition.backend or require("pcsh.backends").DEFAULT
  if backend ~= record.backend then
    return failure("definition_changed", "%s", change(machine, "back end", record.backend, backend))
  end
  local limits, refusal = require("pcsh.defined.first_use").limits(definition)
  if not limits then
    return nil, refusal
  elseif limits.cpus ~= record.cpus or limits.memory ~= record.memory then
    context.note(change(machine, "size", size_of(record), size_of(limits)))
  end
  if not require("pcsh.document").is_stored_form(record.defined_image, definition.image) then
    context.note(change(machine, "image", record.defined_image, definition.image))
  end
  return true
end

---@param machine pcsh.Machine
---@param definition pcsh.Definition
---@param context pcsh.Context
---@param cause pcsh.SetupCause
---@return true?
---@return pcsh.Failure?
local function set_up(machine, definition, context, cause)
  local setup = require("pcsh.defined.setup")
  local lock <close>, refusal = setup.take_turn(machine, context)
  if not lock then
    return nil, refusal
  end
  local wanted, before, damage = fingerprint(definition), steps_done(machine)
  if before == wanted then
    return true
  elseif damage and (damage.code ~= "bad_state" or damage.cause) then
    return nil, damage
  end
  -- A machine that the setup starts with its own rules would refuse the run.
  local backend = assert(require("pcsh.machines").backend_of(machine))
  local must_stop = cause.has_own_rules
    and backend.keeps_first_rules
    and backend.state(machine).status ~= "running"
  local ok = true ---@type true?
  if before then
    ok, refusal = record_progress(machine, false)
  end
  if ok then
    ok, refusal = setup.run(definition, context, cause.make_plan)
  end
  local replaced = require("pcsh.store").refuse_if_replaced(machine)
  if replaced then
    return nil, replaced
  elseif must_stop then
    require("pcsh.lifecycle").stop(machine)
  end
  if ok then
    return record_progress(machine, wanted)
  end
  -- A machine that was never ready holds nothing of the user's.
  setup.failed[machine.folder] = before == nil and refusal or nil
  local removed = before == nil and require("pcsh.lifecycle").destroy(machine)
    or not require("pcsh.store").load(machine.key)
  local fate = removed and "the machine was not kept" or "its files are kept"
  local message = "%s; %s, and the next run tries again"
  return failure(assert(refusal).code, message, assert(refusal).message, fate)
end

---@param machine pcsh.Machine
---@param definition pcsh.Definition
---@param context pcsh.Context
---@param cause pcsh.SetupCause
---@return true?
---@return pcsh.Failure?
function M.bring_up_to_date(machine, definition, context, cause)
  local record = assert(machine.record)
  -- It is policy, so it applies from the next run.
  record.home_mount = definition.home_mount
  local ok, refusal = report_changes(machine, definition, context)
  if ok and steps_done(machine) ~= fingerprint(definition) then
    ok, refusal = set_up(machine, definition, context, cause)
  end
  if ok and record.needs_setup then
    require("pcsh.store").mark_set_up(machine.key)
  end
  return ok, refusal
end

return M
