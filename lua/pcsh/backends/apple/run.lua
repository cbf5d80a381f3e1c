-- One command in a guest: start it, tell its failures from the CLI's, and leave nothing running.

local uv = require("luv")
local arguments = require("pcsh.backends.apple.arguments")
local attach = require("pcsh.backends.apple.attach")
local cli = require("pcsh.backends.apple.cli")
local command = require("pcsh.exec.command")
local diagnose = require("pcsh.backends.apple.diagnose")
local failure = require("pcsh.failure")
local guest = require("pcsh.backends.apple.guest")
local shares = require("pcsh.backends.apple.shares")
local signals = require("pcsh.exec.signals")

local DOING = "start the command"
local CLI_ERROR = 1
local GAVE_UP = 'Error: [^\n]*CancellationError%(%)"?\n$'

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return string? folder
local function choose_folder(plan, context)
  local folder = plan.workdir or plan.project and plan.project.current
  if folder and not plan.workdir and not shares.holding(shares.of(plan), folder) then
    local note = "this sandbox cannot see the project, so the command starts in its own home"
    context.note(note .. (plan.machine and "; a run with --image gets the project" or ""))
    return nil
  end
  return folder
end

---@param launch pcsh.AppleLaunch
---@param outcome pcsh.AppleOutcome
---@return string? problem none if the command's processes are known to be gone
local function end_in_guest(launch, outcome)
  local words = arguments.end_run(launch)
  words[#words + 1] = launch.machine and outcome.pid
  local _, refusal, failed = cli.call("end the command", words)
  local is_gone = refusal and refusal.code == "machine_lost"
    or not launch.machine and failed and failed.stderr:find("not found", 1, true)
  if refusal and not is_gone then
    local remedy = launch.machine and "container machine stop " .. launch.machine
      or "container delete --force " .. launch.id
    return ("%s; if it still runs, use `%s`"):format(refusal.message, remedy)
  end
end

---The command could have printed the same words, so they count only if a reader can be slow.
---@param launch pcsh.AppleLaunch
---@param heard pcsh.AppleStderr
---@param io pcsh.Io
---@return boolean
local function gave_up_on_reader(launch, heard, io)
  local has_reader = uv.guess_handle(1) ~= "file" or uv.guess_handle(2) ~= "file"
  local last_words = launch.terminal and heard.own or heard.tail
  local may_lag = has_reader and (io.inherit or io.on_output and not io.keeps_up)
  return may_lag and last_words:find(GAVE_UP) ~= nil or false
end

---The CLI's failures exit with 1, as a command's may.
---@param launch pcsh.AppleLaunch
---@param outcome pcsh.AppleOutcome
---@param io pcsh.Io
---@return pcsh.Failure? failure none if the outcome is the command's
local function failure_of_cli(launch, outcome, io)
  local heard, status = outcome.heard, outcome.status
  if not status or status == 0 or status > signals.SIGNALLED then
    return nil
  elseif status == CLI_ERROR and gave_up_on_reader(launch, heard, io) then
    local message = "the output was cut and the command's status is lost, since Apple's CLI waits "
      .. "only seconds for a reader once the command has exited; send the output to a file"
    return failure.new("output_cut", message)
  elseif heard.started then
    -- The command could have printed that too, so the service is asked.
    local lost = status == CLI_ERROR and heard.tail:find("`container system start`", 1, true)
    return lost and require("pcsh.backends.apple.status").problem() or nil
  elseif launch.terminal and not heard.own:find("Error: ", 1, true) then
    return nil
  elseif heard.own:find(guest.NO_WORKDIR, 1, true) then
    return select(2, diagnose.bad_workdir(launch.folder))
  elseif
    not launch.bare
    and (heard.own:find("No such file or directory") or heard.own:find("target executable"))
  then
    return failure.new("no_shell", "the image has no /bin/sh, which this run needs")
  end
  return select(2, diagnose.error(DOING, status, heard.own))
end

---Until the command starts, a signal makes the CLI exit with 128+N and leave the container.
---@param launch pcsh.AppleLaunch
---@param outcome pcsh.AppleOutcome
---@return boolean
local function ended_by_itself(launch, outcome)
  local status = outcome.status
  return status ~= nil
    and (status < signals.SIGNALLED or outcome.heard.started or launch.machine ~= nil)
end

---@param plan pcsh.Plan
---@param launch pcsh.AppleLaunch
---@param io pcsh.Io
---@return pcsh.RunResult?
---@return pcsh.Failure?
local function attempt(plan, launch, io)
  local boot_ms, refusal = require("pcsh.exec.timeout").resolve()
  local words
  if boot_ms then
    words, refusal = arguments.run(plan, launch)
  end
  if not boot_ms or not words then
    return nil, refusal
  end
  local janitor <close>, unguarded =
    require("pcsh.backends.apple.janitor")(arguments.end_run(launch))
  if not janitor then
    return nil, unguarded
  end
  local outcome, problem
  outcome, refusal = attach.run({
    arguments = words,
    launch = launch,
    io = io,
    boot_ms = boot_ms,
    timeout_ms = plan.timeout_ms,
    ssh_agent = plan.policy.ssh_agent and not launch.machine,
    janitor = janitor,
  })
  if not outcome or ended_by_itself(launch, outcome) then
    refusal = outcome and failure_of_cli(launch, outcome, io) or refusal
    janitor:dismiss()
  else
    problem = end_in_guest(launch, outcome)
    -- Before the command starts, the service may be making a container that can't be found yet.
    if not problem and (outcome.heard.started or launch.machine) then
      janitor:dismiss()
    end
  end
  if not outcome or refusal then
    return nil, refusal
  elseif outcome.timed_out and not (outcome.heard.started or launch.terminal) then
    return diagnose.stalled(DOING, boot_ms)
  end
  local result = command.result(outcome, plan.timeout_ms)
  result.problem = problem or result.problem
  return result
end

---@param io pcsh.Io
---@return boolean
local function is_all_terminal(io)
  for fd = 0, 2 do
    if uv.guess_handle(fd) ~= "tty" then
      return false
    end
  end
  return io.inherit == true and not io.stdin
end

---What the CLI has read from a pipe is gone.
---@param io pcsh.Io
local function can_repeat_stdin(io)
  return command.stdin_mode(io) ~= "inherit"
    or uv.guess_handle(0) == "tty"
    or (uv.fs_fstat(0) or {}).type == "char"
end

---@param plan pcsh.Plan
---@param machine? string Apple's name for the plan's machine
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
return function(plan, machine, context)
  local names, io = require("pcsh.backends.apple.names"), context.io or {}
  for _, target in ipairs(shares.missing(plan)) do
    local note = "%q doesn't exist and can't be shared, so no write there reaches the host"
    context.note(require("pcsh.text").format(note, target))
  end
  ---@type pcsh.AppleLaunch
  local launch = {
    id = names.for_run(),
    machine = machine,
    folder = choose_folder(plan, context),
    stdin = command.stdin_mode(io) ~= "null",
    -- A guest's terminal merges its outputs, so one that is redirected rules it out.
    terminal = is_all_terminal(io),
  }
  local result, refusal = attempt(plan, launch, io)
  if refusal and refusal.code == "no_shell" and not machine and can_repeat_stdin(io) then
    launch.id, launch.bare = names.for_run(), true
    return attempt(plan, launch, io)
  end
  return result, refusal
end
