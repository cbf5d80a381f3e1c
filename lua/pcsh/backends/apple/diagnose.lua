-- Why Apple's CLI can't be used, or what its errors mean, each with the command that mends it.

local failure = require("pcsh.failure")

local M = {}

local DARWIN_OF_MACOS_26 = 25
local USAGE_ERROR = 64
local MAX_WORDS = 400

M.STOPPED = "Apple's container service is not running; run `container system start`"

---The CLI has one exit status for all these, so its words tell them apart. The first match wins.
local KNOWN = {
  { "XPC connection error", "service_stopped", M.STOPPED },
  {
    "default kernel not configured",
    "no_kernel",
    "Apple's container service has no kernel; run `container system kernel set --recommended`",
  },
  {
    "container machine with ID %S+ not found",
    "machine_lost",
    "Apple's service no longer has this machine; forget it with `pcsh remove`",
  },
  {
    "cannot exec: container is not running",
    "boot_failed",
    "the machine stopped as it booted; its image needs /sbin/init, as alpine:latest has",
  },
}

---@param platform string
---@param system { machine: string, release: string } as uname gives it
---@return pcsh.Failure? failure none if the host is fit
function M.host(platform, system)
  local problem
  if platform ~= "macos" then
    local remedy = platform == "linux" and "use `--backend native`" or "build pcsh with `make`"
    problem = "needs macOS on Apple silicon; on Linux, " .. remedy
  elseif system.machine ~= "arm64" then
    problem = "needs Apple silicon; under Rosetta, build pcsh again with `arch -arm64 make -B`"
  elseif (tonumber(system.release:match("^%d+")) or 0) < DARWIN_OF_MACOS_26 then
    problem = "needs macOS 26 or later; run `softwareupdate --install --all`"
  end
  return problem and failure.new("unsupported_host", 'the back end "apple" %s', problem)
end

---@param named? string what PCSH_APPLE_CONTAINER holds
---@return nil
---@return pcsh.Failure
function M.missing_cli(named)
  if named then
    local message = "PCSH_APPLE_CONTAINER names %q, which can't be run; "
      .. "unset it, and run `brew install container`"
    return failure("missing_cli", message, named)
  end
  return failure(
    "missing_cli",
    "Apple's `container` is not installed; run `brew install container`"
  )
end

---@param doing string such as "pull \"alpine\""
---@param status integer
---@param stderr string
---@return nil
---@return pcsh.Failure
function M.error(doing, status, stderr)
  for _, known in ipairs(KNOWN) do
    if stderr:find(known[1]) then
      return failure(known[2], "%s", known[3])
    end
  end
  local said = stderr:match("Error: ([^\n]+)") or stderr:match("([^\n]*%S)%s*$")
  local text = require("pcsh.text")
  said = said and text.escape(text.trim_partial_character(said:sub(1, MAX_WORDS)))
  return failure(
    "backend_error",
    "Apple's `container` could not %s: %s%s",
    doing,
    said or ("it exited with " .. status),
    status == USAGE_ERROR and "; pcsh needs version 1.0 or later: `brew upgrade container`" or ""
  )
end

---@param doing string
---@param timeout_ms integer
---@return nil
---@return pcsh.Failure
function M.stalled(doing, timeout_ms)
  local message = "Apple's `container` timed out: it did not %s within %s; "
    .. "raise PCSH_TIMEOUT_MS, where 0 turns it off"
  return failure("timed_out", message, doing, require("pcsh.units").format_duration(timeout_ms))
end

---@param folder? string the guest's home if absent
---@return nil
---@return pcsh.Failure
function M.bad_workdir(folder)
  local message = "cannot start in %q: there is no such folder in the sandbox; see --workdir"
  return failure("bad_workdir", message, folder or "~")
end

return M
