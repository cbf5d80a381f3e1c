-- What this host can enforce, found by trying it.

local cgroups = require("pcsh.backends.native.cgroup")
local policies = require("pcsh.policy")
local workers = require("pcsh.exec.worker")

local TRIAL_MS = 10 * 1000

---@return pcsh.Feature
local function sizes()
  local worker, problem = workers.fork()
  if not worker then
    return { name = "sizes", enforced = false, detail = tostring(problem) }
  end
  local cgroup
  cgroup, problem = cgroups.confine(worker.job:pid(), { cpus = 1, memory = 1 << 30 })
  worker:close(true)
  cgroups.release(cgroup)
  local detail, fix = (problem or ""):match("^(.-); (.*)$")
  return { name = "sizes", enforced = not problem, detail = detail or cgroup.how, fix = fix }
end

---@param run fun(plan: pcsh.Plan, context: pcsh.Context): pcsh.RunResult?, pcsh.Failure?
---@return pcsh.BackendStatus
return function(run)
  local plan =
    { image = "host", limits = {}, env = {}, policy = policies.builtin(), timeout_ms = TRIAL_MS }
  local result, refusal = run(plan, { note = function() end })
  if not result or not result.ok then
    local problem = refusal and refusal.message or result and result.problem
    return { available = false, problem = problem, features = {} }
  end
  return {
    available = true,
    features = {
      { name = "isolation", enforced = true, detail = "namespaces, Landlock and seccomp" },
      { name = "reads", enforced = true, detail = "home and credential stores are hidden" },
      {
        name = "network",
        enforced = true,
        detail = "the sandbox's own loopback, and nothing else",
      },
      {
        name = "deny_write",
        enforced = false,
        detail = "not yet enforced: a command can write every file in the project",
      },
      sizes(),
    },
  }
end
