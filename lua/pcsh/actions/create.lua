local failure = require("pcsh.failure")
local machines = require("pcsh.machines")
local store = require("pcsh.store")
local tiers = require("pcsh.tiers")

local MAX_STEM = 56

---A free, valid name: `alpine:3.22` gives alpine-3-22, and then alpine-3-22-2.
---@param image string
---@return string
local function name_for(image)
  local last = image:gsub("@sha%d+:%x+$", ""):gsub(":latest$", ""):match("([^/]*)/*$")
  local stem = last:gsub("%.tar$", ""):gsub("%W+", "-"):sub(1, MAX_STEM):match("^%-?(.-)%-?$")
  stem = stem == "" and "machine" or stem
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
  if context.confirm and context.confirm(("Let a new machine %s your home?"):format(verb)) then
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
  if not started then
    require("pcsh.actions.remove").destroy(machine)
  end
  return started, refusal
end

---@type pcsh.Action
return {
  run = function(request, context)
    local name = request.name or name_for(request.image)
    if store.load(name) then
      return store.name_taken(name)
    end
    local limits, refusal = tiers.limits(request)
    local ok, machine
    if limits then
      ok, refusal = approve_home_mount(request, context)
    end
    if ok and limits then
      machine, refusal = machines.create(name, {
        image = request.image,
        backend = request.backend,
        cpus = limits.cpus,
        memory = limits.memory,
        home_mount = request.home_mount,
      }, context)
    end
    if not machine then
      return nil, refusal
    end
    ok, refusal = start_or_undo(machine, context)
    if ok and request.set_default then
      ok, refusal = store.set_default(name)
    end
    if not ok then
      return nil, refusal
    end
    local record = assert(machine.record)
    return {
      name = name,
      image = record.image,
      backend = record.backend,
      cpus = record.cpus,
      memory = record.memory,
      home_mount = record.home_mount,
      is_default = request.set_default == true,
    }
  end,

  describe = function(result)
    local format = require("pcsh.text").format
    local default = result.is_default and " It is now the default." or ""
    return format("Created machine %q from %q.%s", result.name, result.image, default)
  end,
}
