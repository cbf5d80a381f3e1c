-- Whether Apple's service can be used, and what it keeps a command from.

local cli = require("pcsh.backends.apple.cli")
local diagnose = require("pcsh.backends.apple.diagnose")

local M = {}

---@type pcsh.Feature[]
local FEATURES = {
  { name = "isolation", enforced = true, detail = "a virtual machine for each sandbox" },
  { name = "sizes", enforced = true, detail = "the virtual machine's CPUs and memory" },
  {
    name = "reads",
    enforced = false,
    detail = "a machine mirrors your home, and a shared folder is shared whole",
    fix = "use --image, or create with --home-mount none",
  },
  {
    name = "network",
    enforced = false,
    detail = "a sandbox has the whole network",
    fix = "with no allowed domains, a run with --image has none",
  },
}

---Versions report in different shapes, and agree only on `status` and the exit status.
---@return pcsh.Failure? failure none if the service runs
function M.problem()
  local arguments = { "system", "status", "--format=json" }
  local stdout, refusal, failed = cli.call("tell its status", arguments)
  local report = require("pcsh.json").decode(stdout or failed and failed.stdout or "")
  if type(report) == "table" and report.status and report.status ~= "running" then
    return { code = "service_stopped", message = diagnose.STOPPED }
  end
  return refusal
end

---@return pcsh.BackendStatus
function M.report()
  local problem = M.problem()
  return {
    available = not problem,
    problem = problem and problem.message,
    irrelevant = require("pcsh.host").platform == "linux" and not cli.named() or nil,
    features = problem and {} or FEATURES,
  }
end

return M
