-- While commands run, a signal that would end pcsh ends them first.

local uv = require("luv")
local host = require("pcsh.host")

local M = { HUP = 1, INT = 2, QUIT = 3, KILL = 9, TERM = 15 }

---The signal that asked pcsh to end, once one has.
---@type integer?
M.received = nil

---@type table<pcsh.Job, boolean> whether each shares the user's terminal
local jobs = {}
---@type table<integer, uv.uv_signal_t>?
local handles
local interrupted_once = false

---@param signal integer
local function on_signal(signal)
  -- Ctrl-C is the command's to handle, as it would be outside. Only a second one ends it.
  local pass_on = signal == M.INT and not interrupted_once
  interrupted_once = interrupted_once or pass_on
  for job, on_terminal in pairs(jobs) do
    if pass_on and on_terminal then
      job:signal(signal)
    else
      M.received = M.received or signal
      job:cancel(signal)
    end
  end
end

local function listen()
  if not handles then
    handles = {}
    for _, signal in ipairs({ M.HUP, M.INT, M.QUIT, M.TERM }) do
      -- As under nohup.
      handles[signal] = not host.ignores_signal(signal) and uv.new_signal() or nil
    end
  end
  for signal, handle in pairs(handles) do
    handle:start(signal, function()
      on_signal(signal)
    end)
  end
end

---@param job pcsh.Job
---@param on_terminal boolean
function M.watch(job, on_terminal)
  if not next(jobs) then
    listen()
  end
  jobs[job] = on_terminal
end

---@param job pcsh.Job
function M.forget(job)
  jobs[job] = nil
  if not next(jobs) then
    interrupted_once = false
    for _, handle in pairs(handles or {}) do
      handle:stop()
    end
  end
end

return M
