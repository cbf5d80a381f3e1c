-- The host's paths that the read and write rules come to, without links.

local uv = require("luv")
local defaults = require("pcsh.policy.defaults")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local links = require("pcsh.policy.links")
local path = require("pcsh.path")
local places = require("pcsh.places")
local policies = require("pcsh.policy")

local M = {}

M.NEVER_SHARED = { ["/"] = true, ["/proc"] = true, ["/sys"] = true, ["/dev"] = true }

local BUILT_IN = { source = "built-in", rank = 0 }
local NONE = {}

---Why a path is shown or hidden.
---@class pcsh.Reason
---@field list string
---@field rule string
---@field origin pcsh.Origin
---@field mode? "ro"|"rw"

---@class pcsh.Reach
---@field shown table<string, pcsh.Reason>
---@field hidden table<string, pcsh.Reason>
---@field awaited table<string, pcsh.Reason> may be written, and doesn't exist yet
---@field sockets string[]
---@field state string[] pcsh's own, which nothing opens
---@field untrusted string[] folders in which a sandbox may have planted anything
---@field links pcsh.Link[] on the way to what is shown
---@field repository? string that of a linked worktree or a submodule

---Calls `visit` for each path that a rule of the list names.
---@param policy pcsh.Policy
---@param list string
---@param visit fun(target: string, rule: string, origin: pcsh.Origin)
local function each_path(policy, list, visit)
  local origins, root = policy.origins[list] or NONE, policy.project and policy.project.root
  for _, rule in ipairs(policy[list]) do
    local origin, target = origins[rule], policies.expand(rule, root)
    local is_glob = target and origin and not origin.literal and rule:find("[%*%?%[]")
    if target and is_glob and not host.file_kind(target) then
      for _, match in ipairs(require("pcsh.policy.globs").expand(target)) do
        visit(match, rule, origin)
      end
    elseif target then
      visit(target, rule, origin or BUILT_IN)
    end
  end
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
local function add_hidden(reach, policy)
  local function hide(target, rule, origin)
    local real = host.file_kind(target) and uv.fs_realpath(target)
    if real and (reach.hidden[real] or { origin = BUILT_IN }).origin.rank <= origin.rank then
      reach.hidden[real] = { list = "deny_read", rule = rule, origin = origin }
    end
  end
  each_path(policy, "deny_read", hide)
  for _, secret in ipairs(uv.getuid() == 0 and defaults.system_secrets or NONE) do
    hide(secret, secret, BUILT_IN)
  end
  for _, folder in ipairs(reach.state) do
    hide(folder, folder, { source = "built-in", rank = math.maxinteger })
  end
end

---What no user named never shows much more than it seems to, wherever its links lead.
---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param real string
local function is_modest(reach, policy, real)
  local _, home = places.home()
  if M.NEVER_SHARED[real] or real == "/tmp" or path.within(home, real) then
    return false
  end
  for hidden in pairs(reach.hidden) do
    if path.within(real, hidden) and not path.within(home, hidden) then
      return false
    end
  end
  return policy.show_home or not path.within(real, home)
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param target string
---@param reason pcsh.Reason
---@return string? real
local function show(reach, policy, target, reason)
  local root, origin = policy.project and policy.project.root, reason.origin
  local real, way = target, nil
  if target ~= root then
    real, way = links.resolve(target, origin.literal and { "/" } or reach.untrusted)
  end
  if not real and reason.mode == "rw" and links.follow(target) == target then
    reach.awaited[target] = reason
  end
  if
    not real
    or origin.rank == 0
      and reason.mode == "ro"
      and real ~= root
      and not is_modest(reach, policy, real)
  then
    return nil
  end
  local hidden, before = reach.hidden[real], reach.shown[real]
  if
    hidden
    and hidden.origin.rank > 0
    and hidden.origin.rank >= origin.rank
    and not path.within_any(real, reach.state)
  then
    return nil
  end
  reach.shown[real], reach.hidden[real] = before and before.mode == "rw" and before or reason, nil
  table.move(way or NONE, 1, #(way or NONE), #reach.links + 1, reach.links)
  return real
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
local function add_shown(reach, policy)
  local function add_list(list, mode, found)
    each_path(policy, list, function(target, rule, origin)
      found[#found + 1] =
        show(reach, policy, target, { list = list, rule = rule, origin = origin, mode = mode })
    end)
  end
  local function add_built_in(targets, rule, mode)
    local reason = {
      list = mode == "rw" and "allow_write" or "allow_read",
      rule = rule,
      origin = BUILT_IN,
      mode = mode,
    }
    for _, target in ipairs(targets) do
      show(reach, policy, assert(policies.expand(target)), reason)
    end
  end
  add_list("allow_write", "rw", reach.untrusted)
  add_list("allow_read", "ro", {})
  add_list("allow_sockets", "ro", reach.sockets)
  local project = policy.project and reach.shown[policy.project.root]
  add_built_in(
    { project and reach.repository },
    "the project's repository",
    project and project.mode
  )
  add_built_in(policy.conveniences and defaults.git_config or NONE, "git's config", "ro")
  if policy.on_host then
    add_built_in(defaults.system, "system folders", "ro")
  end
  if policy.on_host and policy.conveniences then
    local found = require("pcsh.policy.toolchains").find(
      os.getenv("PATH") or "",
      defaults.system,
      reach.untrusted
    )
    add_built_in(found, "toolchains on PATH", "ro")
  end
end

---@param policy pcsh.Policy
---@return pcsh.Reach?
---@return pcsh.Failure?
function M.find(policy)
  local spelled_home, home = places.home()
  local root, usual = policy.project and policy.project.root, home .. "/.local/share/pcsh"
  local reach = { shown = {}, hidden = {}, awaited = {}, sockets = {}, untrusted = { root } }
  reach.state = { places.data(), usual ~= places.data() and uv.fs_realpath(usual) or nil }
  reach.links = spelled_home ~= home and select(2, links.resolve(spelled_home, NONE)) or {}
  if root and host.file_kind(root .. "/.git") == "file" then
    reach.repository = require("pcsh.policy.git").outside_repository(root)
    reach.untrusted[2] = reach.repository
  end
  add_hidden(reach, policy)
  add_shown(reach, policy)
  for real in pairs(reach.shown) do
    if M.NEVER_SHARED[real] or path.within_any(real, reach.state) then
      return failure("refused", "%q is never shared with a sandbox; choose another folder", real)
    end
  end
  return reach
end

return M
