-- Stays with the CLI while it runs a command: its streams, its time limit, and its early end.

local uv = require("luv")
local cli = require("pcsh.backends.apple.cli")
local command = require("pcsh.exec.command")
local signals = require("pcsh.exec.signals")

local M = {}

---An outcome whose stderr, `timed_out` and `signal` are the command's, not the CLI's.
---@class pcsh.AppleOutcome: pcsh.WorkerOutcome
---@field heard pcsh.AppleStderr
---@field pid? string the command's, in the guest

---The CLI turns blocking off on its stdin and leaves it so, which fails the pipe's next reader.
local function restore_blocking()
  local pipe = uv.guess_handle(0) == "pipe" and uv.new_pipe()
  if pipe then
    pipe:open(0)
    pipe:set_blocking(true)
    -- libuv leaves the standard descriptors open.
    pipe:close()
  end
end

---@param wanted pcsh.Io
---@param on_output fun(chunk: string, stream: "stderr")
---@return fun(chunk: string) take
---@return { size: integer, [integer]: string } kept
local function stderr_sink(wanted, on_output)
  local kept, limit = { size = 0 }, wanted.max_output or command.CAPTURE_LIMIT
  local function take(chunk)
    if wanted.inherit then
      io.stderr:write(chunk)
      return
    end
    kept[#kept + 1] = kept.size < limit and chunk:sub(1, limit - kept.size) or nil
    kept.size = kept.size + #chunk
    on_output(chunk, "stderr")
  end
  return take, kept
end

---@class pcsh.AppleAttachment
---@field arguments string[]
---@field launch pcsh.AppleLaunch
---@field io pcsh.Io
---@field boot_ms integer the time limit until the command starts
---@field timeout_ms integer and from then on
---@field ssh_agent? boolean
---@field janitor pcsh.Janitor

---When this returns, the CLI is gone. Unless the outcome has a status, the command may not be.
---@param run pcsh.AppleAttachment
---@return pcsh.AppleOutcome?
---@return pcsh.Failure?
function M.run(run)
  local io, job, ended_by, pid = run.io, nil, nil, nil
  local function end_by(signal)
    ended_by = ended_by or signal
    assert(job):cancel(signals.KILL)
  end
  local deadline <close> = require("pcsh.deadline")(function()
    end_by(signals.TERM)
  end)
  local janitor_due = math.huge
  local function tell_start(is_boot)
    if io.on_start then
      io.on_start(function()
        end_by(signals.TERM)
      end, is_boot)
    end
  end
  local function start_clock()
    tell_start(false)
    deadline:allow(run.timeout_ms)
    if run.timeout_ms > 0 then
      -- A little later, so that the janitor acts only if pcsh could not.
      local seconds = run.timeout_ms // 1000 + 2
      janitor_due = uv.hrtime() + seconds * 1e9
      run.janitor:allow(seconds)
    end
  end
  local on_output, meter = command.meter(io, function()
    end_by(signals.KILL)
  end)
  local take_stderr, stderr = stderr_sink(io, on_output)
  local heard = require("pcsh.backends.apple.stderr").new(run.launch, {
    on_output = take_stderr,
    on_start = function(started)
      pid = started
      if run.launch.machine then
        run.janitor:add(pid)
      end
      start_clock()
    end,
    on_unsent = function(signal)
      if signal == signals.INT or signal == signals.TERM then
        end_by(signal)
      end
    end,
  })

  local outcome, refusal = cli.run({
    arguments = run.arguments,
    ssh_agent = run.ssh_agent,
    streams = {
      stdin = command.stdin_mode(io),
      stdout = io.inherit and "inherit" or "pipe",
      stderr = "pipe",
      input = io.stdin,
      limit = io.max_output or command.CAPTURE_LIMIT,
      on_output = function(chunk, stream)
        if stream == "stderr" then
          heard:add(chunk)
        else
          on_output(chunk, stream)
        end
      end,
    },
    on_start = function(started)
      job = started
      if run.launch.terminal or run.launch.bare then
        start_clock()
      else
        deadline:allow(run.boot_ms)
        tell_start(true)
      end
    end,
  })
  if command.stdin_mode(io) == "inherit" then
    restore_blocking()
  end
  if not outcome then
    return nil, refusal
  end
  ---@cast outcome pcsh.AppleOutcome
  local timed_out = deadline.expired or not ended_by and uv.hrtime() >= janitor_due
  ended_by = ended_by or signals.received or timed_out and signals.TERM
  if ended_by then
    outcome.status, outcome.signal = nil, ended_by
  end
  outcome.timed_out, outcome.heard, outcome.pid = timed_out, heard, pid
  outcome.stderr, outcome.stderr_bytes = table.concat(stderr), stderr.size
  outcome.flooded = meter.passed
  return outcome
end

return M
