-- A worker is a process that carries out steps. Hold one in a `<close>` variable.

local host = require("pcsh.host")
local lists = require("pcsh.lists")
local signals = require("pcsh.exec.signals")
local task = require("pcsh.task")

local M = {}

---@class pcsh.Worker
---@field job pcsh.Job
---@field private sent pcsh.Step[]
local Worker = {}
Worker.__index = Worker

---@param job pcsh.Job
---@param sent? pcsh.Step[] what it has been sent so far
---@return pcsh.Worker
function M.of(job, sent)
  return setmetatable({ job = job, sent = { table.unpack(sent or {}) } }, Worker)
end

---@param job pcsh.Job?
---@param ... string?
---@return pcsh.Worker? worker
---@return string? problem
---@return string? errno
local function wrap(job, ...)
  return job and M.of(job), ...
end

---@param ... string the namespaces to make for it
function M.fork(...)
  return wrap(host.fork_worker(...))
end

---Asks a machine's keeper for a worker.
---@param folder string
---@param socket string
function M.connect(folder, socket)
  return wrap(host.connect_worker(folder, socket))
end

---Sends steps ahead. They run while the caller works out the rest.
---@param steps pcsh.Step[]
function Worker:send(steps)
  if steps[1] then
    lists.extend(self.sent, steps)
    self.job:send(steps)
  end
end

---@param streams pcsh.Streams
local function shares_terminal(streams)
  return streams.stdin == "inherit"
    and (host.is_terminal(0) or host.is_terminal(1) or host.is_terminal(2))
end

---@class pcsh.WorkerOutcome: pcsh.Outcome
---@field step? pcsh.Step the step that failed

---Sends the last steps, and waits for the end.
---@param steps pcsh.Step[]
---@param streams? pcsh.Streams
---@return pcsh.WorkerOutcome
function Worker:run(steps, streams)
  streams = streams or {}
  lists.extend(self.sent, steps)
  local outcome = task.await(function(wake)
    streams.on_done = wake
    -- The command may be running before its signals are caught.
    local _ <close> = signals.defer()
    local started, problem, errno = self.job:start(steps, streams)
    if started then
      signals.watch(self.job, shares_terminal(streams))
    else
      wake({ step = { "start" }, reason = problem, errno = errno })
    end
  end)
  if outcome.status and shares_terminal(streams) then
    -- A signal may have cut short the last output, and the event loop has yet to hear of it.
    signals.watch(self.job, false)
    task.sleep(0)
  end
  signals.forget(self.job)
  outcome.step = outcome.step or self.sent[outcome.failed_step]
  return outcome
end

---Ends the command's whole tree: TERM, then KILL. `run` then returns.
function Worker:cancel()
  self.job:cancel(signals.TERM)
end

---@param wait? boolean whether to wait until a forked worker is gone
function Worker:close(wait)
  signals.forget(self.job)
  self.job:close(wait == true)
end

function Worker:__close()
  self:close()
end

return M
