local backends = require("pcsh.backends")
local enforcement = require("pcsh.backends.enforcement")
local failure = require("pcsh.failure")
local lifecycle = require("pcsh.lifecycle")
local machines = require("pcsh.machines")
local store = require("pcsh.store")
local tiers = require("pcsh.tiers")

---@param image string
---@return string name the first that is free: alpine, then alpine-2
local function name_for(image)
  local stem = require("pcsh.image.reference").machine_name(image)
  local name, number = stem, 1
  while select(2, machines.resolve(name)) or select(3, machines.resolve(name)) do
    number = number + 1
    name = stem .. "-" .. number
  end
  return name
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function approve_home_mount(request, context)
  local mode = request.home_mount
  if not context.from_model or (mode ~= "ro" and mode ~= "rw") then
    return true
  end
  local verb = mode == "rw" and "read and write" or "read"
  local question = require("pcsh.text").format(
    "Let a new machine%s, from the image %q, %s your home until it is removed?%s",
    request.name and " " .. request.name or "",
    request.image,
    verb,
    request.set_default and " It would be your default machine, in every project." or ""
  )
  if context.confirm and context.confirm(question) then
    return true
  end
  local words = { "pcsh", "create", request.image, request.name or "NAME", "--home-mount", mode }
  local message = "homeMount %q needs the user's yes; they can run `%s`"
  return failure("needs_approval", message, mode, require("pcsh.text").command_line(words))
end

---@param machine pcsh.Machine
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function start_or_undo(machine, context)
  local started, refusal = assert(machines.backend_of(machine)).start(machine, context)
  local _, kept
  if not started then
    _, kept = lifecycle.destroy(machine)
  end
  if refusal and kept and kept.code ~= "unknown_machine" then
    refusal.message = ("%s; the machine stays: %s"):format(refusal.message, kept.message)
  end
  return started, refusal
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
local function make(request, context)
  local limits, unfit = tiers.limits(request)
  if not limits then
    return nil, unfit
  end
  local approved, refusal = approve_home_mount(request, context)
  if approved then
    approved, refusal = require("pcsh.image.approval").check(request, context)
  end
  if not approved then
    return nil, refusal
  end
  local wanted = {
    image = request.image,
    backend = request.backend,
    cpus = limits.cpus,
    memory = limits.memory,
    home_mount = request.home_mount,
  }
  local machine, name, taken
  -- Another pcsh can take a free name first.
  repeat
    taken, name = name, request.name or name_for(request.image)
    if name ~= taken then
      machine, refusal = lifecycle.create(name, wanted, context)
    end
  until name == taken or not refusal or refusal.code ~= "machine_exists"
  return machine, refusal
end

---@type pcsh.Action
return {
  run = function(request, context)
    local namesake = request.name and store.load(request.name)
    if namesake and namesake.is_unseen then
      return nil, namesake.damage
    elseif namesake then
      return store.name_taken(machines.id(request.name))
    end
    local backend, unknown = backends.find(request.backend)
    if not backend then
      return nil, unknown
    end
    local machine, unmade = make(request, context)
    if not machine then
      return nil, unmade
    end
    local ok, refusal = start_or_undo(machine, context)
    if ok and request.set_default then
      ok, refusal = store.set_default(machine.key)
    end
    if not ok then
      return nil, refusal
    end
    local record, displaced = assert(machine.record), machine.key .. "@builtin"
    if store.load(displaced) then
      local message = "%q now means the new machine; the built-in one keeps its files as %q"
      context.note(require("pcsh.text").format(message, machine.key, displaced))
    end
    return {
      name = machine.key,
      image = record.image,
      backend = record.backend,
      cpus = record.cpus,
      memory = record.memory,
      home_mount = record.home_mount,
      is_default = request.set_default == true,
      unenforced = enforcement.unenforced(backend),
    }
  end,

  describe = function(result)
    local format = require("pcsh.text").format
    local sentences = { format("Created machine %q from %q.", result.name, result.image) }
    sentences[#sentences + 1] = result.is_default and "It is now the default." or nil
    sentences[#sentences + 1] = enforcement.describe(result.backend, result.unenforced)
    return table.concat(sentences, " ")
  end,
}
