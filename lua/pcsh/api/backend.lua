-- Makes a whole back end of a user's, which needs only `run`.

local errors = require("pcsh.config.errors")

local CUT = "the output was cut, since the back end captured it; give `context.io` to `pcsh.exec`"

---@param given any
---@return pcsh.Blocked[]
local function whole_blocked(given)
  local blocked = {}
  for _, entry in ipairs(type(given) == "table" and given or {}) do
    local fits = type(entry) == "table"
      and type(entry.kind) == "string"
      and type(entry.target) == "string"
      and type(entry.rule) == "string"
    blocked[#blocked + 1] = fits and entry or nil
  end
  return blocked
end

---@param given table what the user's `run` returned
---@param io pcsh.Io
---@param limit? integer bytes kept of each stream
---@return pcsh.RunResult
local function whole_result(given, io, limit)
  local exit_code = math.tointeger(given.exit_code) or 0
  exit_code = exit_code == 0 and given.ok == false and 1 or exit_code
  ---@type table<string, any>
  local result = {
    ok = exit_code == 0,
    exit_code = exit_code,
    signal = given.signal,
    timed_out = given.timed_out == true,
    truncated = given.truncated == true,
    blocked = whole_blocked(given.blocked),
    problem = given.problem,
  }
  for _, reason in ipairs({ "out_of_memory", "too_many_processes", "too_much_output" }) do
    result[reason] = given[reason] == true or nil
  end
  for _, stream in ipairs({ "stdout", "stderr" }) do
    local output = tostring(given[stream] or "")
    result[stream] = output
    result[stream .. "_bytes"] = tonumber(given[stream .. "_bytes"]) or #output
    -- A back end that only captures still has its output shown.
    local show = io.inherit and require("pcsh.api.streams").show or io.on_output
    if show and output ~= "" then
      require("pcsh.screen").await_free()
      show(output, stream)
      result.problem = result.problem or io.inherit and result.truncated and CUT or nil
    end
    if limit and #output > limit then
      result[stream] = require("pcsh.text").trim_partial_character(output:sub(1, limit))
      result.truncated = true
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

---@param value any
---@return boolean
local function is_json(value)
  return (pcall(require("pcsh.json").encode, value))
end

---@param given any
---@return pcsh.Feature[]
local function whole_features(given)
  local features = {}
  for index, feature in ipairs(type(given) == "table" and given or {}) do
    local fields = type(feature) == "table" and feature or { name = feature, enforced = true }
    fields.name, fields.detail = tostring(fields.name), tostring(fields.detail or "")
    features[index] = fields
  end
  return features
end

---A rule whose function raises an error is not enforced.
---@param enforces any
---@return any
local function guarded_rules(enforces)
  if type(enforces) ~= "table" then
    return enforces
  end
  local guarded = {}
  for rule, holds in pairs(enforces) do
    guarded[rule] = holds
    if type(holds) == "function" then
      guarded[rule] = function(...)
        local ok, enforced, reason = xpcall(holds, errors.message, ...)
        return ok and enforced, not ok and enforced or reason
      end
    end
  end
  return guarded
end

---@param name string the back end's
---@param problem any
---@return nil
---@return pcsh.Failure
local function failed(name, problem)
  return require("pcsh.failure")("backend_failed", "the back end %q failed: %s", name, problem)
end

---@param verb string
---@param result table
---@return string? what it should have been
local function misshapen(verb, result)
  for _, entry in ipairs(verb == "list" and result or {}) do
    local fits = type(entry) == "table"
      and type(entry.digest) == "string"
      and type(entry.reference or "") == "string"
      and type(entry.size or 0) == "number"
      and pcall(table.concat, entry.machines or {})
    if not fits then
      return "a list of { digest, reference, size, machines }"
    end
  end
  if verb == "remove" or verb == "prune" then
    local fits = type(result.removed) == "table" and type(result.freed or 0) == "number"
    return not fits and "{ removed, freed }" or nil
  end
end

---@param name string the back end's
---@param images table
---@return pcsh.Images
local function guarded_images(name, images)
  local guarded = {}
  for _, verb in ipairs({ "pull", "list", "remove", "prune" }) do
    guarded[verb] = function(...)
      if not images[verb] then
        return failed(name, ("its `images` has no `%s`"):format(verb))
      end
      local ok, result, problem = xpcall(images[verb], errors.message, ...)
      if ok and not result and type(problem) == "table" and problem.code and problem.message then
        return nil, problem
      elseif not ok or not result and problem then
        return failed(name, not ok and result or errors.told(problem))
      end
      local wanted = type(result) ~= "table" and "a table" or misshapen(verb, result)
      if wanted then
        return failed(name, ("`%s` must return %s"):format(verb, wanted))
      end
      return result
    end
  end
  return guarded
end

---Those that a user's rule names. The built-in ones may name files that the back end doesn't show.
---@param plan pcsh.Plan
local function add_policys_variables(plan)
  local names, withheld = {}, plan.withheld or {}
  for _, name in ipairs(plan.policy.env) do
    names[#names + 1] = (plan.policy.origins.env or {})[name] and name or nil
  end
  for name, value in pairs(require("pcsh.policy.base").variables(names)) do
    plan.env[name] = plan.env[name] or not withheld[name] and value or nil
  end
end

---@param name string
---@param user table
---@return pcsh.Backend
return function(name, user)
  ---An error, or nil and a message, is a failure.
  ---@param method? function
  ---@param ... any
  ---@return any result true if it returned nothing
  ---@return pcsh.Failure?
  local function call(method, ...)
    if not method then
      return true
    end
    local ok, result, problem = xpcall(method, errors.message, ...)
    if ok and (result or not problem) then
      return result or true
    end
    return failed(name, not ok and result or errors.told(problem))
  end

  local backend = { enforces = guarded_rules(user.enforces), creates_first = true }
  backend.images = type(user.images) == "table" and guarded_images(name, user.images) or nil
  for _, method in ipairs({ "start", "stop", "remove" }) do
    backend[method] = function(...)
      return call(user[method], ...)
    end
  end

  function backend.status()
    local status, refusal = call(user.status)
    status = type(status) == "table" and status or { problem = refusal and refusal.message }
    local available = status.available or status.available == nil and not status.problem
    local problem = not available and (status.problem or "it gave no reason") or nil
    return { available = available, problem = problem, features = whole_features(status.features) }
  end

  function backend.state(machine)
    local state = call(user.state, machine)
    if type(state) ~= "table" or not state.status then
      return { status = state and "stopped" or "unknown" }
    end
    local fits = type(state.status) == "string" and type(state.memory or 0) == "number"
    return fits and state or { status = "unknown" }
  end

  function backend.create(record, save, context)
    local ok, refusal = call(user.create, record, context)
    if not ok then
      return nil, refusal
    end
    if not is_json(record) then
      return failed(name, "its `create` put something into the record that JSON can't hold")
    end
    return save()
  end

  function backend.run(plan, context)
    local outer, streamed = context.io or {}, false
    local timeout = plan.timeout_ms and plan.timeout_ms .. "ms"
    local io = setmetatable({ timeout = timeout }, { __index = outer })
    io.on_output = outer.on_output
      and function(...)
        streamed = true
        outer.on_output(...)
      end
    add_policys_variables(plan)
    local result, refusal = call(user.run, plan, setmetatable({ io = io }, { __index = context }))
    if result and not is_result(result) then
      return failed(name, "its `run` must return a table with exit_code, from 0 to 255")
    end
    return result and whole_result(result, streamed and {} or outer, outer.max_output), refusal
  end

  return backend
end
