-- A worker in a sandbox's new namespaces.

local host = require("pcsh.host")

local M = {}

---@type pcsh.Step[]
local STEPS = { { "unshare", "ipc", "uts" }, { "network" } }

---It has no ids yet.
---@return pcsh.Worker?
---@return string? problem
---@return string? errno
function M.fork()
  local job, problem, errno = host.fork_worker("user", "mount", "pid")
  if not job then
    return nil, problem, errno
  end
  -- Before any more code is loaded, since these take the kernel long.
  job:send(STEPS)
  return (require("pcsh.exec.worker").of(job, STEPS))
end

---Closes the worker.
---@param worker pcsh.Worker
---@param problem string?
---@param errno? string
---@return nil
---@return pcsh.Failure?
function M.explain_unmapped(worker, problem, errno)
  local _ <close> = worker
  -- The map fails too if the worker has, whose own report then names the cause.
  local outcome = worker:run({ { "exit" } })
  if outcome.step then
    return require("pcsh.backends.native.diagnose").failed_step(outcome)
  end
  return require("pcsh.no_namespaces").refuse("the id map", problem, errno)
end

---@param ids pcsh.Ids
---@return pcsh.Worker? worker with those ids
---@return pcsh.Failure?
function M.make(ids)
  local worker, problem, errno = M.fork()
  if not worker then
    return require("pcsh.no_namespaces").refuse("making them", problem, errno)
  end
  problem, errno = select(2, require("pcsh.owners").map(worker, ids))
  if problem then
    return M.explain_unmapped(worker, problem, errno)
  end
  return worker
end

return M
