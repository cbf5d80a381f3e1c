-- Calls Apple's `container`. Options are always one word, --name=value, and `--` comes before the
-- first argument, so that no text can be taken for a flag.

local uv = require("luv")
local command = require("pcsh.exec.command")
local diagnose = require("pcsh.backends.apple.diagnose")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local lists = require("pcsh.lists")
local timeout = require("pcsh.exec.timeout")
local workers = require("pcsh.exec.worker")
local signals = require("pcsh.exec.signals")

local M = {}

local MAX_OUTPUT = 64 << 20

---@return string? program if the user has named one, which then serves on any host
function M.named()
  local named = os.getenv("PCSH_APPLE_CONTAINER")
  return named ~= "" and named or nil
end

---@return string
function M.program()
  return M.named() or "container"
end

---@return pcsh.Failure?
function M.unfit_host()
  return not M.named() and diagnose.host(host.platform, uv.os_uname()) or nil
end

---The CLI's own environment. Whichever call boots a machine forwards the agent that it can see.
---@param ssh_agent? boolean
---@return table<string, string>
function M.environment(ssh_agent)
  local env = uv.os_environ()
  env.SSH_AUTH_SOCK = ssh_agent and env.SSH_AUTH_SOCK or nil
  env.CONTAINER_DEBUG = nil
  local project = require("pcsh.config").project()
  env.PATH =
    require("pcsh.programs").search_path(env.PATH or "", { project and project.root }, true)
  return env
end

---@class pcsh.AppleCall
---@field arguments string[]
---@field streams pcsh.Streams
---@field timeout_ms? integer
---@field ssh_agent? boolean
---@field on_start? fun(job: pcsh.Job)

---Runs the CLI to its end. It is a failure only if the CLI could not be started.
---@param call pcsh.AppleCall
---@return pcsh.WorkerOutcome?
---@return pcsh.Failure?
function M.run(call)
  local unfit = M.unfit_host()
  if unfit then
    return nil, unfit
  end
  local worker <close>, problem = workers.fork()
  if not worker then
    return failure("host_error", "cannot start Apple's `container`: %s", problem)
  end
  if call.on_start then
    call.on_start(worker.job)
  end
  local outcome = worker:run({
    command.spawn_step(call.timeout_ms, true),
    { "umask", ("%o"):format(host.umask) },
    command.env_step(M.environment(call.ssh_agent)),
    lists.extend({ "exec", M.program() }, call.arguments),
  }, call.streams)
  if command.never_started(outcome) or outcome.errno == "E2BIG" then
    return failure("host_error", "cannot start Apple's `container`: %s", outcome.reason)
  elseif outcome.step then
    return diagnose.missing_cli(M.named())
  end
  return outcome
end

---@param doing string
---@param outcome pcsh.WorkerOutcome that is not a success
---@return nil
---@return pcsh.Failure
function M.failed(doing, outcome)
  if not outcome.status or outcome.status > signals.SIGNALLED then
    return failure("interrupted", "Apple's `container` was ended before it could %s", doing)
  end
  return diagnose.error(doing, outcome.status, outcome.stderr)
end

---Makes one call that runs no command of the user's.
---@param doing string what the call is for, as in "could not ..."
---@param arguments string[]
---@return string? stdout
---@return pcsh.Failure?
---@return pcsh.WorkerOutcome? outcome of a call that ran and failed
function M.call(doing, arguments)
  local timeout_ms, refusal = timeout.resolve()
  if not timeout_ms then
    return nil, refusal
  end
  local streams = { stdout = "pipe", stderr = "pipe", limit = MAX_OUTPUT }
  local outcome
  outcome, refusal = M.run({ arguments = arguments, streams = streams, timeout_ms = timeout_ms })
  if not outcome then
    return nil, refusal
  elseif outcome.timed_out then
    return diagnose.stalled(doing, timeout_ms)
  elseif outcome.status ~= 0 then
    return nil, select(2, M.failed(doing, outcome)), outcome
  end
  return outcome.stdout
end

---Makes a call that prints a JSON array of objects.
---@param doing string
---@param arguments string[]
---@return table[]?
---@return pcsh.Failure?
function M.rows(doing, arguments)
  local stdout, refusal = M.call(doing, arguments)
  if not stdout then
    return nil, refusal
  end
  local rows = require("pcsh.json").decode(stdout)
  for key, row in pairs(type(rows) == "table" and rows or { false }) do
    if type(key) ~= "number" or type(row) ~= "table" then
      return diagnose.error(doing, 0, "it printed no JSON list")
    end
  end
  return rows
end

return M
