-- Lays one layer of rules over a policy, and remembers where each rule came from.

local base = require("pcsh.policy.base")

local M = {}

---The lists that name paths, not patterns.
local PATH_LISTS = { allow_read = true, allow_write = true, deny_read = true, allow_sockets = true }
M.PATH_LISTS = PATH_LISTS

---@param policy pcsh.Policy
---@param holder table where the list is
---@param name string
---@param values table
---@param origin pcsh.Origin
local function add_list(policy, holder, name, values, origin)
  local before = holder[name] or name == "quiet" and require("pcsh.policy.quiet").PATHS or {}
  local origins = policy.origins[name] or {}
  if values.replace then
    before, origins = {}, {}
  end
  -- A rule that comes again moves to the end, since among patterns the last that matches decides.
  local list, last_place = {}, {}
  for index, value in ipairs(values) do
    last_place[value], origins[value] = index, origin
  end
  for _, value in ipairs(before) do
    if not last_place[value] then
      list[#list + 1] = value
    end
  end
  for index, value in ipairs(values) do
    if last_place[value] == index then
      list[#list + 1] = value
    end
  end
  holder[name], policy.origins[name] = list, origins
  if values.replace and name == "allow_read" then
    policy.conveniences = false
  end
end

---@param policy pcsh.Policy
---@param name string
local function forget_written(policy, name)
  for index = #policy.written, 1, -1 do
    if policy.written[index].rule == name then
      table.remove(policy.written, index)
    end
  end
end

---@param policy pcsh.Policy
---@param holder table
---@param name string
---@param value any
---@param origin pcsh.Origin
local function add_rule(policy, holder, name, value, origin)
  local items = { value }
  if name == "hosts" then
    items = {}
    for _, key in ipairs(require("pcsh.lists").sorted_keys(value)) do
      local host_name = key:lower():gsub("(.)%.$", "%1")
      holder.hosts[host_name], items[#items + 1] = value[key], host_name
    end
  elseif type(value) == "table" and name ~= "parent_proxy" then
    items = value
    if value.replace then
      forget_written(policy, name)
    end
    add_list(policy, holder, name, value, origin)
  else
    forget_written(policy, name)
    holder[name] = value
  end
  local origins, written, holds_paths = policy.origins[name] or {}, policy.written, PATH_LISTS[name]
  local root = policy.project and policy.project.root
  policy.origins[name] = origins
  for _, item in ipairs(items) do
    origins[item] = origin
    item = holds_paths and base.expand(item, root) or item
    written[#written + 1] = {
      rule = name,
      value = item,
      source = origin.source,
      is_grant = origin.literal,
      is_pis = origin.is_pis,
      is_request = origin.is_request,
    }
  end
end

---@param policy pcsh.Policy
---@param layer pcsh.Layer|{ literal?: boolean, is_request?: boolean }
function M.add(policy, layer)
  policy.rank, policy.view, policy.patterns = policy.rank + 1, nil, nil
  local origin = { source = layer.source, rank = policy.rank, literal = layer.literal }
  origin.is_pis, origin.is_request = layer.is_pis, layer.is_request
  local denied = layer.filesystem and layer.filesystem.deny_write
  policy.denied_by_pi = denied and denied.replace and {} or policy.denied_by_pi
  for _, rule in ipairs(layer.is_pis and denied or {}) do
    policy.denied_by_pi[rule] = true
  end
  for name, value in pairs(layer.filesystem or {}) do
    add_rule(policy, policy, name, value, origin)
  end
  for name, values in pairs(layer.implied or {}) do
    add_list(policy, policy, name, values, origin)
  end
  for name, value in pairs(layer.network or {}) do
    add_rule(policy, policy.network, name, value, origin)
  end
  for _, name in ipairs({ "env", "allowed_registries", "require_limits", "weaker_isolation" }) do
    if layer[name] ~= nil then
      add_rule(policy, policy, name, layer[name], origin)
    end
  end
end

---Whether a rule would share the whole host, or what every sandbox has its own of.
---@param name string the list's
---@param rule string
---@return boolean
function M.is_never_shared(name, rule)
  local target = PATH_LISTS[name] and name ~= "deny_read" and base.expand(rule)
  local folder = target and require("pcsh.path").absolute(target:gsub("/%*%*$", "/"), "/")
  return require("pcsh.policy.defaults").never_shared[folder] == true
end

---Adds rules that follow from a switch, and that the user didn't write.
---@param policy pcsh.Policy
---@param name string
---@param values string[]
---@param origin pcsh.Origin
function M.extend(policy, name, values, origin)
  add_list(policy, policy, name, values, origin)
end

return M
