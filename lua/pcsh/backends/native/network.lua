-- What the network needs before a command starts. Most runs need nothing, and load no more.

local defaults = require("pcsh.policy.defaults")

local M = {}

---@param worker pcsh.Worker
---@param sandbox pcsh.Sandbox
function M.share_certificates(worker, sandbox)
  local is_needed = sandbox.site.image ~= nil
  for _, name in ipairs(defaults.ca_variables) do
    local value = os.getenv(name)
    -- The host image has these folders anyway.
    is_needed = is_needed or value ~= nil and not value:find("^/etc/ssl/certs[^:]*$")
  end
  if is_needed then
    require("pcsh.backends.native.certificates").share(worker, sandbox)
  end
end

---@param worker pcsh.Worker
---@param plan pcsh.Plan
---@return pcsh.Failure?
function M.open(worker, plan)
  if plan.unbrokered then
    worker:send({ { "no_resolver" } })
    return require("pcsh.policy.network").refuse_without_broker(plan.policy)
  end
  return plan.policy.network.publish[1] and require("pcsh.net.publish").link(worker, plan) or nil
end

return M
