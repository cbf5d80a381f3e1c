-- Removes a folder that a sandbox wrote, whoever owns what is in it.

local owners = require("pcsh.owners")

local OTHER_RANGE = "if your range in /etc/subuid has changed, put it back, or remove this as root"

---@param folder string
---@param ids? pcsh.Ids
---@return string? problem
---@return string? errno
local function remove_as(folder, ids)
  local worker <close>, refusal = owners.fork(ids)
  if not worker then
    return assert(refusal).message
  end
  local outcome = worker:run({ { "remove", folder }, { "exit" } })
  return outcome.status ~= 0 and (outcome.reason or "interrupted") or nil, outcome.errno
end

---@param folder string
---@return true?
---@return pcsh.Failure?
return function(folder)
  local problem, errno = remove_as(folder)
  local ids = (errno == "EACCES" or errno == "EPERM") and owners.for_images()
  if ids then
    problem = remove_as(folder, ids)
  end
  if problem then
    local why = ids and (" (%s)"):format(ids.missing or OTHER_RANGE) or ""
    return require("pcsh.failure")("host_error", "cannot remove %s: %s%s", folder, problem, why)
  end
  return true
end
