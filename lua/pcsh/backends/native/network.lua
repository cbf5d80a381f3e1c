-- What the network needs before a command starts. Most runs need nothing, and load no more.

local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")

local M = {}

local SSH_DROP_INS = "/etc/ssh/ssh_config.d/"

---@param worker pcsh.Worker
---@param sandbox pcsh.Sandbox
function M.before_mounts(worker, sandbox)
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
---@param policy pcsh.Policy
local function mend_system_files(worker, policy)
  local files = require("pcsh.files")
  for _, name in ipairs(files.list(SSH_DROP_INS)) do
    if name:find("%.conf$") then
      require("pcsh.backends.native.system_files").cover_ssh_drop_in(
        worker,
        policy,
        SSH_DROP_INS .. name
      )
    end
  end
  if not (files.read("/etc/passwd") or ""):find((":%d:%%d+:"):format(host.uid)) then
    require("pcsh.backends.native.system_files").add_account(worker, policy)
  end
end

---@param worker pcsh.Worker
---@param plan pcsh.Plan
---@return pcsh.Failure?
function M.after_mounts(worker, plan)
  if plan.policy.on_host and host.uid ~= 0 then
    mend_system_files(worker, plan.policy)
  end
  if plan.unbrokered then
    worker:send({ { "no_resolver" } })
    return require("pcsh.policy.network").refuse_without_broker(plan.policy)
  end
  return plan.policy.network.publish[1] and require("pcsh.net.publish")(worker, plan) or nil
end

return M
