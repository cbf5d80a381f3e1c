-- `pcsh.map`: one function over a list, side by side.

local uv = require("luv")
local declarations = require("pcsh.config.declarations")
local errors = require("pcsh.config.errors")
local host = require("pcsh.host")
local scope = require("pcsh.api.scope")
local shapes = require("pcsh.config.shapes")
local state = require("pcsh.config.state")
local task = require("pcsh.task")
local watchdog = require("pcsh.watchdog")

local M = {}

local JOBS = require("pcsh.kinds").cpus
local OPTIONS = { expects = "a table, such as { jobs = 2 }", fields = { jobs = JOBS } }
local LIST = {
  expects = "a list",
  accepts = function(value)
    return type(value) == "table" and (#value > 0 or next(value) == nil)
  end,
}

---The first error ends the other calls, and is raised once they have cleaned up.
---@param list any[]
---@param body fun(item: any, index: integer): any
---@param options? { jobs?: integer }
---@return any[] results in the list's order
function M.map(list, body, options)
  declarations.checked(LIST, list, "the first argument of pcsh.map")
  declarations.checked(shapes.check, body, "the second argument of pcsh.map")
  local jobs = declarations.checked(OPTIONS, options or {}, "the options of pcsh.map").jobs
  local _ <close> = scope.wait("map")
  local inner, count, taken, results, first_error = scope.new(), #list, 0, {}, nil
  local for_check = state.checking[coroutine.running()]

  local function work()
    state.checking[coroutine.running()] = for_check
    state.mapped_at[coroutine.running()] = errors.place_of(body)
    scope.join(inner)
    while taken < count and not scope.cancelled() do
      taken = taken + 1
      local index = taken
      watchdog.focus(true)
      local ok, result = xpcall(body, errors.carry, list[index], index)
      watchdog.focus(false)
      if ok then
        results[index] = result
      else
        -- When memory runs out, Lua calls no handler.
        first_error = first_error or type(result) == "table" and result or errors.carry(result)
        scope.cancel(inner)
      end
    end
  end

  local workers = {}
  for index = 1, math.min(jobs or #(host.allowed_cpus or uv.cpu_info)(), count) do
    workers[index] = work
  end
  task.all(workers)
  scope.raise_if_cancelled()
  if first_error then
    errors.raise_carried(first_error)
  end
  return results
end

return M
