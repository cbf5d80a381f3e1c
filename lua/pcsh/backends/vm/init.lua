-- The vm back end: a kernel of its own for each sandbox. QEMU runs as the command of a native
-- sandbox, which gives the guest its image, its files and its network.

local native = require("pcsh.backends.native")

local M = { images = native.images, create = native.create, stop = native.stop }
M.keeps_first_rules = true

---@return false
---@return string
local function no_sockets()
  return false, "a guest can't connect to a Unix socket of the host's"
end

---The guest mounts its own over the host's, where a write would seem to succeed and be lost. A
---rule for all of it only asks for room there, as for a browser, and the guest has that.
---@param rule string
---@return boolean
---@return string
local function outside_shm(rule)
  local real = rule:find("^/") and require("pcsh.links").follow(rule)
  local name = real and real:match("^/dev/shm/(.+)")
  return not name or name == "*" or name == "**", "/dev/shm is the guest's own"
end

---@type pcsh.Enforces
M.enforces = {
  allow_read = outside_shm,
  allow_write = outside_shm,
  deny_read = true,
  deny_write = true,
  ask_write = true,
  allowed_domains = true,
  denied_domains = true,
  hosts = true,
  parent_proxy = true,
  publish = true,
  require_limits = true,
  allow_sockets = no_sockets,
  allow_all_sockets = no_sockets,
  ssh_agent = no_sockets,
}

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
function M.run(plan, context)
  if plan.machine then
    return require("pcsh.backends.vm.machine").run(plan, context)
  end
  return require("pcsh.backends.vm.ephemeral")(plan, context)
end

---@param machine pcsh.Machine
---@param context pcsh.Context
function M.start(machine, context)
  return require("pcsh.backends.vm.machine").start(machine, context)
end

---@param machine pcsh.Machine
function M.state(machine)
  return require("pcsh.backends.vm.machine").state(machine)
end

---@return pcsh.BackendStatus
function M.status()
  return require("pcsh.backends.vm.status")()
end

return M
