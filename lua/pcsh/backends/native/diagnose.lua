-- Turns a step that failed into its cause and its fix.

local failure = require("pcsh.failure")
local no_namespaces = require("pcsh.no_namespaces")
local places = require("pcsh.places")
local text = require("pcsh.text")

local M = {}

local IN_USE =
  ", and is in use; `pcsh stop` ends what runs in it, and the next run starts it afresh"

---Failures that a caller may mend, each with its code and message.
local CAUSES = {
  -- A keeper's workers know only the steps of the pcsh that started it.
  other_version = { "host_error", "the machine was started by another version of pcsh" .. IN_USE },
  other_folders = {
    "host_error",
    "the machine was started with another folder as ~/.config, ~/.local or ~/.cache" .. IN_USE,
  },
  other_mounts = {
    "host_error",
    "the machine was started before the host's mounts changed" .. IN_USE,
  },
  stopping = { "setup_failed", "the sandbox was stopped before the command began; try again" },
  lock_taken = { "setup_failed", "another process is starting the machine; try again" },
}

---@class pcsh.Failure
---@field step? pcsh.Step one that tells whether its cause still holds

local NEEDS_CAPABILITIES = { unshare = true, network = true, hostname = true, stage = true }

---A keeper that can't fork fails a run's first step.
local NEEDS_PROCESS = { revision = true, aside = true, spawn = true }

---@param cause string
---@return nil
---@return pcsh.Failure
local function caused_by(cause)
  return nil, { code = CAUSES[cause][1], message = CAUSES[cause][2], cause = cause }
end

---For a run whose machine was stopped before the command began.
---@return nil
---@return pcsh.Failure
function M.stopped()
  return caused_by("stopping")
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
---@param plan? pcsh.Plan
---@return nil
---@return pcsh.Failure
function M.failed_step(outcome, plan)
  local step, errno, reason = outcome.step, outcome.errno, outcome.reason
  if not step then
    return failure("host_error", "the sandbox was killed while it started; try again")
  end
  local name = step[1]
  if errno == "ECANCELED" then
    return M.stopped()
  elseif NEEDS_CAPABILITIES[name] then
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
  elseif NEEDS_PROCESS[name] and (errno == "EAGAIN" or errno == "ENOMEM") then
    local message = "cannot start the command: the host, or the machine, is out of processes or"
      .. " memory; free some, or raise `ulimit -u`"
    return failure("setup_failed", message)
  elseif errno == "ENOSYS" then
    local message =
      "cannot isolate: the kernel lacks a call of the %s step; use Linux 5.19 or later"
    return failure("cannot_isolate", message, name)
  elseif errno == "EPROTO" then
    return caused_by("other_version")
  elseif errno == "ENOSPC" or errno == "EDQUOT" then
    local message = "cannot start the sandbox: %s; make room in %s, as `pcsh image prune` does"
    return failure("setup_failed", message, reason, places.data())
  elseif name == "lock" and errno == "EAGAIN" then
    return caused_by("lock_taken")
  elseif name == "same_folder" then
    return caused_by("other_folders")
  elseif name == "same_place" then
    local _, refusal = caused_by("other_mounts")
    refusal.step = step
    return nil, refusal
  elseif name == "overlay" and errno == "ENOENT" then
    local message = "a layer of the image is missing from %s; run `pcsh image pull` with its name"
    return failure("setup_failed", message, places.data())
  elseif name == "overlay" then
    local message = "cannot lay the sandbox's changes over its image in %s (%s); %s"
    return failure("setup_failed", message, places.data(), reason, places.data_advice())
  elseif name == "chdir" and errno == "EACCES" and is_open_by_group(tostring(step[2]), plan) then
    local message = "cannot start in %q: the machine may lack a group that you have now; run"
      .. " `pcsh stop %s`"
    return failure(
      "bad_workdir",
      message,
      step[2],
      require("pcsh.machines").id(assert(plan).machine.key)
    )
  elseif name == "chdir" then
    return M.bad_workdir(tostring(step[2]), reason, plan)
  elseif name == "spawn" and errno == "EISDIR" then
    return failure("bad_request", "stdin, stdout or stderr is a folder; redirect to a file instead")
  end
  local closed_folders = require("pcsh.closed_folders")
  local closed = name == "bind" and errno == "EACCES" and closed_folders.above(tostring(step[2]))
  if closed then
    local message = "cannot share %s, since a folder on its way is closed; %s"
    return failure("setup_failed", message, step[2], closed_folders.remedy(closed))
  end
  local words = {}
  for index = 1, math.min(#step, 4) do
    words[index] = tostring(step[index])
  end
  local message = "cannot set up the sandbox at `%s`: %s"
  return failure("setup_failed", message, text.command_line(words), outcome.detail or reason)
end

return M
