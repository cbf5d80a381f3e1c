-- What ends together. An error or a signal cancels a scope: its commands are ended, and its code
-- gets an error from the call that it waits in.

local signals = require("pcsh.exec.signals")
local watchdog = require("pcsh.watchdog")

local M = {}

---@class pcsh.Cancellable
---@field parent? pcsh.Cancellable
---@field cancelled? boolean
---@field is_shielded? boolean whether it cleans up after the signal, and so outlasts that
---@field waits table<pcsh.Wait, true> those of its inner scopes too

---@type pcsh.Cancellable
M.root = { waits = {} }

---What cleans up once the root is cancelled.
---@type pcsh.Cancellable
local ending = { is_shielded = true, waits = {} }

---@type table<thread, pcsh.Cancellable>
local scopes = setmetatable({}, { __mode = "k" })

---Set while a `stream` function runs, which is inside the event loop.
M.in_callback = false

---@return pcsh.Cancellable
local function current()
  return scopes[coroutine.running()] or M.root
end

---@return pcsh.Cancellable
function M.new()
  return { parent = current(), waits = {} }
end

---Puts the calling task in a scope.
---@param scope pcsh.Cancellable
function M.join(scope)
  scopes[coroutine.running()] = scope
end

---@param scope? pcsh.Cancellable that of the calling task, if absent
---@return boolean
function M.cancelled(scope)
  signals.received = signals.received or watchdog.caught()
  local outer = scope or current()
  while outer.parent and not outer.cancelled do
    outer = assert(outer.parent)
  end
  return outer.cancelled or signals.received ~= nil and not outer.is_shielded
end

---@param scope pcsh.Cancellable
function M.cancel(scope)
  scope.cancelled = true
  for wait in pairs(scope.waits) do
    if wait.cancel then
      wait.cancel()
    end
  end
end

---A signal ends the recipe, or else the cleaning up that is under way.
function M.interrupt()
  if M.root.cancelled then
    M.cancel(ending)
    ending = { is_shielded = true, waits = {} }
  end
  M.cancel(M.root)
end

function M.raise_if_cancelled()
  if M.cancelled() then
    error("interrupted", 0)
  end
end

---A call from users' code into pcsh. Hold it in a `<close>` variable.
---@class pcsh.Wait
---@field cancel? fun()
---@field private scope pcsh.Cancellable
---@field private thread thread
---@field private had_focus boolean
local Wait = {}
Wait.__index = Wait

---@param member true?
function Wait:enlist(member)
  local scope = self.scope
  while scope do
    scope.waits[self], scope = member, scope.parent
  end
end

---@param cancel fun() ends what the call waits for
function Wait:on_cancel(cancel)
  self.cancel = cancel
  if M.cancelled(self.scope) then
    cancel()
  end
end

function Wait:__close()
  self:enlist(nil)
  scopes[self.thread] = self.scope
  signals.end_cancelling(self.thread)
  watchdog.focus(self.had_focus)
end

---@param name string of the API's function
---@param cleans_up? boolean whether it may still be called in a cancelled scope
---@return pcsh.Wait
function M.wait(name, cleans_up)
  if M.in_callback then
    require("pcsh.config.errors").raise("pcsh.%s can't be called from a stream's function", name)
  elseif not cleans_up then
    M.raise_if_cancelled()
  end
  if not require("pcsh.config.state").loading then
    -- A check that waits is no longer the only code that uses the CPU.
    watchdog.end_limit()
  end
  io.stdout:flush()
  local thread, had_focus = coroutine.running(), watchdog.focus(false)
  local wait = setmetatable({ scope = current(), thread = thread, had_focus = had_focus }, Wait)
  -- Until its command starts, a call may be pulling an image.
  wait.cancel = not cleans_up and function()
    signals.cancel_job_of(thread)
  end or nil
  wait:enlist(true)
  if cleans_up then
    -- A user's back end or check may run commands for it.
    M.join({ parent = M.cancelled(M.root) and ending or M.root, waits = {} })
  end
  return wait
end

return M
