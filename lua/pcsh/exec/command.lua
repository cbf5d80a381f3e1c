-- What running a command means, on the host or in a sandbox: its steps, streams and result.

local M = { CAPTURE_LIMIT = 1000 * 1000 }

local GRACE_MS = 500
local FLOOD_LIMIT = 1 << 30
local TIMED_OUT, NOT_EXECUTABLE, NOT_FOUND, SIGNALLED, KILLED = 124, 126, 127, 128, 137

---@class pcsh.WorkerOutcome
---@field flooded? integer the limit on output that it passed

---@class pcsh.Io
---@field inherit? boolean whether the command gets pcsh's own stdin, stdout and stderr
---@field inherit_stdin? boolean
---@field stdin? string
---@field on_output? fun(chunk: string, stream: "stdout"|"stderr") sees all output as it comes
---@field keeps_up? boolean whether `on_output` never waits for a reader
---@field on_start? fun(cancel: fun(), is_boot?: true) gets the means to end the command early
---@field max_output? integer bytes kept of each stream

---@class pcsh.RunResult
---@field ok boolean
---@field exit_code integer
---@field signal? integer
---@field timed_out boolean
---@field out_of_memory? boolean
---@field too_many_processes? boolean
---@field too_much_output? boolean
---@field stdout string
---@field stderr string
---@field stdout_bytes integer the true size, also when it was cut
---@field stderr_bytes integer
---@field truncated boolean
---@field blocked pcsh.Blocked[]
---@field suspects? pcsh.Blocked[] hidden paths that a failed command names
---@field problem? string what pcsh has to say about how the command ended
---@field target? string where it ran

---The step after which all runs in a supervised child.
---@param timeout_ms? integer
---@param linger? boolean whether background children may outlive the command
---@return pcsh.Step
function M.spawn_step(timeout_ms, linger)
  local grace_ms = require("pcsh.exec.timeout").grace_ms(GRACE_MS)
  return { "spawn", timeout_ms or 0, grace_ms, linger and "linger" or nil }
end

---@param env table<string, string>
---@return pcsh.Step
function M.env_step(env)
  local words = {}
  for name, value in pairs(env) do
    words[#words + 1] = name .. "=" .. value
  end
  table.sort(words)
  table.insert(words, 1, "env")
  return words
end

---@param argv string[]
---@return pcsh.Step
function M.exec_step(argv)
  return require("pcsh.lists").extend({ "exec" }, argv)
end

---Output past `max_output` is cut, and the command goes on. But nobody is there to interrupt an
---endless flow, so far past that the command is killed.
---@class pcsh.Meter
---@field passed? integer the limit, once it has been passed

---@param io pcsh.Io
---@param kill fun()
---@return fun(chunk: string, stream: "stdout"|"stderr") on_output
---@return pcsh.Meter
function M.meter(io, kill)
  local meter, total, limit = {}, 0, math.max(FLOOD_LIMIT, io.max_output or 0)
  local function on_output(chunk, stream)
    total = total + #chunk
    if total > limit and not meter.passed then
      meter.passed = limit
      kill()
    end
    if io.on_output then
      io.on_output(chunk, stream)
    end
  end
  return on_output, meter
end

---@param io pcsh.Io
---@return pcsh.StreamMode
function M.stdin_mode(io)
  return io.stdin and "pipe" or (io.inherit or io.inherit_stdin) and "inherit" or "null"
end

---Output that may be shown waits while the user is asked something, and so does the command.
---@param on_output fun(chunk: string, stream: "stdout"|"stderr")
---@param job pcsh.Job
---@return fun(chunk: string, stream: "stdout"|"stderr")
local function between_questions(on_output, job)
  local is_paused = false
  return function(chunk, stream)
    local waits = require("pcsh.screen").when_free(function()
      if is_paused then
        is_paused = false
        job:pause(false)
      end
      on_output(chunk, stream)
    end)
    if waits then
      is_paused = true
      job:pause(true)
    end
  end
end

---Sends the last steps with the streams that `io` asks for, and waits for the end.
---@param worker pcsh.Worker
---@param steps pcsh.Step[]
---@param io pcsh.Io
---@param on_question? fun(number: integer, ...: string) for a command that has a broker
---@return pcsh.WorkerOutcome
function M.run(worker, steps, io, on_question)
  if io.on_start then
    io.on_start(function()
      worker:cancel()
    end)
  end
  local output = io.inherit and "inherit" or "pipe"
  local on_output, meter = M.meter(io, function()
    worker.job:cancel(require("pcsh.exec.signals").KILL)
  end)
  local outcome = worker:run(steps, {
    stdin = M.stdin_mode(io),
    stdout = output,
    stderr = output,
    input = io.stdin,
    limit = io.max_output or M.CAPTURE_LIMIT,
    on_output = io.on_output and between_questions(on_output, worker.job) or on_output,
    on_question = on_question,
  })
  outcome.flooded = meter.passed
  return outcome
end

---Whether pcsh's own work failed, so that the command was never tried.
---@param outcome pcsh.WorkerOutcome
---@return boolean
function M.never_started(outcome)
  return outcome.step ~= nil and outcome.step[1] ~= "exec"
end

---@param outcome pcsh.WorkerOutcome
---@param timeout_ms? integer
---@return integer exit_code
---@return string? problem
local function ending(outcome, timeout_ms)
  if outcome.step then
    local program = require("pcsh.text").quote(outcome.step[2])
    if outcome.detail == "interpreter" then
      local causes = "the interpreter that it names is missing, or its #! line has a Windows ending"
      return NOT_EXECUTABLE, ("%s cannot be run: %s"):format(program, causes)
    elseif outcome.errno == "ENOENT" or outcome.errno == "ENOTDIR" then
      local word = tostring(outcome.step[2])
      local is_for_shell = word == "cd" or word:find("^[^/]*[%s=]")
      local hint = is_for_shell and "; no shell reads the command, so start it with sh -c" or ""
      return NOT_FOUND, program .. ": command not found" .. hint
    end
    return NOT_EXECUTABLE, ("%s cannot be run: %s"):format(program, outcome.reason)
  elseif outcome.flooded then
    local limit = require("pcsh.units").format_size(outcome.flooded)
    return KILLED,
      ("too much output: the limit is %s when it is captured; send it to a file"):format(limit)
  elseif outcome.timed_out then
    local limit = require("pcsh.units").format_duration(timeout_ms or 0)
    local remedy = "raise --timeout, `timeout` in Lua, or their default PCSH_TIMEOUT_MS"
    return TIMED_OUT, ("timed out after %s; %s, where 0 turns it off"):format(limit, remedy)
  elseif outcome.signal then
    return SIGNALLED + outcome.signal
  elseif not outcome.status then
    return KILLED, "the command was killed along with its sandbox"
  end
  return outcome.status
end

---@param kept string
---@param size integer
local function whole_characters(kept, size)
  return size > #kept and require("pcsh.text").trim_partial_character(kept) or kept
end

---@param outcome pcsh.WorkerOutcome
---@return table part of a result
function M.output(outcome)
  return {
    stdout = whole_characters(outcome.stdout, outcome.stdout_bytes),
    stderr = whole_characters(outcome.stderr, outcome.stderr_bytes),
    stdout_bytes = outcome.stdout_bytes,
    stderr_bytes = outcome.stderr_bytes,
    truncated = outcome.stdout_bytes + outcome.stderr_bytes > #outcome.stdout + #outcome.stderr,
  }
end

---@param outcome pcsh.WorkerOutcome of a command that was tried
---@param timeout_ms? integer
---@return pcsh.RunResult
function M.result(outcome, timeout_ms)
  local result = M.output(outcome)
  result.exit_code, result.problem = ending(outcome, timeout_ms)
  result.ok, result.signal = result.exit_code == 0, outcome.signal
  result.timed_out, result.too_much_output = outcome.timed_out, outcome.flooded and true
  result.blocked = {}
  return result
end

return M
