-- Says so when a run is to start in another project, which is hidden. A machine may have an empty
-- folder there from an earlier run, in which the command would just find nothing.

local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local NOTE = "%q is hidden here, since the project goes by the current folder; cd there first"

---@param plan pcsh.Plan one with a workdir
---@param context pcsh.Context
return function(plan, context)
  local _, home = places.home()
  local real = host.real_path(plan.workdir)
  if not real or plan.project and path.within(real, plan.project.root) then
    return
  end
  -- Elsewhere an image may well have a folder of its own.
  local is_hosts = plan.image == "host" or path.within(real, home)
  if is_hosts and require("pcsh.project").marked_around(real) then
    local decision = require("pcsh.policy.files").decide(plan.policy, "read", real)
    if decision.verdict ~= "allow" then
      context.note(require("pcsh.text").format(NOTE, plan.workdir))
    end
  end
end
