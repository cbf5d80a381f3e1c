-- Why a host refuses user namespaces, and how to get them.

local uv = require("luv")
local failure = require("pcsh.failure")
local files = require("pcsh.files")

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
---@param reason? string which may be an id helper's own words
---@return string
function M.advice(facts, errno, reason)
  local complaint = (reason or ""):match("^new[ug]idmap: (.*)") or ""
  if facts.nested then
    return "sandboxes don't nest; run pcsh on the host"
  elseif errno == "ETIMEDOUT" then
    return "those programs look up the user, so try `getent passwd $USER`, or raise PCSH_TIMEOUT_MS"
  elseif complaint:find("owned by a different user") then
    return "it serves only your login group; leave `newgrp` or `sg`"
  elseif complaint:find("not allowed") or complaint:find("Invalid argument") then
    return "mend your lines in /etc/subuid and /etc/subgid: they must have no Windows line endings,"
      .. " and their ranges must not hold your own id"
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
function M.refuse(doing, reason, errno)
  local facts = {
    setting = setting,
    nested = os.getenv("PCSH_SANDBOX") ~= nil,
    program = uv.exepath() or "",
  }
  local message = "cannot isolate: user namespaces are refused at %s (%s): %s"
  return failure("cannot_isolate", message, doing, reason, M.advice(facts, errno, reason))
end

return M
