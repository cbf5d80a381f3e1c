-- From a plan to the arguments of Apple's CLI.

local failure = require("pcsh.failure")
local guest = require("pcsh.backends.apple.guest")
local lists = require("pcsh.lists")
local shares = require("pcsh.backends.apple.shares")

local M = { USUAL_HOME_MOUNT = "rw" }

-- Linux's limit on one word, which is what `machine run` makes of a whole command.
local MAX_JOINED = 128 * 1024 - 1

---How one run is to be started.
---@class pcsh.AppleLaunch
---@field id string the run's
---@field machine? string Apple's name for it
---@field folder? string where to start
---@field stdin? boolean
---@field terminal? boolean
---@field bare? boolean whether to do without a shell in the image

---@param words string[]
---@param limits pcsh.Limits
local function add_size(words, limits)
  words[#words + 1] = limits.cpus and "--cpus=" .. limits.cpus
  words[#words + 1] = limits.memory and ("--memory=%dM"):format(limits.memory >> 20)
end

---@param name string
---@param record pcsh.Record
---@return string[]
function M.create(name, record)
  local words = { "machine", "create", "--progress=none", "--name=" .. name }
  add_size(words, record)
  return lists.extend(
    words,
    { "--home-mount=" .. (record.home_mount or M.USUAL_HOME_MOUNT), "--", record.image }
  )
end

---The command is root, as it is in an image on any other back end.
---@param name string
---@param flags string[]
---@param argv string[]
---@return string[]
function M.in_machine(name, flags, argv)
  local words = lists.extend({ "machine", "run", "--root", "--name=" .. name }, flags)
  words[#words + 1] = "--"
  return lists.extend(words, guest.through_shell(argv))
end

---@param launch pcsh.AppleLaunch
---@return string[] arguments that end the run's processes. For a machine, a pid may be added.
function M.end_run(launch)
  if launch.machine then
    return M.in_machine(launch.machine, {}, guest.end_tree("PCSH_RUN=" .. launch.id))
  end
  return { "delete", "--force", "--", launch.id }
end

---@param plan pcsh.Plan
---@param launch pcsh.AppleLaunch
---@param shared pcsh.AppleShare[]
---@return string[]
local function env_flags(plan, launch, shared)
  local env, flags = require("pcsh.policy").environment(plan.policy, false), {}
  for _, name in ipairs(require("pcsh.policy.defaults").ca_variables) do
    -- A guest that is told of certificates that it can't see would trust none.
    local value = env[name] or ""
    if value:sub(1, 1) == "/" and not shares.holding(shared, value) then
      env[name] = nil
    end
  end
  -- The CLI names the guest's own socket.
  env.SSH_AUTH_SOCK = nil
  env.PCSH_SANDBOX = plan.machine and assert(plan.machine.record).name or "sandbox"
  require("pcsh.policy").finish_environment(env, plan)
  if launch.machine then
    env.PCSH_RUN = launch.id
  end
  local own = require("pcsh.backends.apple.cli").environment()
  for name, value in pairs(env) do
    -- The CLI copies a bare name's value, which keeps the host's tokens out of `ps`.
    flags[#flags + 1] = "--env=" .. name .. (own[name] == value and "" or "=" .. value)
  end
  table.sort(flags)
  return flags
end

---Neither form has an escape, but each takes what the other can't.
---@param share pcsh.AppleShare
---@return string?
local function mount_flag(share)
  local paths = share.source .. share.target
  if not paths:find("[,=]") then
    local mode = share.writable and "" or ",readonly"
    return ("--mount=type=bind,source=%s,target=%s%s"):format(share.source, share.target, mode)
  elseif not paths:find(":") then
    return ("--volume=%s:%s%s"):format(share.source, share.target, share.writable and "" or ":ro")
  end
end

---@param plan pcsh.Plan
---@param launch pcsh.AppleLaunch
---@param shared pcsh.AppleShare[]
---@return string[]?
---@return pcsh.Failure?
local function container_flags(plan, launch, shared)
  -- As pid 1, a command would not feel Ctrl-C.
  local words = { "run", "--rm", "--init", "--progress=none", "--name=" .. launch.id }
  add_size(words, plan.limits)
  for _, share in ipairs(shared) do
    local flag = mount_flag(share)
    if not flag then
      local message = 'Apple\'s `container` cannot share %q, which has ":" as well as "," or "="; '
        .. "rename the folder"
      return failure("unsupported", message, share.target)
    end
    words[#words + 1] = flag
  end
  words[#words + 1] = shares.is_offline(plan) and "--network=none" or nil
  local host_ports, ports = require("pcsh.net.forms").published(plan.policy.network.publish)
  for _, host_port in ipairs(host_ports) do
    words[#words + 1] = ("--publish=127.0.0.1:%d:%d"):format(host_port, ports[host_port])
  end
  words[#words + 1] = plan.policy.ssh_agent and "--ssh" or nil
  return words
end

---@param words string[]
---@param plan pcsh.Plan
---@return string[]?
---@return pcsh.Failure?
local function if_passable(words, plan)
  local joined, program = table.concat(words, " "), (plan.command or {})[1] or ""
  if not utf8.len(joined) then
    local message = "Apple's `container` takes only UTF-8 in a command, a path or a variable; "
      .. "pass other bytes on stdin"
    return failure("bad_request", message)
  elseif plan.machine and #joined > MAX_JOINED then
    local message = "a command in one of Apple's machines can't be longer than 128K; use stdin"
    return failure("bad_request", message)
  elseif program:sub(1, 1) == "-" then
    return failure("bad_request", "the program %q looks like a flag; give its path", program)
  end
  return words
end

---@param plan pcsh.Plan
---@param launch pcsh.AppleLaunch
---@return string[]?
---@return pcsh.Failure?
function M.run(plan, launch)
  local shared, folder = shares.of(plan), launch.folder
  local flags = env_flags(plan, launch, shared)
  flags[#flags + 1] = launch.stdin and "--interactive" or nil
  flags[#flags + 1] = launch.terminal and "--tty" or nil
  -- The CLI would create a missing folder, in the project too.
  local is_shared = folder and shares.holding(shared, folder)
  local exists = is_shared and require("luv").fs_stat(folder .. "/.")
  if launch.bare and is_shared and not exists then
    return require("pcsh.backends.apple.diagnose").bad_workdir(folder)
  end
  flags[#flags + 1] = folder and (exists or launch.bare) and "--workdir=" .. folder or nil

  local argv = plan.shell and guest.SHELL or plan.command or { "true" }
  folder = folder or not (launch.machine or plan.project) and "." or nil
  argv = launch.bare and argv
    or guest.launch(folder, not launch.terminal and launch.id or nil, argv)
  if launch.machine then
    return if_passable(M.in_machine(launch.machine, flags, argv), plan)
  end
  local words, refusal = container_flags(plan, launch, shared)
  if not words then
    return nil, refusal
  end
  lists.extend(lists.extend(words, flags), { "--entrypoint=" .. argv[1], "--", plan.image })
  return if_passable(table.move(argv, 2, #argv, #words + 1, words), plan)
end

return M
