-- The steps from a finished root to the command: supervise, confine, exec.

local uv = require("luv")
local command = require("pcsh.exec.command")
local host = require("pcsh.host")
local places = require("pcsh.places")
local policies = require("pcsh.policy")

local M = {}

local STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

local CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP = 0, 1, 3, 4, 5, 6, 7, 8
local NET_BIND_SERVICE, NET_RAW, SYS_CHROOT, AUDIT_WRITE = 10, 13, 18, 29

-- stylua: ignore
local CAPABILITIES = {
  user = { "capabilities" },
  -- Without these, root could not unpack an archive, or work in another user's checkout.
  root = { "capabilities", CHOWN, DAC_OVERRIDE, FOWNER },
  image = {
    "capabilities", CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP,
    NET_BIND_SERVICE, NET_RAW, SYS_CHROOT, AUDIT_WRITE,
  },
}

---@param plan pcsh.Plan
---@param site pcsh.Site
---@return table<string, string>
local function environment(plan, site)
  local env = policies.environment(plan.policy, not site.image)
  for name, value in pairs(site.image and site.image.env or {}) do
    env[name] = value
  end
  env.PATH, env.HOME, env.PCSH_SANDBOX = env.PATH or STANDARD_PATH, places.home(), site.name
  for name, value in pairs(plan.env) do
    env[name] = value
  end
  return env
end

---@param plan pcsh.Plan
---@param site pcsh.Site
---@return string
local function workdir(plan, site)
  return plan.workdir
    or site.image and site.image.workdir
    or plan.project and plan.project.current
    or places.home()
end

---@param steps pcsh.Step[]
---@param plan pcsh.Plan
---@param site pcsh.Site
function M.add(steps, plan, site)
  local is_root = uv.getuid() == 0
  local umask, priority, rlimits = host.process_settings()
  local env = environment(plan, site)
  steps[#steps + 1] = command.spawn_step(plan.timeout_ms, site.lasting)
  if site.lasting then
    -- This process comes from the keeper, and has the settings of whoever started the machine.
    steps[#steps + 1] = table.move(rlimits, 1, #rlimits, 2, { "rlimits" })
    steps[#steps + 1] = { "?nice", priority }
  end
  steps[#steps + 1] = { "umask", ("%o"):format(umask) }
  steps[#steps + 1] = CAPABILITIES[site.image and "image" or is_root and "root" or "user"]
  steps[#steps + 1] = { "chdir", workdir(plan, site) }
  steps[#steps + 1] = { "landlock" }
  steps[#steps + 1] = { "seccomp", is_root and "no_setuid" or "standard" }
  steps[#steps + 1] = command.env_step(env)
  if plan.shell then
    steps[#steps + 1] = env.SHELL and { "?exec", env.SHELL }
    steps[#steps + 1] = { "?exec", "bash" }
  end
  steps[#steps + 1] = plan.command and command.exec_step(plan.command) or { "exit" }
end

return M
