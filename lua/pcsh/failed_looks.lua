-- What could not be looked at, as on a bad disk or a mount that is down, is unknown and not absent.

local host = require("pcsh.host")

local M = {}

---@param target string
local function still_fails(target)
  local before = #host.failed_looks
  host.file_kind(target)
  host.real_path(target)
  return #host.failed_looks > before
end

---@param before integer the length of `host.failed_looks` when the work began
---@param shared? string[] if given, a mount that is down counts only within these folders
---@return string? problem
function M.since(before, shared)
  for index = before + 1, #host.failed_looks do
    local look = host.failed_looks[index]
    if
      not (shared and still_fails(look.path))
      or host.within_any(require("pcsh.links").follow(look.path), shared)
    then
      return ("cannot look at %s: %s"):format(require("pcsh.text").escape(look.path), look.reason)
    end
  end
end

---@param before integer
---@param shared? string[]
---@return pcsh.Failure?
function M.refusal(before, shared)
  local problem = M.since(before, shared)
  return problem and { code = "host_error", message = problem .. "; try again, or mend that mount" }
    or nil
end

return M
