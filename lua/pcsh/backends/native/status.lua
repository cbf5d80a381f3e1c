-- What this host can enforce, found by trying it.

local base = require("pcsh.policy.base")
local cgroups = require("pcsh.backends.native.cgroup")
local foundation = require("pcsh.backends.native.foundation")
local home_layers = require("pcsh.backends.native.home_layers")
local layout = require("pcsh.backends.native.layout")
local lists = require("pcsh.lists")
local namespaces = require("pcsh.backends.native.namespaces")
local owners = require("pcsh.owners")
local workers = require("pcsh.exec.worker")

local TRIAL_MS = 10 * 1000
local LANDLOCK_WITH_UNIX = 9

---@return pcsh.Feature
local function sizes()
  local worker, unstarted = workers.fork()
  if not worker then
    return { name = "sizes", enforced = false, detail = tostring(unstarted) }
  end
  local cgroup, problem = cgroups.confine(worker.job:pid(), { cpus = 1, memory = 1 << 30 })
  worker:close(true)
  cgroups.release(cgroup)
  return require("pcsh.feature")("sizes", cgroup.how, problem)
end

---@param own? string a folder for the sandbox's own files
---@return string? problem
local function try_home_layers(own)
  local site = layout.ephemeral_site()
  site.own = own or site.own
  local steps = foundation.stage(site)
  for _, step in ipairs(home_layers.likely(site, base.builtin())) do
    steps[#steps + 1] = table.move(step, 2, #step, 2, { "overlay" })
  end
  steps[#steps + 1] = { "exit" }
  local worker <close> = namespaces.make(owners.for_host())
  local outcome = worker and worker:run(steps) or {}
  if outcome.step and outcome.step[1] == "overlay" then
    return ("%s can't be shown, and looks empty (%s)"):format(
      outcome.step[#outcome.step],
      outcome.reason
    )
  end
end

---A run goes on without such a layer, and says nothing. A machine has its layers in the store.
---@return pcsh.Feature
---@return boolean is_stores_fault
local function home_feature()
  local problem = try_home_layers()
  local fix = "if something is mounted beneath it, mount that elsewhere and link to it"
  local scratch <close> = not problem and require("pcsh.scratch").make() or nil
  if scratch then
    problem, fix = try_home_layers(scratch.folder), require("pcsh.places").data_advice()
    problem = problem and "in a machine, " .. problem
  end
  local detail = problem or "~/.config and ~/.local are shown, and writes there stay inside"
  return { name = "home", enforced = not problem, detail = detail, fix = problem and fix },
    scratch ~= nil and problem ~= nil
end

---@param unbrokered? boolean
---@return pcsh.Feature[]
local function policy_features(unbrokered)
  if unbrokered then
    return require("pcsh.backends.native.unbrokered").FEATURES
  end
  local whole = require("pcsh.host").landlock_version() >= LANDLOCK_WITH_UNIX
  return {
    { name = "deny_write", enforced = true, detail = "also for files that don't exist yet" },
    {
      name = "sockets",
      enforced = true,
      detail = "the host's are out of reach"
        .. (whole and "" or ", but for datagrams sent into a visible folder (needs Landlock 9)"),
    },
    {
      name = "network",
      enforced = true,
      detail = "TCP to allowed hosts; no query or datagram leaves",
    },
  }
end

---@param run fun(plan: pcsh.Plan, context: pcsh.Context): pcsh.RunResult?, pcsh.Failure?
---@return pcsh.BackendStatus
return function(run)
  local policy = base.builtin()
  policy.weaker_isolation = true
  local plan = { image = "host", limits = {}, env = {}, policy = policy, timeout_ms = TRIAL_MS }
  local result, refusal = run(plan, { note = function() end })
  if not result or not result.ok then
    local problem = refusal and refusal.message or result and result.problem
    return { available = false, problem = problem, features = {} }
  end
  local features = {
    { name = "isolation", enforced = true, detail = "namespaces, Landlock and seccomp" },
    { name = "reads", enforced = true, detail = "home and credential stores are hidden" },
  }
  local home, takes_no_overlay = home_feature()
  for _, more in ipairs({
    policy_features(plan.unbrokered),
    { home, sizes() },
    require("pcsh.image.status")(takes_no_overlay),
  }) do
    lists.extend(features, more)
  end
  return { available = true, features = features }
end
