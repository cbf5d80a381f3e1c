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

---@param keeper integer its pid; its children are the runs' supervisors
---@return table<string, boolean> heeds by pid, whether each live process heeds TERM
function M.survey(keeper)
  local processes, heeds = {}, {}
  for _, supervisor in ipairs(add_children(keeper, {})) do
    add_children(supervisor, processes)
  end
  for _, pid in ipairs(processes) do
    local status = files.read(("/proc/%s/status"):format(pid)) or ""
    local ignored = status:match("\nSigIgn:%s*%x-(%x%x%x%x)\n")
    -- A process whose first thread has ended looks like a zombie too.
    local is_dead = status:find("\nState:%s*Z") and status:find("\nThreads:%s*1\n")
    if ignored and not is_dead then
      heeds[pid] = tonumber(ignored, 16) >> (signals.TERM - 1) & 1 == 0
    end
    add_children(pid, processes)
  end
  return heeds
end

---An interactive shell ignores TERM all along, and so is not worth waiting for. A handler may begin
---by ignoring the next one.
---@param keeper integer
---@param before table<string, boolean>
local function may_be_saving(keeper, before)
  for pid, heeds in pairs(M.survey(keeper)) do
    if heeds or before[pid] then
      return true
    end
  end
  return false
end

---@param process integer the keeper's pidfd
---@param pid? integer its pid, if that can be told
---@param before? table<string, boolean> the survey from before the TERM
---@return integer? waited_ms nothing if the machine has ended
function M.await(process, pid, before)
  local step_ms, longest_ms = timeout.grace_ms(STEP_MS), timeout.grace_ms(LONGEST_MS)
  local waited_ms = 0
  repeat
    if task.await_ready({ process }, "r", step_ms) then
      return nil
    end
    waited_ms = waited_ms + step_ms
  until waited_ms >= longest_ms or pid and before and not may_be_saving(pid, before)
  return waited_ms
end

return M
