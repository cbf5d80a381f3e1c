---@meta pcsh.watchdog
-- Stops users' code that never returns to the event loop, by raising an error in it.

---@class pcsh.Watchdog
---Limits the calling thread. If no error can be raised in it, pcsh ends a second later.
---@field start_limit fun(seconds: integer, clock: "wall"|"cpu", subject: string, reason: string)
---@field end_limit fun()
---Has a signal, which the event loop must already handle, also interrupt the thread in focus.
---@field chain_signal fun(signal: integer)
---Says whether the calling thread is about to run a user's code. Returns whether it was in focus.
---@field focus fun(on: boolean): boolean
---Says that the event loop has seen a signal. Until then, a later one ends pcsh outright.
---@field heard fun()
---@field caught fun(): integer? the signal that came while a thread was in focus
local watchdog = {}

return watchdog
