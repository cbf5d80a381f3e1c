-- Says so when a run is to start in a folder that the policy hides.

local failure = require("pcsh.failure")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local NOTE = "%q is hidden here, since the project goes by the current folder; cd there first"

---@param plan pcsh.Plan
---@param real? string its workdir on the host
---@return pcsh.Decision? decision by which that is hidden
local function hiding(plan, real)
  local home = places.real_home()
  -- Elsewhere an image may well have a folder of its own.
  if real and (plan.image == "host" or path.within(real, home)) then
    local decision = require("pcsh.policy.files").decide(plan.policy, "read", real)
    return decision.verdict ~= "allow" and decision or nil
  end
end

---A machine may have an empty folder in another project's place for another run, in which the
---command would just find nothing.
---@param plan pcsh.Plan one with a workdir
---@param context pcsh.Context
function M.note_other_project(plan, context)
  local real = host.real_path(plan.workdir)
  if not real or plan.project and path.within(real, plan.project.root) then
    return
  elseif require("pcsh.project").marked_around(real) and hiding(plan, real) then
    context.note(require("pcsh.text").format(NOTE, plan.workdir))
  end
end

---@param plan pcsh.Plan
---@param folder string where it could not start
---@return pcsh.Failure?
function M.explain(plan, folder)
  local decision = hiding(plan, host.real_path(folder))
  if decision and host.file_kind(decision.target) == "folder" then
    local message = "cannot start in %q, which the policy hides (%s); %s"
    local remedy = require("pcsh.policy.advice").remedy(decision)
    return failure.new("bad_workdir", message, folder, decision.rule, remedy)
  end
end

return M
