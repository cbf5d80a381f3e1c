-- One command, in a worker whose namespaces are ready: mounts, launch, questions and the result.

local command = require("pcsh.exec.command")
local home_layers = require("pcsh.backends.native.home_layers")
local launch = require("pcsh.backends.native.launch")
local network = require("pcsh.backends.native.network")
local sandboxes = require("pcsh.backends.native.sandbox")
local system_files = require("pcsh.backends.native.system_files")

---@param cgroup? pcsh.Cgroup
local function memory_kills(cgroup)
  return cgroup and require("pcsh.backends.native.cgroup").memory_kills(cgroup) or 0
end

---@param worker pcsh.Worker
---@param cgroup? pcsh.Cgroup
local function limit_processes(worker, cgroup)
  if cgroup and cgroup.processes then
    return require("pcsh.backends.native.process_limit").start(worker, cgroup.processes)
  end
end

---@param machine? pcsh.Machine
local function is_stopped(machine)
  return machine and not require("pcsh.backends.native.keeper").is_listening(machine)
end

---@param sandbox pcsh.Sandbox
---@param number integer
---@param kind string
---@param ... string
local function answer(sandbox, number, kind, ...)
  if kind == "rules" then
    require("pcsh.backends.native.write_rules").send(sandbox, number)
  elseif kind == "net" then
    require("pcsh.backends.native.net_answers").give(sandbox, number, ...)
  else
    require("pcsh.backends.native.answers").give(sandbox, number, kind, ...)
  end
end

---@param outcome pcsh.WorkerOutcome of a command that was never tried
---@param plan pcsh.Plan
---@return nil
---@return pcsh.Failure
local function explain_failure(outcome, plan)
  if outcome.step[1] == "trap" and outcome.errno == "EBUSY" then
    return require("pcsh.backends.native.unbrokered").refuse()
  end
  return require("pcsh.backends.native.diagnose").failed_step(outcome, plan)
end

---@param worker pcsh.Worker
---@param sandbox pcsh.Sandbox
---@return pcsh.RunResult?
---@return pcsh.Failure?
local function run_command(worker, sandbox)
  local steps, plan = {}, sandbox.plan
  launch.add(steps, plan, sandbox.site)
  steps = plan.amend and plan.amend(steps, worker, sandbox) or steps
  local outcome = command.run(worker, steps, sandbox.context.io or {}, function(...)
    answer(sandbox, ...)
  end)
  if outcome.lingers then
    require("pcsh.backends.native.write_rules").leave(sandbox)
    require("pcsh.backends.native.net_answers").start_relay(sandbox)
  end
  if sandbox.failure then
    return nil, sandbox.failure
  elseif command.never_started(outcome) then
    return explain_failure(outcome, plan)
  end
  local result = command.result(outcome, plan.timeout_ms)
  if not result.ok then
    require("pcsh.backends.native.not_found")(sandbox, outcome, result)
  end
  if sandbox.asking then
    -- The command gave up, or was ended, while it waited for the user.
    require("pcsh.policy.prompts").block(sandbox, sandbox.asking)
  end
  if result.ok and outcome.stopping and not plan.for_setup and is_stopped(plan.machine) then
    sandbox.context.note(
      "the machine was stopped while the command ran, so it may not have finished"
    )
  end
  result.blocked = sandbox.blocked
  if not result.ok and not result.problem and not result.signal then
    result.suspects = require("pcsh.backends.native.suspects").after_failure(sandbox)
  end
  result.problem = result.problem or not result.ok and sandbox.unreachable or nil
  return result
end

---@param worker pcsh.Worker
---@param site pcsh.Site
---@param cgroup? pcsh.Cgroup
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
return function(worker, site, cgroup, plan, context)
  local asker = sandboxes.new_asker(plan, context)
  if plan.command and plan.command[2] and not plan.no_ask and not plan.unbrokered then
    plan.named_links = require("pcsh.backends.native.ask_ahead")(asker, plan, site)
  end
  local has_asked = asker.waiting ~= nil
  if has_asked and is_stopped(plan.machine) then
    return require("pcsh.backends.native.diagnose").stopped()
  end
  -- A machine's start goes on through a signal, and the command must not follow it.
  if require("pcsh.exec.signals").received and (plan.command or plan.shell or plan.amend) then
    return require("pcsh.failure")("interrupted", "interrupted before the command began")
  end
  local processes <close>, unlimited = limit_processes(worker, cgroup)
  if unlimited then
    return nil, unlimited
  end
  worker:send(home_layers.likely(site, plan.policy))
  worker:send(launch.aside(plan, site))
  local sandbox <close>, refusal = sandboxes.set_up(worker, site, plan, asker)
  refusal = refusal or network.open(worker, plan)
  if not sandbox or refusal then
    return nil, refusal
  end
  system_files.mend(worker, plan.policy)
  if plan.unbrokered then
    require("pcsh.backends.native.unbrokered").warn_of_awaited(sandbox)
  elseif site.lasting and next(sandbox.view.awaited) then
    require("pcsh.backends.native.own_folders").note_shadowed_grants(sandbox)
  end
  if plan.workdir then
    require("pcsh.backends.native.hidden_workdir").note_other_project(plan, context)
  end
  local kills_before = memory_kills(cgroup)
  local result, failure = run_command(worker, sandbox)
  if not result then
    return nil, failure
  elseif processes then
    processes:explain(result)
  end
  -- In a machine, a kill beside a run that succeeds is most likely another run's.
  local is_explained = result.ok and plan.machine or result.timed_out or result.too_many_processes
  if not is_explained and plan.limits.memory and memory_kills(cgroup) > kills_before then
    local cause = "out of memory%s: the limit is "
      .. require("pcsh.units").format_size(plan.limits.memory)
    require("pcsh.backends.explain_memory")(result, plan, context, cause)
  end
  return result
end
