-- What could not be looked at, as on a bad disk or a mount that is down, is unknown and not absent.

local host = require("pcsh.host")

local M = {}

---@alias pcsh.Doubt "closed"|"failed" a folder on the way is closed, or the look failed

---@class pcsh.FailedLook
---@field path string
---@field reason string
---@field is_lease? boolean
---@field remedy? string

---@param target string
local function still_fails(target)
  local failed <close> = host.watch_looks()
  host.file_kind(target)
  host.real_path(target)
  return failed[1] ~= nil
end

---@param failed pcsh.FailedLook[]
---@param shared? string[] if given, a mount that is down counts only within these folders
---@param but_leases? boolean whether a file that somebody has a lease on is left out
---@return string? problem
---@return string? remedy
function M.problem(failed, shared, but_leases)
  -- Looking again adds to the list.
  for index = 1, #failed do
    local look = failed[index]
    local is_elsewhere = shared
      and still_fails(look.path)
      and not host.within_any(require("pcsh.links").follow(look.path), shared)
    if not is_elsewhere and not (but_leases and look.is_lease) then
      local reason = look.is_lease and "a program has a lease on it" or look.reason
      local problem = "cannot look at " .. require("pcsh.text").escape(look.path) .. ": " .. reason
      return problem, look.remedy or "try again when it can be read"
    end
  end
end

---@param failed pcsh.FailedLook[]
---@param shared? string[]
---@param but_leases? boolean
---@return pcsh.Failure?
function M.refusal(failed, shared, but_leases)
  local problem, remedy = M.problem(failed, shared, but_leases)
  return problem and { code = "host_error", message = problem .. "; " .. remedy } or nil
end

return M
