-- While commands run, a signal that would end pcsh ends them first.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")

local M = { HUP = 1, INT = 2, QUIT = 3, KILL = 9, PIPE = 13, TERM = 15, SIGNALLED = 128 }
M.KILLED = M.SIGNALLED + M.KILL

local IN_A_ROW_NS = 3e9

---The signal that asked pcsh to end, once one has.
---@type integer?
M.received = nil

---@type table<pcsh.Job, boolean> whether each shares the user's terminal
local jobs = {}
---@type table<pcsh.Job, thread> who waits for each
local waiters = {}
---@type table<thread, true>
local cancelled = {}
---@type table<integer, uv.uv_signal_t>
local handles = {}
---@type integer? when a Ctrl-C was last passed on, in nanoseconds
local interrupted_at
local passed_on = false
---@type fun(signal: integer)? set while signals are caught between commands too
local holder

---@param signal integer
local function on_signal(signal)
  -- Ctrl-C is the command's to handle, as it would be outside. Only two in a row end it.
  local now = uv.hrtime()
  local pass_on = signal == M.INT and not (interrupted_at and now - interrupted_at < IN_A_ROW_NS)
  interrupted_at = pass_on and now or interrupted_at
  M.received = M.received or not next(jobs) and signal or nil
  for job, on_terminal in pairs(jobs) do
    if pass_on and on_terminal then
      passed_on = true
      job:signal(signal)
    else
      M.received = M.received or signal
      job:cancel(signal == M.PIPE and M.TERM or signal)
    end
  end
  if holder then
    holder(signal)
  end
end

---@param signal integer
local function add_handle(signal)
  -- As under nohup.
  handles[signal] = not host.ignores_signal(signal) and uv.new_signal() or nil
end

local function listen()
  if not next(handles) then
    for _, signal in ipairs({ M.HUP, M.INT, M.QUIT, M.TERM }) do
      add_handle(signal)
    end
  end
  if holder then
    add_handle(M.PIPE)
  end
  for signal, handle in pairs(handles) do
    handle:start(signal, function()
      on_signal(signal)
    end)
  end
end

---For a Ctrl-C that was read as a key. Commands get it at once, ahead of whatever is sent next.
function M.interrupt()
  if handles[M.INT] and handles[M.INT]:is_active() then
    on_signal(M.INT)
  else
    uv.kill(uv.os_getpid(), M.INT)
  end
end

---From now on no signal ends pcsh by itself, so that the caller can clean up first.
---@param after_signal fun(signal: integer)
---@param on_listen fun(signal: integer) told of each signal that is caught
function M.hold(after_signal, on_listen)
  if not holder then
    holder = after_signal
    listen()
    for signal in pairs(handles) do
      on_listen(signal)
    end
  end
end

local DEFERRAL = setmetatable({}, {
  __close = function()
    host.defer_signals(false)
  end,
})

---Signals wait until the result is closed. Wait for nothing meanwhile.
---@return table
function M.defer()
  host.defer_signals(true)
  return DEFERRAL
end

---@param job pcsh.Job
---@param on_terminal boolean
function M.watch(job, on_terminal)
  if not next(jobs) and not holder then
    listen()
  end
  jobs[job], waiters[job] = on_terminal, (coroutine.running())
end

---Ends whatever a task is waiting for, such as a download.
---@param thread thread
function M.cancel_job_of(thread)
  cancelled[thread] = true
  for job, waiter in pairs(waiters) do
    if waiter == thread then
      job:cancel(M.TERM)
    end
  end
end

---For code that waits with no job.
---@return boolean
function M.is_cancelled()
  return M.received ~= nil or cancelled[coroutine.running()] ~= nil
end

---The task may then wait again, to clean up.
---@param thread thread
function M.end_cancelling(thread)
  cancelled[thread] = nil
end

---@param job pcsh.Job
function M.forget(job)
  jobs[job], waiters[job] = nil, nil
  if not next(jobs) then
    interrupted_at = nil
    for _, handle in pairs(holder and {} or handles) do
      handle:stop()
    end
  end
end

---A command that dies of the Ctrl-C that it was given takes its caller with it, as in a shell.
---@param exit_code? integer
function M.note_exit(exit_code)
  M.received = M.received or passed_on and exit_code == M.SIGNALLED + M.INT and M.INT or nil
  passed_on = passed_on and next(jobs) ~= nil
end

---Dies of the signal that was received, if any: only then does a shell leave its loop.
---@param status integer
---@return integer status to exit with otherwise
function M.finish(status)
  if not M.received then
    return status
  end
  for _, handle in pairs(handles) do
    handle:stop()
  end
  -- QUIT would dump core.
  if M.received ~= M.QUIT then
    uv.kill(uv.os_getpid(), M.received)
  end
  return M.SIGNALLED + M.received
end

return M
