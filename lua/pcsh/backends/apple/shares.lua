-- The host's folders that a guest can reach.

local uv = require("luv")
local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local links = require("pcsh.links")
local lures = require("pcsh.policy.lures")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@class pcsh.AppleShare
---@field source string on the host, without links
---@field target string in the guest
---@field writable boolean
---@field is_usual? boolean whether a guest gets it without being asked to

---@param rule string a path as a user wrote it
---@param plan pcsh.Plan
---@return string? path none for a relative rule outside any project
function M.absolute(rule, plan)
  return require("pcsh.policy.base").expand(rule, plan.project and plan.project.root)
end

---The innermost share that holds a path.
---@param shares pcsh.AppleShare[] outermost first
---@param file string
---@return pcsh.AppleShare?
function M.holding(shares, file)
  for index = #shares, 1, -1 do
    if path.within(file, shares[index].target) then
      return shares[index]
    end
  end
end

---@alias pcsh.AppleWish { target: string, writable: boolean, is_grant?: boolean }

---Of the built-in rules only the project counts: the rest are for the host's own programs.
---@param plan pcsh.Plan
---@return pcsh.AppleWish[] outermost first, and writable before not
local function wanted(plan)
  local list, policy = {}, plan.policy
  for name, writable in pairs({ allow_read = false, allow_write = true }) do
    for _, rule in ipairs(policy[name]) do
      local origin = (policy.origins[name] or {})[rule]
      local target = (rule == "." or origin) and M.absolute(rule, plan)
      list[#list + 1] = target
          and { target = target, writable = writable, is_grant = origin and origin.literal }
        or nil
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

---A link leads nowhere if a command may have planted it. A grant was stored without any.
---@param wish pcsh.AppleWish
---@param outer? pcsh.AppleShare
---@param writable string[]
---@return string?
local function source_of(wish, outer, writable)
  local real = links.resolve(wish.target, wish.is_grant and { "/" } or writable)
  if not real or defaults.never_shared[real] or outer and not path.within(real, outer.source) then
    return nil
  end
  return (real == wish.target or not lures.leads_astray(wish.target, real)) and real or nil
end

---@param plan pcsh.Plan
---@return boolean
function M.in_machine(plan)
  return plan.in_machine or plan.machine ~= nil
end

---A machine has the home or nothing. An ephemeral run has the project and the allowed folders.
---@param plan pcsh.Plan
---@return pcsh.AppleShare[] outermost first
function M.of(plan)
  if M.in_machine(plan) then
    local mode = plan.policy.home_mount
    local home = places.real_home()
    local share = { source = home, target = home, writable = mode ~= "ro", is_usual = mode ~= "ro" }
    return mode == "none" and {} or { share }
  end
  local shares, wishes, writable = {}, wanted(plan), { plan.project and plan.project.root }
  for _, wish in ipairs(wishes) do
    writable[#writable + 1] = wish.writable and host.real_path(wish.target) or nil
  end
  for _, share in ipairs(wishes) do
    local outer = M.holding(shares, share.target)
    local needed = not outer or share.writable and not outer.writable
    local source = needed and source_of(share, outer, writable)
    if source and (uv.fs_stat(source) or {}).type == "directory" then
      shares[#shares + 1] = { source = source, target = share.target, writable = share.writable }
    end
  end
  return shares
end

---@param plan pcsh.Plan
---@return string[] paths that may be written, and that the host lacks and no share can make
function M.missing(plan)
  local found, shares = {}, M.of(plan)
  for _, wish in ipairs(wanted(plan)) do
    local share = M.holding(shares, wish.target)
    local is_lost = wish.writable and not (share and share.writable) and not uv.fs_stat(wish.target)
    found[#found + 1] = is_lost and wish.target or nil
  end
  return found
end

---@param plan pcsh.Plan
---@return boolean
function M.is_offline(plan)
  return #plan.policy.network.allowed_domains == 0
end

return M
