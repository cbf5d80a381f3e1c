-- Runs a recipe, a script or a user's command to its end, whatever that is, and cleans up.

local console = require("pcsh.cli.console")
local errors = require("pcsh.config.errors")
local scope = require("pcsh.api.scope")
local signals = require("pcsh.exec.signals")
local watchdog = require("pcsh.watchdog")

local M = {}

local FAILED = 1

local function clean_up()
  watchdog.focus(false)
  scope.cancel(scope.root)
  local temporary = package.loaded["pcsh.api.temporary"]
  if temporary then
    temporary.remove_all()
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
  clean_up()
  io.stdout:flush()
  os.exit(signals.finish(status_of(code) or FAILED))
end

---@param explanation pcsh.Explanation
local function report(explanation)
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
  signals.hold(function()
    watchdog.heard()
    if signals.received then
      scope.cancel(scope.root)
    end
  end, watchdog.chain_signal)
  watchdog.focus(true)
  local ok, result = xpcall(body, errors.explain, ...)
  watchdog.focus(false)
  local interrupted = scope.cancelled()
  local status = ok and status_of(result)
  if not ok and not interrupted then
    report(type(result) == "table" and result or { message = tostring(result), frames = {} })
  elseif not status and not interrupted then
    local message = "`run` returned %q; return true, false, an exit status up to 255, or nothing"
    console.say(require("pcsh.text").format(message, result))
  end
  clean_up()
  return status or FAILED
end

---Fills in defaults, and holds values to their choices.
---@param command pcsh.Command
---@param args pcsh.Args
---@return string? mistake
local function settle_arguments(command, args)
  for prefix, declared in pairs({ ["--"] = command.flags, [""] = command.arguments }) do
    for _, item in ipairs(declared) do
      local key = item.name:gsub("-", "_")
      local values = type(args[key]) == "table" and args[key] or { args[key] }
      values[1] = values[1] or item.default
      args[key] = item.repeatable and values or values[1]
      local choices = type(item.choices) == "table" and item.choices or {} --[[@as any]]
      for _, value in ipairs(choices[1] and values or {}) do
        local suggest = require("pcsh.suggest")
        if suggest.nearest(tostring(value), choices) ~= value then
          local hint = suggest.hint(tostring(value), choices)
          return require("pcsh.text").format("%s can't be %q; %s", prefix .. item.name, value, hint)
        end
      end
    end
  end
end

---@param command pcsh.Command
---@param body fun(args: pcsh.Args): any
---@param args pcsh.Args
---@return integer status
function M.command(command, body, args)
  local mistake = settle_arguments(command, args)
  if mistake then
    return require("pcsh.cli.perform").refuse(nil, { code = "bad_request", message = mistake })
  end
  return M.run(body, args)
end

return M
