-- What the user has allowed, by a prompt or by `pcsh allow`.
-- A machine has a store of its own for the grants that last until it stops.

local uv = require("pcsh.late_uv")
local base = require("pcsh.policy.base")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local store = require("pcsh.policy.grant_store")

local M = {}

---@alias pcsh.Access "read"|"write"|"net"
---@alias pcsh.Scope "session"|"project"|"always"

local LISTS = {
  read = { "filesystem", "allow_read" },
  write = { "filesystem", "allow_write" },
  net = { "network", "allowed_domains" },
}

---@param grants pcsh.Grant[]
---@param source string
---@return pcsh.Layer
function M.layer(grants, source)
  local layer = { source = source, literal = true, filesystem = {}, network = {} }
  for _, grant in ipairs(grants) do
    local section, name = layer[LISTS[grant.kind][1]], LISTS[grant.kind][2]
    local list = section[name] or {}
    section[name], list[#list + 1] = list, grant.target
  end
  return layer
end

---A grant only widens, so a file that can't be read costs a warning, not the run.
---@param policy pcsh.Policy
---@return pcsh.Layer[]
function M.layers(policy)
  local project, machine, warnings = policy.project, policy.machine, policy.warnings
  local always, session = base.grant_files(machine)
  local backend = machine
    and host.file_kind(assert(session))
    and require("pcsh.machines").backend_of(machine)
  local is_running = machine and backend and backend.state(machine).status == "running"
  local layers, laid = {}, {}
  policy.grants_at_start = laid
  for _, file in ipairs({ always, is_running and session or nil }) do
    local grants, refusal = store.read(file)
    if refusal then
      warnings[#warnings + 1] = refusal.message .. "; its grants are left out"
    end
    local mine = {}
    for _, grant in ipairs(grants or {}) do
      local is_here = not grant.project or grant.project == (project and project.root or "")
      if is_here and (policy.on_host or not grant.host_only) then
        mine[#mine + 1], laid[#laid + 1] = grant, grant
      end
    end
    layers[#layers + 1] = M.layer(mine, file == always and file or "this session")
  end
  return layers
end

---@param scope pcsh.Scope
---@param policy pcsh.Policy
---@return string? file
---@return string? project
local function place(scope, policy)
  local always, session = base.grant_files(policy.machine)
  local root = policy.project and policy.project.root or ""
  if scope == "session" then
    return session, root
  end
  return always, scope == "project" and root or nil
end

---@param kind pcsh.Access
---@param target string
---@param policy pcsh.Policy
local function lay(kind, target, policy)
  require("pcsh.policy.layers").add(
    policy,
    M.layer({ { kind = kind, target = target } }, "a prompt")
  )
end

---Stores a grant, and adds it to the policy. A session with no machine is just this policy's life.
---@param kind pcsh.Access
---@param target string a path without links, or a host
---@param scope pcsh.Scope
---@param policy pcsh.Policy
---@param host_only? boolean
---@return true?
---@return pcsh.Failure?
function M.add(kind, target, scope, policy, host_only)
  local file, project = place(scope, policy)
  local grant = { kind = kind, target = target, project = project, host_only = host_only or nil }
  lay(kind, target, policy)
  if file and not utf8.len(target) then
    return failure("bad_request", "cannot store a grant for %q: its path is not UTF-8", target)
  elseif file and not utf8.len(project or "") then
    local message = "cannot store a grant for the project %q: its path is not UTF-8; rename it, or"
      .. " use --global"
    return failure("bad_request", message, project)
  end
  local refusal = file and select(2, store.set(file, grant, true))
  return not refusal or nil, refusal
end

---@param kind pcsh.Access
---@param target string
---@param scope pcsh.Scope
---@param policy pcsh.Policy
---@return boolean? was_there
---@return pcsh.Failure?
function M.remove(kind, target, scope, policy)
  local file, project = place(scope, policy)
  if not file or not host.file_kind(file) then
    return false
  end
  return store.set(file, { kind = kind, target = target, project = project }, false)
end

---@param scope pcsh.Scope
---@param policy pcsh.Policy
---@return pcsh.Grant[]
local function stored_in(scope, policy)
  local found, file, project = {}, place(scope, policy)
  for _, grant in ipairs(file and store.read(file) or {}) do
    found[#found + 1] = grant.project == project and grant or nil
  end
  return found
end

---@param kind pcsh.Access
---@param scope pcsh.Scope
---@param policy pcsh.Policy
---@return string[]
function M.targets(kind, scope, policy)
  local found = {}
  for _, grant in ipairs(stored_in(scope, policy)) do
    found[#found + 1] = grant.kind == kind and grant.target or nil
  end
  return found
end

---@param kind pcsh.Access
---@param target string
---@param scope pcsh.Scope
---@param policy pcsh.Policy
---@return boolean is_stored
function M.has(kind, target, scope, policy)
  return require("pcsh.lists").has(M.targets(kind, scope, policy), target)
end

---@param kind pcsh.Access
---@param target string
---@return string[] roots of the projects that have this grant
function M.projects_with(kind, target)
  local roots = {}
  for _, grant in ipairs(store.read((base.grant_files())) or {}) do
    local is_it = grant.kind == kind and grant.target == target and grant.project ~= ""
    roots[#roots + 1] = is_it and grant.project or nil
  end
  return roots
end

---@param kind pcsh.Access
---@param target string
---@param policy pcsh.Policy
---@return boolean
local function was_laid(kind, target, policy)
  for _, grant in ipairs(policy.grants_at_start or {}) do
    if grant.kind == kind and grant.target == target then
      return true
    end
  end
  return (policy.origins[LISTS[kind][2]] or {})[target] ~= nil
end

---@param grant pcsh.Grant
---@param kind pcsh.Access
---@param target string
local function covers(grant, kind, target)
  if grant.kind ~= kind and not (grant.kind == "write" and kind == "read") then
    return false
  elseif kind == "net" then
    return grant.target == target
  end
  return require("pcsh.path").within(target, grant.target)
    and not require("pcsh.places").is_own_inside(grant.target)
end

---Takes in a grant that another run has stored since this policy was laid, for the target or a
---folder above it. One that the policy had already is overruled by a later rule or a replaced list,
---and stays so.
---@param kind pcsh.Access
---@param target string
---@param policy pcsh.Policy
function M.adopt(kind, target, policy)
  for _, scope in ipairs({ "session", "project", "always" }) do
    for _, grant in ipairs(stored_in(scope, policy)) do
      local applies = (policy.on_host or not grant.host_only) and covers(grant, kind, target)
      if applies and not was_laid(grant.kind, grant.target, policy) then
        lay(grant.kind, grant.target, policy)
        return
      end
    end
  end
end

---@param machine pcsh.Machine
function M.end_session(machine)
  uv.fs_unlink(assert(select(2, base.grant_files(machine))))
end

return M
