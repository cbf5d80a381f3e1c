-- Removes a folder that a sandbox wrote, whoever owns what is in it.

local failure = require("pcsh.failure")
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

---@param errno? string
local function is_denied(errno)
  return errno == "EACCES" or errno == "EPERM"
end

---@param folder string
---@return true?
---@return pcsh.Failure?
---@return boolean? lacks_ids
return function(folder)
  local problem, errno = remove_as(folder)
  local ids = is_denied(errno) and owners.for_images()
  if ids then
    problem, errno = remove_as(folder, ids)
  end
  if problem then
    local why = ids and is_denied(errno) and (" (%s)"):format(ids.missing or OTHER_RANGE) or ""
    local refusal = failure.new("host_error", "cannot remove %s: %s%s", folder, problem, why)
    return nil, refusal, is_denied(errno)
  end
  return true
end
