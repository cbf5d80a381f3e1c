-- Runs the steps of a definition's `setup`.

local deadlines = require("pcsh.deadline")
local failure = require("pcsh.failure")
local locks = require("pcsh.lock")
local screen = require("pcsh.screen")
local signals = require("pcsh.exec.signals")
local text = require("pcsh.text")

local M = {}

---Every sandbox has it of its own, and none of the user's files lie beneath it.
local ASIDE = "/dev/shm"

local TAIL_BYTES = 1000

---By a machine's folder, why this process gave up its first setup. Other calls may be waiting.
---@type table<string, pcsh.Failure?>
M.failed = {}

---Waits for as long as another run's set-up takes, which has its own timeout.
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return pcsh.Lock?
---@return pcsh.Failure?
function M.take_turn(machine, context)
  local file, name = machine.folder .. "/setup.lock", machine.record.name
  local earlier, lock, problem, errno = M.failed[machine.folder], locks.acquire(file)
  if errno == "EAGAIN" then
    context.note(text.format("waiting for another run to set up machine %q", name))
    local waiting = { wait_ms = math.maxinteger, gives_up = signals.is_cancelled }
    lock, problem, errno = locks.acquire(file, waiting)
  end
  local meanwhile = M.failed[machine.folder]
  if errno == "ENOENT" and meanwhile and meanwhile ~= earlier then
    return nil, meanwhile
  elseif errno == "ENOENT" then
    local message = "the setup of machine %q failed in another run; try again"
    local refusal = failure.new("setup_failed", message, name)
    refusal.cause = "left_by_another"
    return nil, refusal
  elseif not lock then
    return failure("host_error", "cannot set up machine %q: %s", name, problem)
  end
  return lock
end

---A model's caller gets only the latest line, as progress.
---@param context pcsh.Context
local function shows_output(context)
  return context.progress ~= nil and not context.from_model
end

---The step's timeout counts only time with no output and no question.
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
---@return string tail the end of its output, unless that was shown
local function run_step(plan, context)
  local outer, patience, tail, cancel = context.io or {}, plan.timeout_ms, "", nil
  local timed_out, progress = false, nil
  local deadline <close> = deadlines(function()
    if screen.is_reserved() then
      -- Its output waits for another run's question.
      screen.when_free(assert(progress))
    else
      timed_out = true
      assert(cancel)()
    end
  end)
  function progress()
    deadline:allow(cancel and patience or 0)
  end
  local inner, was_ended = setmetatable({ io = {} }, { __index = context }), false
  function inner.io.on_start(end_step, is_boot)
    -- A VM's boot has a limit of its own.
    cancel = not is_boot and end_step or nil
    progress()
    if outer.on_start then
      outer.on_start(function()
        was_ended = true
        end_step()
      end)
    end
  end
  function inner.io.on_output(chunk)
    progress()
    if context.progress then
      context.progress(chunk)
    end
    if not shows_output(context) then
      tail = (tail .. chunk):sub(-TAIL_BYTES)
    end
  end
  if context.ask then
    function inner.ask(question)
      deadline:allow(0)
      local answer = context.ask(question)
      progress()
      return answer
    end
  end
  plan.timeout_ms = 0
  local result, refusal = plan.backend.run(plan, inner)
  if result and timed_out then
    local limit = require("pcsh.units").format_duration(patience)
    result.ok = false
    local advice = "raise --timeout, or the definition's `timeout`"
    result.problem = ("timed out: no output for %s; %s"):format(limit, advice)
  elseif result and was_ended then
    -- A script that traps TERM can exit with 0.
    result.ok, result.problem = false, "interrupted"
  end
  return result, refusal, tail
end

---@param result pcsh.RunResult
---@param tail string
---@param form? "for_model"
---@return string
local function cause(result, tail, form)
  local parts = { result.problem or ("exit status %d"):format(result.exit_code) }
  parts[2] = tail:find("%S") and "it ended with: " .. text.escape((tail:gsub("%s+", " "))) or nil
  for _, line in ipairs(require("pcsh.run_summary").blocked(result, form)) do
    parts[#parts + 1] = line
  end
  return table.concat(parts, "; ")
end

---A step may be what makes the definition's folder in the project.
---@param plan pcsh.Plan
---@return string?
local function workdir_for(plan)
  local root, wanted = plan.project and plan.project.root, plan.workdir
  local is_missing = root
    and wanted
    and require("pcsh.path").within(wanted, root)
    and not require("pcsh.host").file_kind(wanted)
  return not is_missing and wanted or root
end

---Only the sandbox can tell whether it has a folder outside the project. While it lacks the
---workdir, a step runs aside, and the last one must leave it made. One that can't see the project
---starts where a command would.
---@param plan pcsh.Plan
---@param context pcsh.Context
---@param is_last boolean
---@return pcsh.RunResult?
---@return pcsh.Failure?
---@return string tail
local function run_step_where_possible(plan, context, is_last)
  local patience, is_named, wanted = plan.timeout_ms, plan.workdir ~= nil, workdir_for(plan)
  plan.workdir = wanted
  local result, missing, tail = run_step(plan, context)
  if not (wanted and missing and missing.code == "bad_workdir") then
    return result, missing, tail
  elseif not is_named then
    plan.workdir, plan.timeout_ms = nil, patience
    return run_step(plan, context)
  end
  local refusal
  plan.workdir, plan.timeout_ms = ASIDE, patience
  result, refusal, tail = run_step(plan, context)
  if result and not result.ok then
    local status = result.problem or ("exit status %d"):format(result.exit_code)
    result.problem = ("%s; it ran in %s, since it %s"):format(status, ASIDE, missing.message)
  elseif result and is_last then
    plan.command, plan.workdir, plan.timeout_ms = { "true" }, wanted, patience
    refusal = select(2, run_step(plan, context))
  end
  return not refusal and result or nil, refusal, tail
end

---@param definition pcsh.Definition
---@param context pcsh.Context
---@param make_plan fun(): pcsh.Plan?, pcsh.Failure?
---@return true?
---@return pcsh.Failure?
function M.run(definition, context, make_plan)
  local steps = definition.setup or {}
  for index, step in ipairs(steps) do
    local plan, unplanned = make_plan()
    if not plan then
      return nil, unplanned
    end
    local shown = text.command_line(step)
    context.note(
      text.format("setting up %q, step %d of %d: %s", definition.name, index, #steps, shown)
    )
    plan.command, plan.for_setup = step, true
    local result, refusal, tail = run_step_where_possible(plan, context, index == #steps)
    if not result then
      return nil, refusal
    elseif not result.ok or signals.received then
      local message = "the setup of %q (%s) failed at `%s`: %s"
      local form = context.from_model and "for_model" or nil
      local why = signals.received and "interrupted" or cause(result, tail, form)
      return failure("setup_failed", message, definition.name, definition.source, shown, why)
    elseif not shows_output(context) then
      require("pcsh.run_summary").note_blocked(result, plan.policy, context)
    end
  end
  return true
end

return M
