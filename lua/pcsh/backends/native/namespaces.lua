-- A worker in a sandbox's new namespaces. They are the same whatever the request, and the kernel
-- takes as long to make them as Lua takes to read one. So the command line has them begun first.

local host = require("pcsh.host")

local M = {}

---@type pcsh.Step[]
local STEPS = { { "unshare", "ipc", "uts" }, { "network" } }

---@type pcsh.Job? ends with pcsh, if nobody takes it
local spare
---@type { key: string, wait: fun(): true?, string? }? the ids that `spare` is being given
local mapping

---@return pcsh.Job?
---@return string? problem
---@return string? errno
local function fork()
  local job, problem, errno = host.fork_worker("user", "mount", "pid")
  if job then
    job:send(STEPS)
  end
  return job, problem, errno
end

---A failure is left for `take` to meet again.
---@param on_image boolean whether the ids of an image will be wanted, which take longer still
function M.begin(on_image)
  spare = fork()
  local ids = spare and on_image and require("pcsh.owners").foresee()
  if spare and ids and ids.kind == "subordinate" then
    mapping = { key = ids.key, wait = require("pcsh.id_helpers").start(spare:pid(), ids) }
  end
end

---@param ids pcsh.Ids
---@return pcsh.Job?
---@return (fun(): true?, string?)? wait
local function take_spare(ids)
  local job, begun = spare, mapping
  spare, mapping = nil, nil
  if job and begun and begun.key ~= ids.key then
    begun.wait()
    return job:close(false)
  end
  return job, begun and begun.wait
end

---@param worker pcsh.Worker
---@param problem string?
---@return nil
---@return pcsh.Failure?
local function explain_unmapped(worker, problem)
  local _ <close> = worker
  -- The map fails too if the worker has, whose own report then names the cause.
  local outcome = worker:run({ { "exit" } })
  if outcome.step then
    return require("pcsh.backends.native.diagnose").failed_step(outcome)
  end
  return require("pcsh.no_namespaces").refuse("the id map", problem)
end

---@param ids pcsh.Ids
---@return pcsh.Worker? worker with those ids
---@return pcsh.Failure?
function M.take(ids)
  local job, wait = take_spare(ids)
  local mapped, problem, errno
  if not job then
    job, problem, errno = fork()
  end
  if not job then
    return require("pcsh.no_namespaces").refuse("making them", problem, errno)
  end
  local worker = require("pcsh.exec.worker").of(job, STEPS)
  if wait then
    mapped, problem = wait()
  else
    mapped, problem = require("pcsh.owners").map(worker, ids)
  end
  if not mapped then
    return explain_unmapped(worker, problem)
  end
  return worker
end

return M
