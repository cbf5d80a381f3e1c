-- Makes a whole back end of a user's, which needs only `run`.

local errors = require("pcsh.config.errors")

---@param given table what the user's `run` returned
---@param io pcsh.Io
---@return pcsh.RunResult
local function whole_result(given, io)
  local exit_code = math.tointeger(given.exit_code) or given.ok == false and 1 or 0
  ---@type table<string, any>
  local result = {
    ok = exit_code == 0,
    exit_code = exit_code,
    signal = given.signal,
    timed_out = given.timed_out == true,
    truncated = given.truncated == true,
    blocked = given.blocked or {},
    problem = given.problem,
  }
  for _, stream in ipairs({ "stdout", "stderr" }) do
    local output = tostring(given[stream] or "")
    result[stream] = output
    result[stream .. "_bytes"] = tonumber(given[stream .. "_bytes"]) or #output
    -- A back end that only captures still has its output shown.
    local show = io.inherit and require("pcsh.api.streams").show or io.on_output
    if show and output ~= "" then
      show(output, stream)
    end
  end
  return result
end

---A code past 255, such as -1, stands as long as the shell would still see a failure.
---@param given any
---@return boolean
local function is_result(given)
  if type(given) ~= "table" or given.exit_code == nil then
    return type(given) == "table" and given.ok ~= nil
  end
  local exit_code = math.tointeger(given.exit_code)
  return exit_code ~= nil and (exit_code == 0 or exit_code % 256 ~= 0)
end

---@param name string
---@param user table
---@return pcsh.Backend
return function(name, user)
  ---An error, or nil and a message, is a failure.
  ---@param method string
  ---@param ... any
  ---@return any result true if it returned nothing
  ---@return pcsh.Failure?
  local function call(method, ...)
    if not user[method] then
      return true
    end
    local ok, result, problem = xpcall(user[method], errors.message, ...)
    if ok and not problem then
      return result or true
    end
    problem = not ok and result or type(problem) == "table" and problem.message or problem
    return require("pcsh.failure")("backend_failed", "the back end %q failed: %s", name, problem)
  end

  local backend = { enforces = user.enforces, images = user.images }
  for _, method in ipairs({ "start", "stop", "remove" }) do
    backend[method] = function(...)
      return call(method, ...)
    end
  end

  function backend.status()
    local status, refusal = call("status")
    status = type(status) == "table" and status or { problem = refusal and refusal.message }
    local available = status.available or status.available == nil and not status.problem
    local problem = not available and (status.problem or "it gave no reason") or nil
    return { available = available, problem = problem, features = status.features or {} }
  end

  function backend.state(machine)
    local state = call("state", machine)
    return type(state) == "table" and state.status and state
      or { status = state and "stopped" or "unknown" }
  end

  function backend.create(record, save, context)
    local ok, refusal = call("create", record, context)
    if not ok then
      return nil, refusal
    end
    return save()
  end

  function backend.run(plan, context)
    local outer, streamed = context.io or {}, false
    local io = setmetatable({}, { __index = outer })
    io.on_output = outer.on_output
      and function(...)
        streamed = true
        outer.on_output(...)
      end
    local result, refusal = call("run", plan, setmetatable({ io = io }, { __index = context }))
    if result and not is_result(result) then
      local message =
        "the back end %q failed: its `run` must return a table with exit_code, from 0 to 255"
      return require("pcsh.failure")("backend_failed", message, name)
    end
    return result and whole_result(result, streamed and {} or outer), refusal
  end

  return backend
end
