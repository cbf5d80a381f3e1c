-- KVM where the user may, and software emulation otherwise.

local failure = require("pcsh.failure")

local M = { DEVICE = "/dev/kvm" }

local OBSTACLES = {
  missing = {
    problem = "there is no " .. M.DEVICE,
    fix = "turn virtualization on in the firmware, or nested virtualization in a VM",
  },
  denied = {
    problem = "you may not use " .. M.DEVICE,
    fix = "run `sudo usermod -aG kvm $USER`, and log in again",
  },
}

---@return "missing"|"denied"|nil
function M.obstacle()
  local uv = require("luv")
  return not uv.fs_access(M.DEVICE, "") and "missing"
    or not uv.fs_access(M.DEVICE, "RW") and "denied"
    or nil
end

---@param asked? string the value of PCSH_VM_ACCEL
---@param find_obstacle fun(): string? is not called if emulation was asked for
---@return pcsh.Accelerator?
---@return pcsh.Failure?
function M.choose(asked, find_obstacle)
  local name = (asked or ""):lower():match("^%s*(.-)%s*$")
  if name == "tcg" then
    return { name = "tcg" }
  elseif name ~= "" and name ~= "kvm" then
    return failure("bad_request", "PCSH_VM_ACCEL is %q; use tcg or kvm, or unset it", asked)
  end
  local obstacle = OBSTACLES[find_obstacle()]
  if not obstacle then
    return { name = "kvm" }
  elseif name == "kvm" then
    return failure(
      "cannot_isolate",
      "PCSH_VM_ACCEL is kvm, but %s; %s",
      obstacle.problem,
      obstacle.fix
    )
  end
  return { name = "tcg", problem = obstacle.problem, fix = obstacle.fix }
end

return M
