-- Runs a command in a guest that has booted. A worker stands in for it on the host, so its streams,
-- its terminal and its timeout are those of any command.

local command = require("pcsh.exec.command")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local launch = require("pcsh.backends.native.launch")
local lists = require("pcsh.lists")
local workers = require("pcsh.exec.worker")
local signals = require("pcsh.exec.signals")

---@class pcsh.Guest
---@field folder string where its hub listens
---@field site pcsh.Site
---@field env table<string, string> names what was shared at its boot, such as a CA

---See src/guest/command.c.
---@param guest pcsh.Guest
---@param plan pcsh.Plan
---@return pcsh.Step
local function attach_step(guest, plan)
  local site = guest.site
  for name, value in pairs(guest.env) do
    plan.env[name] = plan.env[name] or value
  end
  local env = launch.environment(plan, site)
  local uid, gid = site.image and 0 or host.uid, site.image and 0 or host.gid
  local step = { "vm_attach", guest.folder, uid, gid, host.umask, launch.workdir(plan, site) }
  local variables, argv = command.env_step(env), plan.command or { "true" }
  table.move(variables, 2, #variables, #step + 1, step)
  step[#step + 1] = ""
  step[#step + 1] = plan.shell and env.SHELL ~= "" and env.SHELL or nil
  step[#step + 1] = plan.shell and "bash" or nil
  step[#step + 1] = ""
  return lists.extend(step, argv)
end

---@param outcome pcsh.WorkerOutcome
---@param status integer the command's, as `wait` gives it
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult
local function out_of_memory(outcome, status, plan, context)
  local signal, code = status & 0x7f, status >> 8 & 0xff
  signal = code == signals.KILLED and signals.KILL or signal
  outcome.step, outcome.status, outcome.signal = nil, code, signal ~= 0 and signal or nil
  local result = command.result(outcome, plan.timeout_ms)
  require("pcsh.backends.explain_memory")(result, plan, context, "out of memory in the VM%s")
  return result
end

---@param outcome pcsh.WorkerOutcome of a step that failed; its detail is the guest's
---@param plan pcsh.Plan
---@param site pcsh.Site
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
local function explain(outcome, plan, site, context)
  local diagnose = require("pcsh.backends.native.diagnose")
  local what, more = (outcome.detail or ""):match("^(%a*) ?(.*)$")
  if what == "exec" or what == "interpreter" then
    outcome.step = command.exec_step(plan.command or { "true" })
    return command.result(outcome, plan.timeout_ms)
  elseif what == "memory" then
    -- An older guest says this only of a command that was killed, and gives no status.
    return out_of_memory(outcome, math.tointeger(tonumber(more)) or signals.KILL, plan, context)
  elseif what == "output" then
    return failure("host_error", "cannot pass on the command's output: %s", outcome.reason)
  elseif what == "start" then
    return failure("host_error", "the guest cannot start the command: %s", outcome.reason)
  elseif what == "chdir" then
    return diagnose.bad_workdir(launch.workdir(plan, site), outcome.reason, plan)
  elseif outcome.step[1] ~= "vm_attach" then
    return diagnose.failed_step(outcome, plan)
  elseif plan.machine and not require("pcsh.backends.native.keeper").is_listening(plan.machine) then
    return failure("guest_lost", "the machine was stopped while the command ran")
  end
  local cause = more ~= "" and require("pcsh.text").escape(more)
    or outcome.errno == "EPROTO" and "it sent what pcsh doesn't understand"
    or "it was killed"
  local advice = plan.machine and "the next run boots it again" or "try again"
  return failure("guest_lost", "the guest ended during the command (%s); %s", cause, advice)
end

---@param guest pcsh.Guest
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
return function(guest, plan, context)
  local worker <close>, problem = workers.fork()
  if not worker then
    return failure("host_error", "cannot start the command: %s", problem)
  end
  local steps = { command.spawn_step(plan.timeout_ms), attach_step(guest, plan) }
  local outcome = command.run(worker, steps, context.io or {})
  if outcome.step and not outcome.timed_out then
    local result, refusal = explain(outcome, plan, guest.site, context)
    if refusal and outcome.stdout then
      -- The command may have run, whatever the guest says.
      refusal.details = command.output(outcome)
    end
    return result, refusal
  end
  outcome.step = nil
  return command.result(outcome, plan.timeout_ms)
end
