-- Runs a user's check.

local state = require("pcsh.config.state")
local watchdog = require("pcsh.watchdog")

local LIMIT_SECONDS = 2
local TOO_SLOW = "the check was stopped after 2s; look for a loop that never ends"

---@param problem any
local function explain(problem)
  return require("pcsh.config.errors").message(problem)
end

---@param value any
---@return any
local function copy_of(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = copy_of(item)
  end
  return copy
end

---@param name? string absent for the default machine
---@return string
local function shortest_name(name)
  local machines = require("pcsh.machines")
  return machines.id((machines.resolve(name)))
end

---A check can't change the request, and it is told a machine by its usual name.
---@param request pcsh.Request
---@return pcsh.Request
local function view_of(request)
  local view = copy_of(request)
  if view.action == "run" and not view.image then
    view.machine = shortest_name(view.machine)
  elseif view.action == "stop" or view.action == "remove" and view.name then
    view.name = shortest_name(view.name)
  end
  return view
end

---Anybody can make the built-in machine's name mean another, by creating one.
---@param view pcsh.Request
---@return pcsh.Request? view by the name that it had
local function as_built_in(view)
  local field = view.action == "run" and "machine" or "name"
  local bare = view[field] and view[field]:match("^(.*)@builtin$")
  local renamed = bare and copy_of(view)
  if renamed then
    renamed[field] = bare
  end
  return renamed
end

---@param name string
---@param check fun(request: pcsh.Request): any, any
---@param view pcsh.Request
---@return string? refusal
local function run(name, check, view)
  local task = coroutine.running()
  state.checking[task] = true
  watchdog.start_limit(LIMIT_SECONDS, "cpu", name, TOO_SLOW)
  local ok, first, second = xpcall(check, explain, view)
  watchdog.end_limit()
  state.checking[task] = nil
  if not ok then
    error(first, 0)
  end
  local refusal = first or require("pcsh.config.errors").told(second)
  return type(refusal) == "string" and ('the check "%s" refused: %s'):format(name, refusal) or nil
end

---@param name string
---@param check fun(request: pcsh.Request): any, any
---@param request pcsh.Request
---@return string? refusal
return function(name, check, request)
  if state.checking[coroutine.running()] then
    -- What a check itself asks for would else be checked for ever.
    return nil
  end
  local view = view_of(request)
  -- A check may know a machine only by its long name.
  local is_shortened = request.machine and request.machine ~= view.machine
    or request.name and request.name ~= view.name
  local renamed = as_built_in(view)
  return run(name, check, view)
    or is_shortened and run(name, check, copy_of(request))
    or renamed and run(name, check, renamed)
    or nil
end
