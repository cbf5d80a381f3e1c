-- Turns a failure to isolate into its cause and its fix.

local uv = require("luv")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local text = require("pcsh.text")

local M = {}

---The paths that the profile covers.
local APPARMOR_PREFIXES = { ["/usr/bin/pcsh"] = "/usr", ["/usr/local/bin/pcsh"] = "/usr/local" }

---@param name string
---@return string?
local function setting(name)
  return (files.read("/proc/sys/" .. name:gsub("%.", "/")) or ""):match("%S+")
end

---@class pcsh.HostFacts
---@field setting fun(name: string): string?
---@field nested boolean
---@field program string

---@param facts pcsh.HostFacts
---@param errno? string
---@return string
function M.namespace_advice(facts, errno)
  if facts.nested then
    return "sandboxes don't nest; run pcsh on the host"
  elseif facts.setting("kernel.apparmor_restrict_unprivileged_userns") == "1" then
    local prefix = APPARMOR_PREFIXES[facts.program]
    local advice = "AppArmor restricts them; %srun `sudo cp %s/share/pcsh/apparmor/pcsh"
      .. " /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/pcsh`"
    local install = prefix and "" or "install pcsh with `sudo make install`, and "
    return advice:format(install, prefix or "/usr/local")
  elseif facts.setting("kernel.unprivileged_userns_clone") == "0" then
    return "they are switched off; run `sudo sysctl kernel.unprivileged_userns_clone=1`"
  elseif facts.setting("user.max_user_namespaces") == "0" then
    return "they are switched off; run `sudo sysctl user.max_user_namespaces=15000`"
  elseif errno == "ENOSPC" then
    return "a limit on them is reached; stop some machines,"
      .. " or raise the sysctls user.max_*_namespaces"
  elseif errno == "EAGAIN" or errno == "ENOMEM" then
    return "the host is out of processes or memory; free some, or raise `ulimit -u`"
  end
  return "a container, a chroot or a security module forbids them; in Docker, add"
    .. " `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
end

---@param doing string
---@param reason? string
---@param errno? string
---@return nil
---@return pcsh.Failure
function M.no_namespaces(doing, reason, errno)
  local facts = {
    setting = setting,
    nested = os.getenv("PCSH_SANDBOX") ~= nil,
    program = uv.exepath() or "",
  }
  local message = "cannot isolate: user namespaces are refused at %s (%s): %s"
  return failure("cannot_isolate", message, doing, reason, M.namespace_advice(facts, errno))
end

local NEEDS_CAPABILITIES = { unshare = true, network = true, hostname = true, stage = true }

---@param outcome pcsh.WorkerOutcome
---@return nil
---@return pcsh.Failure
function M.failed_step(outcome)
  local step, errno, reason = outcome.step, outcome.errno, outcome.reason
  if not step then
    return failure("host_error", "the sandbox was killed while it started; try again")
  end
  local name = step[1]
  if NEEDS_CAPABILITIES[name] then
    return M.no_namespaces("the " .. name .. " step", reason, errno)
  elseif name == "filesystem" and step[2] == "proc" and errno == "EPERM" then
    local message = "cannot isolate: /proc is partly masked here, as in a container, so the kernel"
      .. " gives a sandbox none of its own; in Docker add `--security-opt systempaths=unconfined`,"
      .. " in Podman `--security-opt unmask=ALL`"
    return failure("cannot_isolate", message)
  elseif name == "landlock" then
    local message = "cannot isolate: Landlock, which keeps runs apart, is missing or too old (%s);"
      .. " use Linux 5.19 or later, with `landlock` in the `lsm=` boot option"
    return failure("cannot_isolate", message, reason)
  elseif errno == "ENOSYS" then
    local message =
      "cannot isolate: the kernel lacks a call of the %s step; use Linux 5.19 or later"
    return failure("cannot_isolate", message, name)
  elseif errno == "EPROTO" then
    local message = "the machine was started by another version of pcsh; run `pcsh stop` on it"
    return failure("host_error", message)
  elseif errno == "ENOSPC" or errno == "EDQUOT" then
    local message = "cannot start the sandbox: %s; make room in %s, as `pcsh image prune` does"
    return failure("setup_failed", message, reason, require("pcsh.places").data())
  elseif name == "overlay" then
    local message = "cannot lay the sandbox's changes over its image in %s (%s); set XDG_DATA_HOME"
      .. " to a folder on a local file system, such as ext4, XFS or Btrfs"
    return failure("setup_failed", message, require("pcsh.places").data(), reason)
  elseif name == "chdir" then
    local message = "cannot start in %q inside the sandbox: %s; choose another --workdir"
    return failure("bad_workdir", message, step[2], reason)
  elseif name == "spawn" and errno == "EISDIR" then
    return failure("bad_request", "stdin, stdout or stderr is a folder; redirect to a file instead")
  end
  local words = {}
  for index = 1, math.min(#step, 4) do
    words[index] = tostring(step[index])
  end
  local message = "cannot set up the sandbox at `%s`: %s"
  return failure("setup_failed", message, text.command_line(words), outcome.detail or reason)
end

return M
