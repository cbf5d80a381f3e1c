-- The host's folders that a guest can reach.

local uv = require("luv")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@class pcsh.Share
---@field source string on the host, without links
---@field target string in the guest
---@field writable boolean

---@param rule string a path as a user wrote it
---@param plan pcsh.Plan
---@return string
function M.absolute(rule, plan)
  if rule == "~" or rule:sub(1, 2) == "~/" then
    return path.absolute(places.home() .. rule:sub(2), "/")
  end
  return path.absolute(rule, plan.project and plan.project.root or places.home())
end

---The innermost share that holds a path.
---@param shares pcsh.Share[] outermost first
---@param file string
---@return pcsh.Share?
function M.holding(shares, file)
  for index = #shares, 1, -1 do
    if path.within(file, shares[index].target) then
      return shares[index]
    end
  end
end

---@param plan pcsh.Plan
---@return { target: string, writable: boolean }[] outermost first, and writable before not
local function wanted(plan)
  local list = { plan.project and { target = plan.project.root, writable = true } }
  for _, written in ipairs(plan.policy.written or {}) do
    if written.rule == "allow_read" or written.rule == "allow_write" then
      local target = M.absolute(written.value, plan)
      list[#list + 1] = { target = target, writable = written.rule == "allow_write" }
    end
  end
  table.sort(list, function(a, b)
    if a.target == b.target then
      return a.writable and not b.writable
    end
    return a.target < b.target
  end)
  return list
end

---@param plan pcsh.Plan
---@return boolean
function M.in_machine(plan)
  return plan.in_machine or plan.machine ~= nil
end

---A machine has the home or nothing. An ephemeral run has the project and the allowed folders.
---@param plan pcsh.Plan
---@return pcsh.Share[] outermost first
function M.of(plan)
  if M.in_machine(plan) then
    local mode = plan.machine and assert(plan.machine.record).home_mount
    local _, home = places.home()
    return mode == "none" and {} or { { source = home, target = home, writable = mode ~= "ro" } }
  end
  local shares = {}
  for _, share in ipairs(wanted(plan)) do
    -- Nothing in a writable folder is resolved: a command may have planted a link there.
    local outer = M.holding(shares, share.target)
    local needed = not outer or share.writable and not outer.writable
    local source = needed and share.target ~= "/" and uv.fs_realpath(share.target)
    if source and (uv.fs_stat(source) or {}).type == "directory" then
      shares[#shares + 1] = { source = source, target = share.target, writable = share.writable }
    end
  end
  return shares
end

---@param plan pcsh.Plan
---@return boolean
function M.is_offline(plan)
  local domains = (plan.policy.network or {}).allowed_domains
  return domains ~= nil and #domains == 0
end

return M
