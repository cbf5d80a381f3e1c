-- Finds the user's layers, and lays them over the built-in rules in their order.

local base = require("pcsh.policy.base")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local layers = require("pcsh.policy.layers")

local FILE_LISTS = { "allow_read", "deny_read", "allow_write", "deny_write", "ask_write" }

---@param config pcsh.Layers
---@return pcsh.PiFiles?
---@return pcsh.Failure?
local function read_pi_files(config)
  local has_global, refusal = require("pcsh.config").users_exists(base.pi_file())
  if refusal then
    return nil, refusal
  elseif config.project_json or has_global then
    return require("pcsh.policy.pi_files").read(base.pi_file(), config.project_json)
  end
  return { displaced = {}, settings = {}, warnings = {} }
end

---@param rule string absolute
---@return boolean
local function names_something(rule)
  if host.file_kind(rule) then
    return true
  end
  local globs = require("pcsh.policy.globs")
  for _, match in ipairs((globs.expand(rule, globs.top_to_open(rule)))) do
    if host.file_kind(match) then
      return true
    end
  end
  return false
end

---A path in a request starts from the current folder, and one that is to be opened must exist. One
---that is to be hidden, and begins with a name, may be meant from the project's top too.
---@param name string
---@param rules table
---@param project? pcsh.Project
---@return table? paths
---@return pcsh.Failure?
local function request_paths(name, rules, project)
  local paths, current = { replace = rules.replace }, host.real_path(".") or "/"
  for _, rule in ipairs(rules) do
    local here = assert(base.expand(rule, current))
    paths[#paths + 1] = here
    if name == "deny_read" then
      local says_where = rule:find("^%.%.?%f[/%z]")
      local from_top = not says_where and base.expand(rule, project and project.root)
      paths[#paths + 1] = from_top ~= here and from_top or nil
    elseif rule == "" or not names_something(here) then
      local message = "cannot allow %q: there is no such file or folder%s"
      return failure(
        "bad_request",
        message,
        rule,
        name == "allow_write" and "; make it first" or ""
      )
    end
  end
  return paths
end

---@param request table
---@param project? pcsh.Project
---@return pcsh.Layer?
---@return pcsh.Failure?
local function request_layer(request, project)
  local filesystem = {}
  for name, rules in pairs(request.filesystem or {}) do
    local refusal
    if layers.PATH_LISTS[name] then
      rules, refusal = request_paths(name, rules, project)
    end
    if refusal then
      return nil, refusal
    end
    filesystem[name] = rules
  end
  if filesystem.ssh_agent and not host.file_kind(os.getenv("SSH_AUTH_SOCK") or "") then
    return failure("bad_request", "no SSH agent runs here; start one, or set SSH_AUTH_SOCK")
  end
  return {
    source = "this run",
    is_request = true,
    filesystem = filesystem,
    network = request.network,
  }
end

---Paths are mounted or covered when a run starts, and no tree is searched for them.
---@param name string
---@param rule string
---@return string? why it can't be in that list
local function fault_in(name, rule)
  if require("pcsh.policy.globs").needs_search(rule, name == "deny_read") then
    return '"**" may only end a path; name each folder, or use "*"'
  elseif layers.is_never_shared(name, rule) then
    return "that is never shared with a sandbox; choose another folder"
  end
end

---@param ... pcsh.Layer[]
---@return pcsh.Failure?
local function check_paths(...)
  for _, group in ipairs({ ... }) do
    for _, layer in ipairs(group) do
      for name, rules in pairs(layer.filesystem or {}) do
        for _, rule in ipairs(layers.PATH_LISTS[name] and rules or {}) do
          local fault = fault_in(name, rule)
          if fault then
            local message = "%s: %s cannot hold %q: %s"
            return failure.new("bad_config", message, layer.source, name, rule, fault)
          end
        end
      end
    end
  end
end

---@param policy pcsh.Policy
---@param ... pcsh.Layer[]
local function add_all(policy, ...)
  for _, group in ipairs({ ... }) do
    for _, layer in ipairs(group) do
      layers.add(policy, layer)
    end
  end
end

---Many a sandbox.json spells out the defaults, which are then no wish for these folders.
---@param policy pcsh.Policy
local function forget_spelled_defaults(policy)
  local origins, mentions = policy.origins.allow_read, {}
  for _, written in ipairs(policy.written) do
    local is_luas = written.rule == "allow_read" and not written.is_pis
    mentions[written.value] = is_luas or mentions[written.value]
  end
  for _, rule in ipairs({ "~/.config", "~/.local" }) do
    origins[rule] = mentions[base.expand(rule)] and origins[rule] or nil
  end
end

---@param policy pcsh.Policy
---@param mode? string
local function add_home_mount(policy, mode)
  policy.show_home = mode ~= "none"
  if mode == "none" and policy.origins.allow_read then
    forget_spelled_defaults(policy)
  elseif mode == "ro" or mode == "rw" then
    policy.rank = policy.rank + 1
    local origin = { source = "--home-mount " .. mode, rank = policy.rank }
    layers.extend(policy, mode == "ro" and "allow_read" or "allow_write", { "~" }, origin)
  end
end

---@param policy pcsh.Policy
local function add_grants(policy)
  local always, session = base.grant_files(policy.machine)
  if host.file_kind(always) or session and host.file_kind(session) then
    add_all(policy, require("pcsh.policy.grants").layers(policy))
  end
end

---@param policy pcsh.Policy
local function open_ssh_agent(policy)
  local socket, origin = os.getenv("SSH_AUTH_SOCK") or "", policy.origins.ssh_agent[true]
  if socket:sub(1, 1) == "/" then
    layers.extend(policy, "allow_sockets", { socket }, origin)
    layers.extend(policy, "env", { "SSH_AUTH_SOCK" }, origin)
  end
  layers.extend(policy, "allow_read", { "~/.ssh/known_hosts" }, origin)
end

---@param policy pcsh.Policy
local function warn_of_slips(policy)
  local root = policy.project and policy.project.root
  for _, name in ipairs(FILE_LISTS) do
    local origins = policy.origins[name]
    for _, rule in ipairs(origins and policy[name] or {}) do
      local origin = origins[rule]
      local slip = origin
        and not origin.literal
        and (rule:find("^[/!$]") or rule:find("{", 1, true))
        and require("pcsh.policy.slips")(name, rule, root)
      if slip then
        local text =
          require("pcsh.text").format("%s: in %s, %q %s", origin.source, name, rule, slip)
        table.insert(policy.warnings, text)
      end
    end
  end
end

---@param request table
---@param config pcsh.Layers
---@param project? pcsh.Project
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
---@return pcsh.Policy?
---@return pcsh.Failure?
return function(request, config, project, machine, definition)
  local defined = definition and definition.layers or {}
  local pi, unreadable = read_pi_files(config)
  local own, unfit = request_layer(request, project)
  local refusal = unreadable or unfit or check_paths(config.user, config.project, defined, { own })
  if not pi or refusal then
    return nil, refusal
  end
  local policy = base.builtin(project, pi.displaced)
  base.set_place(policy, request, machine, definition)
  policy.pi, policy.warnings = pi.settings, require("pcsh.lists").join(policy.warnings, pi.warnings)
  add_all(policy, { pi.global }, config.user, { pi.project }, config.project, defined)
  warn_of_slips(policy)
  policy.home_mount = base.home_mount(machine, definition)
  add_home_mount(policy, policy.home_mount)
  add_grants(policy)
  add_all(policy, { own })
  if policy.ssh_agent then
    open_ssh_agent(policy)
  end
  local origins = policy.origins
  if origins.allowed_domains or origins.denied_domains or origins.hosts or origins.publish then
    refusal = require("pcsh.policy.network").validate(policy)
  end
  return not refusal and policy or nil, refusal
end
