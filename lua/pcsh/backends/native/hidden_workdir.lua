-- Says so when a run is to start in a folder that the policy hides.

local failure = require("pcsh.failure")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local NOTE = "%q is hidden here, since the project goes by the current folder; cd there first"

---@param plan pcsh.Plan one with a workdir
---@return pcsh.Decision? decision by which the host's folder is hidden
local function hiding(plan)
  local _, home = places.home()
  local real = host.real_path(plan.workdir)
  -- Elsewhere an image may well have a folder of its own.
  if real and (plan.image == "host" or path.within(real, home)) then
    local decision = require("pcsh.policy.files").decide(plan.policy, "read", real)
    return decision.verdict ~= "allow" and decision or nil
  end
end

---A machine may have an empty folder in another project's place from an earlier run, in which the
---command would just find nothing.
---@param plan pcsh.Plan one with a workdir
---@param context pcsh.Context
function M.note_other_project(plan, context)
  local real = host.real_path(plan.workdir)
  local is_outside = not (real and plan.project and path.within(real, plan.project.root))
  if real and is_outside and require("pcsh.project").marked_around(real) and hiding(plan) then
    context.note(require("pcsh.text").format(NOTE, plan.workdir))
  end
end

---@param plan pcsh.Plan one whose workdir could not be entered
---@return pcsh.Failure?
function M.explain(plan)
  local decision = hiding(plan)
  if decision and host.file_kind(decision.target) == "folder" then
    local message = "cannot start in %q, which the policy hides (%s); %s"
    local remedy = require("pcsh.policy.report").remedy(decision)
    return select(2, failure("bad_workdir", message, plan.workdir, decision.rule, remedy))
  end
end

return M
