-- Runs a recipe, a script or a user's command to its end, whatever that is, and cleans up.

local console = require("pcsh.console")
local errors = require("pcsh.config.errors")
local scope = require("pcsh.api.scope")
local signals = require("pcsh.exec.signals")
local state = require("pcsh.config.state")
local watchdog = require("pcsh.watchdog")

local M = {}

local FAILED, REFUSED = 1, 125

---What must happen however the session ends.
---@type fun()[]
local clean_ups = {}

---@type integer? that of an `os.exit` in a stream's function
local put_off_status

---Set by a surface that has to give its caller the status before the process ends.
---@type fun(status: integer)?
M.before_exit = nil

---@param action fun()
function M.at_end(action)
  clean_ups[#clean_ups + 1] = action
end

local function clean_up()
  watchdog.focus(false)
  scope.cancel(scope.root)
  for _, action in ipairs(clean_ups) do
    action()
  end
end

---@param result any
---@return integer? status
local function status_of(result)
  if type(result) == "table" and result.exit_code then
    result = result.exit_code
  end
  if result == nil or type(result) == "boolean" then
    return result == false and FAILED or 0
  end
  local status = type(result) == "number" and math.tointeger(result)
  return status and status >= 0 and status <= 255 and status or nil
end

---`os.exit` for users' code.
---@param code any
function M.exit(code)
  if scope.in_callback and clean_ups[1] then
    -- Nothing can be waited for from there.
    put_off_status = status_of(code) or FAILED
    scope.cancel(scope.root)
    error("exit", 0)
  end
  clean_up()
  io.stdout:flush()
  local status = status_of(code) or FAILED
  if M.before_exit then
    M.before_exit(status)
  end
  os.exit(signals.finish(status))
end

---@param result any
---@return string
local function misreturned(result)
  local message = "`run` returned %s; return true, false, an exit status up to 255, or nothing"
  return message:format(require("pcsh.config.misfits").shown(result))
end

---@param problem string
---@param number any the third result, which `os.execute` has too
---@return string
local function in_words(problem, number)
  local is_commands = (problem == "exit" or problem == "signal") and math.type(number)
  return is_commands and ("a command ended with %s %s"):format(problem, number) or problem
end

---@param problem pcsh.Explanation|string
local function report(problem)
  local explanation = type(problem) == "table" and problem or { message = problem, frames = {} }
  for line in explanation.message:gmatch("[^\n]+") do
    console.say(line)
  end
  for _, frame in ipairs(explanation.frames) do
    console.say("  called from " .. frame)
  end
end

---@param body function
---@param ... any
---@return integer status
function M.run(body, ...)
  signals.hold(function(signal)
    watchdog.heard()
    -- Each further print to a closed pipe raises it again.
    if signals.received and not (signal == signals.PIPE and scope.root.cancelled) then
      scope.interrupt()
    end
  end, watchdog.chain_signal)
  state.running_at = errors.place_of(body) or state.running_at
  watchdog.focus(true)
  local ok, result, problem, number = xpcall(body, errors.explain, ...)
  watchdog.focus(false)
  problem = errors.told(problem)
  if ok and not result and type(problem) == "string" then
    -- Lua's own way to fail: `return nil, message`.
    ok, result = false, in_words(problem, number)
  elseif ok and result == nil and type(problem) == "table" then
    result = problem.exit_code and problem.exit_code ~= 0 and problem or false
  end
  local status = put_off_status or ok and status_of(result)
  if not status and not scope.cancelled() then
    report(ok and misreturned(result) or result)
  elseif status ~= 0 and state.unexplained[result] then
    require("pcsh.cli.explain_ending")(state.unexplained[result])
  end
  clean_up()
  return status or FAILED
end

---@param command pcsh.Command
---@param body fun(args: pcsh.Args): any
---@param args pcsh.Args
---@return integer status
function M.command(command, body, args)
  local mistake = require("pcsh.api.arguments").settle(command, args)
  if mistake then
    console.say(mistake)
    return REFUSED
  end
  return M.run(body, args)
end

return M
