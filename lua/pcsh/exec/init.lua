-- Runs a program on the host: by argv, under a timeout, and with no survivors if it is ended.

local command = require("pcsh.exec.command")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local timeout = require("pcsh.exec.timeout")
local workers = require("pcsh.exec.worker")

local M = {}

---@class pcsh.ExecOptions: pcsh.Io
---@field command string[]
---@field workdir? string
---@field env? table<string, string> the whole environment, in place of pcsh's own
---@field timeout? string|number

---A program that fails, or is missing, is a result.
---@param options pcsh.ExecOptions
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.run(options)
  local timeout_ms, refusal = timeout.resolve(options.timeout)
  if not timeout_ms then
    return nil, refusal
  end
  local program = options.command[1]
  local worker <close>, problem = workers.fork()
  if not worker then
    return failure("host_error", "cannot start %q: %s", program, problem)
  end
  local steps = {
    command.spawn_step(timeout_ms, true),
    { "umask", ("%o"):format(host.umask) },
    { "chdir", options.workdir or "." },
  }
  steps[#steps + 1] = options.env and command.env_step(options.env)
  steps[#steps + 1] = command.exec_step(options.command)
  local outcome = command.run(worker, steps, options)
  if command.never_started(outcome) then
    local where = options.workdir or "."
    return failure("host_error", "cannot start %q in %q: %s", program, where, outcome.reason)
  end
  return command.result(outcome, timeout_ms)
end

return M
