-- The steps from a finished root to the command: supervise, confine, exec.

local command = require("pcsh.exec.command")
local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")
local policies = require("pcsh.policy")
local views = require("pcsh.policy.view")

local M = {}

local STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

local CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP = 0, 1, 3, 4, 5, 6, 7, 8
local NET_BIND_SERVICE, SYS_CHROOT, AUDIT_WRITE = 10, 18, 29

-- stylua: ignore
local CAPABILITIES = {
  user = {},
  -- Without these, root could not unpack an archive, or work in another user's checkout.
  root = { CHOWN, DAC_OVERRIDE, FOWNER },
  -- Not NET_RAW: one run could then read and forge another run's connections on loopback.
  image = {
    CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP, NET_BIND_SERVICE,
    SYS_CHROOT, AUDIT_WRITE,
  },
}

---Tells the tools that a cover would trip up how to do without what it hides.
---@param env table<string, string>
---@param policy pcsh.Policy
local function allow_for_covers(env, policy)
  for target, reason in pairs(assert(views.of(policy)).hidden) do
    if views.is_project_file(policy, target) then
      -- Its cover has its size and time, and git must go by those alone.
      env.GIT_CONFIG_PARAMETERS = "'core.checkStat=minimal'"
    elseif path.within_any(reason.usual or reason.rule, defaults.chromium_profiles) then
      -- With no folder for crash reports the browser may abort, whatever its --user-data-dir.
      env.BREAKPAD_DUMP_LOCATION = env.BREAKPAD_DUMP_LOCATION or "/tmp/crash-reports"
    end
  end
end

---@param plan pcsh.Plan
---@param site pcsh.Site
---@return string
function M.workdir(plan, site)
  return plan.workdir
    or site.image and site.image.workdir
    or plan.project and plan.project.current
    or places.home()
end

---@param project pcsh.Project
---@return string? folder the nearest that has pnpm's lock file
local function pnpms_folder(project)
  local folder = project.current
  while not host.file_kind(folder .. "/pnpm-lock.yaml") do
    if folder == project.root or folder == "/" then
      return nil
    end
    folder = require("pcsh.path").split(folder)
  end
  return folder
end

---@param plan pcsh.Plan
---@param site pcsh.Site
---@return table<string, string>
function M.environment(plan, site)
  local env = policies.environment(plan.policy, not site.image)
  for name, value in pairs(site.image and site.image.env or {}) do
    env[name] = value
  end
  env.PATH, env.HOME, env.PCSH_SANDBOX = env.PATH or STANDARD_PATH, places.home(), site.name
  -- Only a shell sets it by itself, and a Makefile's $(PWD)/build must not be /build.
  env.PWD = M.workdir(plan, site)
  allow_for_covers(env, plan.policy)
  if site.image and site.image.ids.kind == "single" and env.PATH:find("/nix/", 1, true) then
    -- Nix becomes a build user and kills all that user's processes, which here are all there are.
    env.NIX_CONFIG = (env.NIX_CONFIG and env.NIX_CONFIG .. "\n" or "") .. "build-users-group ="
  end
  local locked = plan.project and pnpms_folder(plan.project)
  if locked then
    require("pcsh.backends.native.pnpm_store")(env, locked, plan.policy)
  end
  policies.finish_environment(env, plan)
  return env
end

local RLIMIT_FSIZE = 1

---@param rlimits integer[] each resource, with its soft and its hard limit
---@param resource integer
---@return pcsh.Step?
local function one_limit(rlimits, resource)
  for index = 1, #rlimits, 3 do
    if rlimits[index] == resource then
      return { "rlimits", table.unpack(rlimits, index, index + 2) }
    end
  end
end

---A machine's worker comes from the keeper, and has the settings of whoever started the machine.
---@param steps pcsh.Step[]
---@param plan pcsh.Plan
---@param priority integer
---@param rlimits integer[]
local function add_settings(steps, plan, priority, rlimits)
  steps[#steps + 1] = { "rlimits", table.unpack(rlimits) }
  steps[#steps + 1] = { "?nice", priority }
  steps[#steps + 1] = not plan.limits.cpus and { "?affinity", table.unpack(host.allowed_cpus()) }
    or nil
end

---@param steps pcsh.Step[]
---@param plan pcsh.Plan
---@param site pcsh.Site
local function add_filters(steps, plan, site)
  if host.uid == 0 then
    steps[#steps + 1] = { "seccomp", "no_setuid_files" }
    steps[#steps + 1] = plan.unbrokered and { "seccomp", "no_setuid_modes" } or nil
  elseif site.image and site.image.ids.kind == "single" then
    steps[#steps + 1] = { "seccomp", "one_owner" }
  end
  steps[#steps + 1] = plan.unbrokered and { "seccomp", "unbrokered" }
    or { "trap", plan.no_ask and "not_asking" or "asking" }
end

---@param site pcsh.Site
---@return integer[] capabilities those that its commands have
function M.capabilities(site)
  return CAPABILITIES[site.image and "image" or host.uid == 0 and "root" or "user"]
end

---What the command's own thread does while the worker mounts.
---@param plan pcsh.Plan
---@param site pcsh.Site
---@return pcsh.Step[]
function M.aside(plan, site)
  local steps = { { "no_new_privs" } }
  -- A keeper has done this for all its workers.
  steps[2] = not site.lasting and { "bound_capabilities", table.unpack(M.capabilities(site)) }
    or nil
  add_filters(steps, plan, site)
  table.insert(steps, 1, { "aside", #steps })
  return steps
end

---@param steps pcsh.Step[]
---@param plan pcsh.Plan
---@param site pcsh.Site
function M.add(steps, plan, site)
  local user = host.uid == 0 and "root" or "user"
  local priority, rlimits
  if site.lasting then
    priority, rlimits = host.process_settings()
  end
  local capabilities, env = M.capabilities(site), M.environment(plan, site)
  if plan.shell and (env.SHELL or ""):find("/zsh$") then
    -- With no start-up file at all, zsh opens its wizard for new users. This one is the least
    -- likely to lie over a link of the host's.
    steps[#steps + 1] = { "?file", places.real_home(), ".zlogin" }
  end
  -- The broker truncates and copies files for the command.
  steps[#steps + 1] = site.lasting and one_limit(rlimits, RLIMIT_FSIZE) or nil
  steps[#steps + 1] = not plan.unbrokered and { "broker", user, table.unpack(capabilities) } or nil
  steps[#steps + 1] = { "umask", ("%o"):format(host.umask) }
  steps[#steps + 1] = command.spawn_step(plan.timeout_ms, site.lasting)
  table.insert(steps[#steps], "at_once")
  if site.image then
    table.insert(steps[#steps], "any_user")
  end
  if site.lasting then
    add_settings(steps, plan, priority, rlimits)
  end
  steps[#steps + 1] = { "keep_capabilities", table.unpack(capabilities) }
  steps[#steps + 1] = plan.unbrokered
      and require("pcsh.backends.native.unbrokered").landlock_step(plan.policy)
    or { "landlock" }
  steps[#steps + 1] = { "close" }
  steps[#steps + 1] = { "chdir", M.workdir(plan, site) }
  steps[#steps + 1] = command.env_step(env)
  if plan.shell then
    steps[#steps + 1] = env.SHELL and { "?exec", env.SHELL }
    steps[#steps + 1] = { "?exec", "bash" }
  end
  steps[#steps + 1] = plan.command and command.exec_step(plan.command) or { "exit" }
end

return M
