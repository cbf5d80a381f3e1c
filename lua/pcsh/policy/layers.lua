-- Lays the user's rules over the built-in ones, and remembers where each came from.

local failure = require("pcsh.failure")
local host = require("pcsh.host")
local policies = require("pcsh.policy")

local M = {}

local PATH_LISTS = { allow_read = true, allow_write = true, deny_read = true, allow_sockets = true }

---@param policy pcsh.Policy
---@param holder table where the list is
---@param name string
---@param values table
---@param origin pcsh.Origin
local function add_list(policy, holder, name, values, origin)
  local before = holder[name] or name == "quiet" and require("pcsh.policy.quiet").PATHS or {}
  local list = values.replace and {} or table.move(before, 1, #before, 1, {})
  local origins = not values.replace and policy.origins[name] or {}
  for _, value in ipairs(values) do
    -- Moved to the end, since among patterns the last one that matches decides.
    for index = #list, 1, -1 do
      local _ = list[index] == value and table.remove(list, index)
    end
    list[#list + 1], origins[value] = value, origin
  end
  holder[name], policy.origins[name] = list, origins
  if values.replace and name == "allow_read" then
    policy.conveniences = false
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
    for key, address in pairs(value) do
      holder.hosts[key], items[#items + 1] = address, key
    end
  elseif type(value) == "table" and name ~= "parent_proxy" then
    items = value
    add_list(policy, holder, name, value, origin)
  else
    holder[name] = value
  end
  policy.origins[name] = policy.origins[name] or {}
  local root = policy.project and policy.project.root
  for _, item in ipairs(items) do
    policy.origins[name][item] = origin
    item = PATH_LISTS[name] and policies.expand(item, root) or item
    table.insert(policy.written, { rule = name, value = item, source = origin.source })
  end
end

---@param policy pcsh.Policy
---@param layer pcsh.Layer|{ literal?: boolean }
function M.add(policy, layer)
  policy.rank, policy.view, policy.patterns = policy.rank + 1, nil, nil
  local origin = { source = layer.source, rank = policy.rank, literal = layer.literal }
  for name, value in pairs(layer.filesystem or {}) do
    add_rule(policy, policy, name, value, origin)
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

---@param policy pcsh.Policy
---@param mode? "ro"|"rw"|"none"
local function add_home_mount(policy, mode)
  policy.show_home = mode ~= "none"
  if mode == "ro" or mode == "rw" then
    policy.rank = policy.rank + 1
    local origin = { source = "--home-mount " .. mode, rank = policy.rank }
    add_list(policy, policy, mode == "ro" and "allow_read" or "allow_write", { "~" }, origin)
  end
end

---A path in a request starts from the current folder, and one that is to be opened must exist.
---@param request table
---@return pcsh.Layer?
---@return pcsh.Failure?
local function request_layer(request)
  local filesystem, current = {}, require("luv").cwd() or "/"
  for name, rules in pairs(request.filesystem or {}) do
    filesystem[name] = PATH_LISTS[name] and { replace = rules.replace } or rules
    for index, rule in ipairs(PATH_LISTS[name] and rules or {}) do
      local target = assert(policies.expand(rule, current))
      if name ~= "deny_read" and (rule == "" or not host.file_kind(target)) then
        return failure("bad_request", "cannot allow %q: there is no such file or folder", rule)
      end
      filesystem[name][index] = target
    end
  end
  if filesystem.ssh_agent and not host.file_kind(os.getenv("SSH_AUTH_SOCK") or "") then
    return failure("bad_request", "no SSH agent runs here; start one, or set SSH_AUTH_SOCK")
  end
  return { source = "this run", filesystem = filesystem, network = request.network }
end

---@param policy pcsh.Policy
local function open_ssh_agent(policy)
  local socket, origin = os.getenv("SSH_AUTH_SOCK"), policy.origins.ssh_agent[true]
  add_list(policy, policy, "allow_sockets", { socket }, origin)
  add_list(policy, policy, "allow_read", { "~/.ssh/known_hosts" }, origin)
  add_list(policy, policy, "env", { "SSH_AUTH_SOCK" }, origin)
end

---@param config pcsh.Layers
---@return pcsh.PiFiles?
---@return pcsh.Failure?
local function read_pi_files(config)
  if config.project_json or host.file_kind(policies.pi_file()) then
    return require("pcsh.policy.pi_files").read(policies.pi_file(), config.project_json)
  end
  return { displaced = {}, settings = {}, warnings = {} }
end

---@param request table
---@param config pcsh.Layers
---@param project? pcsh.Project
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
---@return pcsh.Policy?
---@return pcsh.Failure?
function M.stack(request, config, project, machine, definition)
  local pi, refusal = read_pi_files(config)
  local own
  if pi then
    own, refusal = request_layer(request)
  end
  if not pi or not own then
    return nil, refusal
  end
  local policy = policies.builtin(project, pi.displaced)
  policy.pi, policy.warnings = pi.settings, pi.warnings
  local function add_all(layers)
    for _, layer in ipairs(layers or {}) do
      M.add(policy, layer)
    end
  end
  add_all({ pi.global })
  add_all(config.user)
  add_all({ pi.project })
  add_all(config.project)
  add_all(definition and definition.layers)
  add_home_mount(policy, machine and machine.record and machine.record.home_mount)
  local always, session = policies.grant_files(machine)
  if host.file_kind(always) or session and host.file_kind(session) then
    add_all(require("pcsh.policy.grants").layers(project, machine, policy.warnings))
  end
  M.add(policy, own)
  if policy.ssh_agent then
    open_ssh_agent(policy)
  end
  return policy
end

return M
