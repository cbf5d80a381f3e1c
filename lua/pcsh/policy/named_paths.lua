-- The paths that rules name on the disk as it is now, and those that deny_read hides for them.

local uv = require("pcsh.late_uv")
local base = require("pcsh.policy.base")
local defaults = require("pcsh.policy.defaults")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")
local stores = require("pcsh.policy.stores")

local M = {
  BUILT_IN = { source = "built-in", rank = 0 },
  FINAL = { source = "built-in", rank = math.maxinteger },
}

local NONE = {}

---Calls `visit` for each path that a rule names. Of the built-in ones, most don't exist.
---@param policy pcsh.Policy
---@param rules string[]
---@param origins table<string, pcsh.Origin>
---@param visit fun(target: string, rule: string, origin: pcsh.Origin, glob?: string, shut?: true)
---@param hides? boolean whether a command gains by making a rule name less
function M.each(policy, rules, origins, visit, hides)
  local root = policy.project and policy.project.root
  for _, rule in ipairs(host.without_missing(rules, places.home(), origins)) do
    local origin, target = origins[rule], base.expand(rule, root)
    local is_glob = target and origin and not origin.literal and rule:find("[%*%?%[]")
    -- Where a command could make a file of the rule's very name, that must not stand for the rule.
    if target and is_glob and (hides or target:find("/%*%*$") or not host.file_kind(target)) then
      local globs = require("pcsh.policy.globs")
      local start = rule:find("^~") and places.home() or not rule:find("^/") and root or nil
      local top = hides and globs.plain_top(target, start) or globs.top_to_open(target, root)
      local glob = globs.has_wildcard(target:gsub("/%*%*$", ""):sub(#top + 1)) and target or nil
      local matches, closed = globs.expand(target, top)
      for _, match in ipairs(matches) do
        visit(match, rule, origin, glob)
      end
      for _, folder in ipairs(hides and closed or NONE) do
        visit(folder, rule, origin, glob, true)
      end
    elseif target then
      visit(target, rule, origin or M.BUILT_IN)
    end
  end
end

---A store that has been moved into its usual one has no entry of its own.
---@param reach pcsh.Reach
---@param secret pcsh.Store
---@return string? folder
local function hidden_store_of(reach, secret)
  local folder = assert(secret.folder)
  local store = reach.hidden[folder] and folder or host.real_path(assert(base.expand(secret.usual)))
  return store and reach.hidden[store] and path.within(folder, store) and store or nil
end

---A grant has the paths looked up afresh, and a command may have removed a rule's link by then.
---@param reach pcsh.Reach
---@param policy pcsh.Policy
local function keep_hidden(reach, policy)
  local once = policy.once_hidden or {}
  for real, reason in pairs(reach.hidden) do
    once[real] = reason
  end
  for real, reason in pairs(policy.once_hidden or NONE) do
    reach.hidden[real] = reason
  end
  policy.once_hidden = once
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
function M.add_hidden(reach, policy)
  local function hide(target, rule, origin, _, is_unlisted)
    local found = host.real_path(target)
    local real = found or require("pcsh.closed_folders").above(target)
    local is_closed = real and (is_unlisted or not found)
    if real and is_closed and require("pcsh.closed_folders").is_users(real) then
      table.insert(reach.closed, real)
    elseif real and is_closed and policy.on_host and not uv.fs_access(real, "X") then
      -- No command gets in either, and a cover would pass for an empty folder.
      return
    elseif real and is_unlisted then
      reach.unlisted[real] = rule
    end
    reach.linked[#reach.linked + 1] = found and found ~= target and target or nil
    local before = reach.hidden[real]
    if real and not (before and before.origin.rank > origin.rank) then
      reach.hidden[real] = { list = "deny_read", rule = rule, origin = origin }
    end
  end
  M.each(policy, policy.deny_read, policy.origins.deny_read or NONE, hide, true)
  for _, store in ipairs(stores.moved()) do
    local target = store.real or store.named
    if not (policy.project and path.within(target, policy.project.root)) then
      hide(target, store.rule, M.BUILT_IN)
      local reason = reach.hidden[target] or {}
      reason.usual = store.usual
    end
  end
  if host.uid == 0 then
    M.each(policy, defaults.system_secrets, NONE, hide)
    for _, folder in ipairs(require("pcsh.policy.kernel_mounts")()) do
      hide(folder, folder, M.BUILT_IN)
    end
  end
  for _, secret in ipairs(stores.linked_secrets()) do
    local already, store = reach.hidden[secret.real], hidden_store_of(reach, secret)
    if already then
      -- No one store opens what another rule or store hides too.
      already.store = already.store == store and store or nil
    elseif store then
      hide(secret.real or secret.named, secret.rule, M.BUILT_IN)
      local reason = reach.hidden[secret.real] or {}
      reason.store = store
    end
  end
  for _, folder in ipairs(reach.state) do
    reach.hidden[folder] = { list = "deny_read", rule = folder, origin = M.FINAL }
  end
  keep_hidden(reach, policy)
end

---A path must not be shown where deny_read may name a part of it that could not be found.
---@param reach pcsh.Reach
---@param shown string
---@param is_writable boolean
---@return nil
---@return pcsh.Failure?
function M.refuse_unseen(reach, shown, is_writable)
  for _, closed in ipairs(reach.closed) do
    if path.within(shown, closed) or is_writable and path.within(closed, shown) then
      local remedy = require("pcsh.closed_folders").remedy(closed)
      return failure("refused", "deny_read can't look into a closed folder; %s", remedy)
    end
  end
  for folder, rule in pairs(reach.unlisted) do
    if path.within(shown, folder) then
      local message = "deny_read %q can't list %s; name the paths there without a wildcard"
      return failure("refused", message, rule, folder)
    end
  end
end

---@param target string
---@return boolean whether every sandbox has that entry of /dev
function M.is_own_device(target)
  local name = target:match("^/dev/(.*)")
  local is_node = name and require("pcsh.lists").has(defaults.devices, name)
  return is_node or name == "pts" or defaults.device_links[name] ~= nil
end

return M
