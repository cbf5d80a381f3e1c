-- Turns a step that failed into its cause and its fix.

local failure = require("pcsh.failure")
local no_namespaces = require("pcsh.no_namespaces")
local places = require("pcsh.places")
local text = require("pcsh.text")

local M = {}

---How a machine was started that restart.lua may mend.
local OUTDATED = {
  other_version = "by another version of pcsh",
  other_folders = "before ~/.config, ~/.local, ~/.cache or a folder in one was replaced",
  other_mounts = "before the host's mounts changed",
}

---@class pcsh.Failure
---@field step? pcsh.Step one that tells whether its cause still holds

local NEEDS_CAPABILITIES = { unshare = true, network = true, hostname = true, stage = true }

---A keeper that can't fork fails a run's first step.
local NEEDS_PROCESS = { revision = true, aside = true, spawn = true }

---@param cause string
---@param outcome pcsh.WorkerOutcome
---@param plan? pcsh.Plan
---@return nil
---@return pcsh.Failure
local function outdated(cause, outcome, plan)
  -- A bare `pcsh stop` would stop the default machine.
  local id = plan and plan.machine and require("pcsh.machines").id(plan.machine.key) or "NAME"
  local message = "the machine was started %s, and is in use; `pcsh stop %s` ends what runs in it,"
    .. " and the next run starts it afresh"
  local refusal = failure.new("host_error", message, OUTDATED[cause], id)
  refusal.cause, refusal.step = cause, outcome.step
  return nil, refusal
end

---For a run whose machine was stopped before the command began.
---@return nil
---@return pcsh.Failure
function M.stopped()
  local message = "the sandbox was stopped before the command began; try again"
  return nil, { code = "setup_failed", message = message, cause = "stopping" }
end

---@param folder string
---@param reason? string
---@param plan? pcsh.Plan whose policy may be the cause
---@return nil
---@return pcsh.Failure
function M.bad_workdir(folder, reason, plan)
  local hidden = plan and require("pcsh.backends.native.hidden_workdir").explain(plan, folder)
  if hidden then
    return nil, hidden
  end
  local message = "cannot start in %q inside the sandbox: %s; make it, or choose another --workdir"
  return failure("bad_workdir", message, folder, reason)
end

---A machine keeps the groups of the pcsh that started it.
---@param folder string
---@param plan? pcsh.Plan
local function is_open_by_group(folder, plan)
  return plan
    and plan.machine
    and require("luv").fs_access(folder, "X")
    and not require("pcsh.closed_folders").is_users(folder)
    and require("pcsh.policy.files").decide(plan.policy, "read", folder).verdict == "allow"
end

---@param outcome pcsh.WorkerOutcome
---@return nil
---@return pcsh.Failure? refusal if the host has run short of something
local function by_shortage(outcome)
  local errno = outcome.errno
  if errno == "EMFILE" or errno == "ENFILE" then
    local message = "cannot start the sandbox: %s; raise `ulimit -n`"
    return failure("setup_failed", message, outcome.reason)
  elseif NEEDS_PROCESS[outcome.step[1]] and (errno == "EAGAIN" or errno == "ENOMEM") then
    local message = "cannot start the command: the host, or the machine, is out of processes or"
      .. " memory; free some, or raise `ulimit -u`"
    return failure("setup_failed", message)
  elseif not NEEDS_CAPABILITIES[outcome.step[1]] and (errno == "ENOSPC" or errno == "EDQUOT") then
    local message = "cannot start the sandbox: %s; make room in %s, as `pcsh image prune` does"
    return failure("setup_failed", message, outcome.reason, places.data())
  end
end

---@param outcome pcsh.WorkerOutcome
---@return nil
---@return pcsh.Failure? refusal if the kernel lacks something, or forbids it
local function by_kernel(outcome)
  local step, errno, reason = assert(outcome.step), outcome.errno, outcome.reason
  local name = step[1]
  if NEEDS_CAPABILITIES[name] then
    return no_namespaces.refuse("the " .. name .. " step", reason, errno)
  elseif name == "filesystem" and step[2] == "proc" and errno == "EPERM" then
    local message = "cannot isolate: /proc is partly masked here, as in a container, so the kernel"
      .. " gives a sandbox none of its own; in Docker add `--security-opt systempaths=unconfined`,"
      .. " in Podman `--security-opt unmask=ALL`"
    return failure("cannot_isolate", message)
  elseif name == "filesystem" and errno == "EPERM" then
    return no_namespaces.refuse("mounting " .. tostring(step[2]), reason, errno)
  elseif name == "landlock" then
    local message = "cannot isolate: Landlock, which keeps runs apart, is missing or too old (%s);"
      .. " use Linux 5.19 or later, with `landlock` in the `lsm=` boot option"
    return failure("cannot_isolate", message, reason)
  elseif errno == "ENOSYS" then
    local message =
      "cannot isolate: the kernel lacks a call of the %s step; use Linux 5.19 or later"
    return failure("cannot_isolate", message, name)
  end
end

---@param outcome pcsh.WorkerOutcome
---@param plan? pcsh.Plan
---@return nil
---@return pcsh.Failure? refusal if the machine is not as the run needs it
local function by_machine(outcome, plan)
  local name, errno = outcome.step[1], outcome.errno
  if errno == "EPROTO" then
    -- A keeper's workers know only the steps of the pcsh that started it.
    return outdated("other_version", outcome, plan)
  elseif name == "lock" and errno == "EAGAIN" then
    local message = "another process is starting the machine; try again"
    return nil, { code = "setup_failed", message = message, cause = "lock_taken" }
  elseif name == "same_folder" then
    return outdated("other_folders", outcome, plan)
  elseif name == "same_place" then
    return outdated("other_mounts", outcome, plan)
  end
end

---@param step pcsh.Step
---@return string? link one in the store, on the way to a path of that step
local function link_in_store(step)
  for _, word in ipairs(step) do
    local target = tostring(word):match("/.*")
    if target and require("pcsh.path").within(target, places.data()) then
      local way = select(2, require("pcsh.links").resolve(target, {})) or {}
      if way[1] then
        return way[1].path
      end
    end
  end
end

---@param outcome pcsh.WorkerOutcome
---@param plan? pcsh.Plan
---@return nil
---@return pcsh.Failure? refusal if a folder is at fault
local function by_folder(outcome, plan)
  local errno, reason = outcome.errno, outcome.reason
  local name, folder = outcome.step[1], tostring(outcome.step[2])
  local link = errno == "ELOOP" and link_in_store(outcome.step)
  if link then
    local message = "%s is a link; put the folder itself there, and to use another disk, move and"
      .. " link all of %s"
    return failure("setup_failed", message, link, places.data())
  elseif name == "overlay" and errno == "ENOENT" then
    local message = "a layer of the image is missing from %s; run `pcsh image pull` with its name"
    return failure("setup_failed", message, places.data())
  elseif name == "overlay" then
    local message = "cannot lay the sandbox's changes over its image in %s (%s); %s"
    return failure("setup_failed", message, places.data(), reason, places.data_advice())
  elseif name == "keep" and errno == "EPERM" then
    local message = "cannot make the machine's socket in %s (%s); %s"
    return failure("setup_failed", message, places.data(), reason, places.data_advice())
  elseif name == "chdir" and errno == "EACCES" and is_open_by_group(folder, plan) then
    local message = "cannot start in %q: the machine may lack a group that you have now; run"
      .. " `pcsh stop %s`"
    local id = require("pcsh.machines").id(assert(plan).machine.key)
    return failure("bad_workdir", message, folder, id)
  elseif name == "chdir" then
    return M.bad_workdir(folder, reason, plan)
  elseif name == "spawn" and errno == "EISDIR" then
    return failure("bad_request", "stdin, stdout or stderr is a folder; redirect to a file instead")
  end
  local closed_folders = require("pcsh.closed_folders")
  local closed = name == "bind" and errno == "EACCES" and closed_folders.above(folder)
  if closed then
    local message = "cannot share %s, since a folder on its way is closed; %s"
    return failure("setup_failed", message, folder, closed_folders.remedy(closed))
  end
end

---@type (fun(outcome: pcsh.WorkerOutcome, plan?: pcsh.Plan): nil, pcsh.Failure?)[]
local EXPLAINERS = { by_shortage, by_kernel, by_machine, by_folder }

---@param outcome pcsh.WorkerOutcome
---@param plan? pcsh.Plan
---@return nil
---@return pcsh.Failure
function M.failed_step(outcome, plan)
  local step = outcome.step
  if not step then
    return failure("host_error", "the sandbox was killed while it started; try again")
  elseif outcome.errno == "ECANCELED" then
    return M.stopped()
  end
  for _, explain in ipairs(EXPLAINERS) do
    local _, refusal = explain(outcome, plan)
    if refusal then
      return nil, refusal
    end
  end
  local words = {}
  for index = 1, math.min(#step, 4) do
    words[index] = tostring(step[index])
  end
  local message = "cannot set up the sandbox at `%s`: %s"
  return failure(
    "setup_failed",
    message,
    text.command_line(words),
    outcome.detail or outcome.reason
  )
end

return M
