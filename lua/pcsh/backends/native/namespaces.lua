-- A worker in a sandbox's new namespaces. They are the same whatever the request, and the kernel
-- takes as long to make them as Lua takes to read one. So the command line has them begun first.

local host = require("pcsh.host")

local M = {}

---@type pcsh.Step[]
local STEPS = { { "unshare", "ipc", "uts" }, { "network" } }

---@type pcsh.Job? ends with pcsh, if nobody takes it
local spare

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
function M.begin()
  spare = fork()
end

---@return pcsh.Worker?
---@return string? problem
---@return string? errno
function M.take()
  local job, problem, errno = spare, nil, nil
  spare = nil
  if not job then
    job, problem, errno = fork()
  end
  return job and require("pcsh.exec.worker").of(job, STEPS), problem, errno
end

return M
