-- The CLI and the command share one stderr. This takes it apart again.

local M = {}

local MAX_OWN, TAIL = 64 << 10, 512

-- Up to version 1.2.2, the CLI answers each signal so, and neither it nor the guest ends.
local UNSENT = "failed to send signal: %[[^\n]*missing signal in xpc message[^\n]*%]\n"

---@class pcsh.AppleStderrHooks
---@field on_start fun(pid: string) the command has started
---@field on_output fun(chunk: string) the command's own
---@field on_unsent fun(signal: integer) the CLI got a signal that it could not pass on

---@class pcsh.AppleStderr
---@field own string what the CLI said before the command started
---@field tail string the last that came after
---@field started boolean
---@field private mark string a pattern for the line that the launcher prints
---@field private hooks pcsh.AppleStderrHooks
local Stderr = {}
Stderr.__index = Stderr

---@param chunk string
function Stderr:add(chunk)
  if chunk:find("failed to send signal", 1, true) then
    chunk = chunk:gsub(UNSENT, function(line)
      self.hooks.on_unsent(math.tointeger(tonumber(line:match('"signal": (%d+)'))) or 0)
      return ""
    end)
  end
  if not self.started then
    local own = self.own .. chunk
    local first, pid, rest = own:match(self.mark)
    if not first then
      self.own = own:sub(-MAX_OWN)
      return
    end
    self.own, self.started, chunk = own:sub(1, first - 1), true, rest
    self.hooks.on_start(pid)
  end
  if chunk ~= "" then
    self.tail = (self.tail .. chunk:sub(-TAIL)):sub(-TAIL)
    self.hooks.on_output(chunk)
  end
end

---@param launch pcsh.AppleLaunch
---@param hooks pcsh.AppleStderrHooks
---@return pcsh.AppleStderr
function M.new(launch, hooks)
  -- On a terminal no mark comes: the command's stderr goes to stdout, and this is all the CLI's.
  local mark = "()" .. launch.id:gsub("%p", "%%%0") .. " (%d+)\n(.*)$"
  local started = launch.bare == true and not launch.terminal
  return setmetatable(
    { own = "", tail = "", started = started, mark = mark, hooks = hooks },
    Stderr
  )
end

return M
