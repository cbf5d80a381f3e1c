-- How long a machine's processes get to end by themselves, once they have been sent TERM.

local files = require("pcsh.files")
local signals = require("pcsh.exec.signals")
local task = require("pcsh.task")
local timeout = require("pcsh.exec.timeout")

local M = {}

-- The longest is what Docker gives, so servers are made to do with it.
local STEP_MS, LONGEST_MS = 1000, 10 * 1000

---@param pid integer|string
---@param found string[]
---@return string[] found with its children
local function add_children(pid, found)
  local threads = ("/proc/%s/task/"):format(pid)
  for _, thread in ipairs((files.list(threads))) do
    for child in (files.read(threads .. thread .. "/children") or ""):gmatch("%d+") do
      found[#found + 1] = child
    end
  end
  return found
end

---@param pid string
---@return string
local function status_of(pid)
  return files.read(("/proc/%s/status"):format(pid)) or ""
end

---@param status string
---@param label string of a set of signals
---@return boolean
local function has_term(status, label)
  local lowest = status:match("\n" .. label .. ":%s*%x-(%x%x%x%x)\n") or "0"
  return tonumber(lowest, 16) >> (signals.TERM - 1) & 1 == 1
end

---@alias pcsh.Survey table<string, { name: string, heeds_term: boolean }> live processes by pid

---@param keeper integer its pid; its children are the runs' supervisors
---@return pcsh.Survey
local function survey_of(keeper)
  local processes, survey = {}, {}
  for _, supervisor in ipairs(add_children(keeper, {})) do
    add_children(supervisor, processes)
  end
  for _, pid in ipairs(processes) do
    local status = status_of(pid)
    local name = status:match("^Name:\t([^\n]*)")
    -- A process whose first thread has ended looks like a zombie too.
    local is_dead = status:find("\nState:%s*Z") and status:find("\nThreads:%s*1\n")
    if name and not is_dead then
      survey[pid] = { name = name, heeds_term = not has_term(status, "SigIgn") }
    end
    add_children(pid, processes)
  end
  return survey
end

---A supervisor leaves its TERM pending, and so shows that an interrupted stop has sent one. It is
---then too late to tell who ignored it all along.
---@param keeper integer
---@return pcsh.Survey
function M.before_term(keeper)
  local survey, is_too_late = survey_of(keeper), false
  for _, supervisor in ipairs(add_children(keeper, {})) do
    is_too_late = is_too_late or has_term(status_of(supervisor), "ShdPnd")
  end
  for _, process in pairs(survey) do
    process.heeds_term = process.heeds_term or is_too_late
  end
  return survey
end

---An interactive shell ignores TERM all along, and so is not worth waiting for. A handler may begin
---by ignoring the next one.
---@param keeper integer
---@param before pcsh.Survey
---@return string? saving the name of a process that may be
---@return string? deaf that of one that is not
local function who_is_left(keeper, before)
  local survey, deaf = survey_of(keeper), nil
  for _, pid in ipairs(require("pcsh.lists").sorted_keys(survey)) do
    local process = survey[pid]
    if (before[pid] or process).heeds_term or process.heeds_term then
      return process.name
    end
    deaf = deaf or process.name
  end
  return nil, deaf
end

---@param process integer the keeper's pidfd
---@param pid? integer its pid, if that can be told
---@param before? pcsh.Survey from before the TERM
---@return integer? waited_ms nothing if the machine has ended
function M.await(process, pid, before)
  local step_ms, longest_ms = timeout.grace_ms(STEP_MS), timeout.grace_ms(LONGEST_MS)
  local waited_ms = 0
  repeat
    if task.await_ready({ process }, "r", step_ms) then
      return nil
    end
    waited_ms = waited_ms + step_ms
  until waited_ms >= longest_ms or pid and before and not who_is_left(pid, before)
  return waited_ms
end

---Says nothing if no command is left, as when the keeper only waits for the disk.
---@param keeper integer
---@param before pcsh.Survey
---@param waited_ms integer
---@param context pcsh.Context
function M.tell_of_kill(keeper, before, waited_ms, context)
  local format, saving, deaf = require("pcsh.text").format, who_is_left(keeper, before)
  if saving then
    local message = "killing %q, which still runs %s after TERM; PCSH_GRACE_MS sets that time"
    context.note(format(message, saving, require("pcsh.units").format_duration(waited_ms)))
  elseif deaf then
    context.note(format("killing %q, which ignores TERM", deaf))
  end
end

return M
