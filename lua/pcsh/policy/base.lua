-- What a policy holds, the built-in one, and where the other layers are kept.

local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = { PI_FILE_IN_HOME = "/.pi/agent/sandbox.json" }

local SLASH, STAR = ("/*"):byte(1, 2)

---@class pcsh.Origin
---@field source string
---@field rank integer of two rules for one path, the higher wins
---@field literal? boolean whether its paths are exact: no wildcards, and no links
---@field is_pis? boolean whether it is a sandbox.json
---@field is_request? boolean whether it is the run's own request

---@class pcsh.NetworkRules
---@field allowed_domains string[]
---@field denied_domains string[]
---@field publish (string|integer)[]
---@field hosts table<string, string>
---@field parent_proxy? table as in sandbox.json

---Lists hold their rules as they were written.
---@class pcsh.Policy
---@field project? pcsh.Project
---@field project_inode? integer of its root, when the policy was laid
---@field machine? pcsh.Machine
---@field on_host boolean whether the image is `host`
---@field allow_read string[]
---@field allow_write string[]
---@field deny_read string[]
---@field deny_write string[]
---@field denied_by_pi table<string, true> the lines of deny_write that a sandbox.json has
---@field ask_write string[]
---@field quiet? string[] absent for the built-in list
---@field allow_sockets string[]
---@field allow_all_sockets? boolean
---@field ssh_agent? boolean
---@field network pcsh.NetworkRules
---@field env string[] names of variables that come from the host
---@field allowed_registries string[]
---@field require_limits? boolean
---@field weaker_isolation? boolean
---@field grants_at_start? pcsh.Grant[] the stored ones that were laid
---@field conveniences boolean whether git's config and the toolchains on PATH are shown
---@field show_home boolean whether the built-in rules show anything of home but the project
---@field home_mount? string the machine's
---@field origins table<string, table<any, pcsh.Origin>> by list and rule; none for a built-in rule
---@field written pcsh.WrittenRule[]
---@field rank integer of the last layer
---@field pi { enabled?: boolean, sandbox_user_shell?: boolean, prompt_timeout_seconds?: number }
---@field warnings string[]
---@field view? pcsh.View made on first use
---@field once_hidden? table<string, pcsh.Reason> what deny_read has come to in any view so far
---@field patterns? pcsh.Patterns made on first use
---@field minds_case? table<string, boolean> for each folder that was tried

---@param project? pcsh.Project
---@param displaced? table<string, true> the lists that a sandbox.json has
---@return pcsh.Policy
function M.builtin(project, displaced)
  local function base(name)
    return displaced and displaced[name] and {} or defaults.shared_with_pi[name]
  end
  local moved, is_relative = M.moved_pi_folder()
  return {
    project = project,
    project_inode = project and select(2, host.place_of(project.root)),
    on_host = true,
    allow_read = base("allow_read"),
    allow_write = base("allow_write"),
    deny_read = lists.join(
      base("deny_read"),
      defaults.private,
      { moved and moved .. "/auth.json" }
    ),
    deny_write = base("deny_write"),
    denied_by_pi = {},
    ask_write = defaults.ask_write,
    allow_sockets = {},
    network = {
      allowed_domains = base("allowed_domains"),
      denied_domains = {},
      publish = {},
      hosts = {},
    },
    env = defaults.env,
    allowed_registries = defaults.allowed_registries,
    conveniences = true,
    show_home = true,
    origins = {},
    written = {},
    rank = 0,
    pi = {},
    warnings = { is_relative and "PI_CODING_AGENT_DIR is ignored, since it is relative" or nil },
  }
end

---Notes where the run is to be.
---@param policy pcsh.Policy
---@param request table
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
function M.set_place(policy, request, machine, definition)
  local record = machine and machine.record or definition or request
  policy.machine, policy.on_host = machine, (record.image or "host") == "host"
end

---@param rule string
---@param base? string what a relative rule starts from
---@return string? path none for a relative rule without a base
function M.expand(rule, base)
  if rule == "~" or rule:sub(1, 2) == "~/" then
    rule = places.home() .. rule:sub(2)
  elseif rule:sub(1, 1) ~= "/" then
    return base and (rule == "." and base or path.absolute(rule, base))
  end
  local is_tidy = rule:byte(-1) ~= SLASH
    and not rule:find("//", 1, true)
    and not (rule:find("/.", 1, true) and rule:find("/%.%.?%f[/%z]"))
  return is_tidy and rule or path.absolute(rule, "/")
end

---The host's variables of these names, where a final `*` matches any ending.
---@param ... string[]
---@return table<string, string>
function M.variables(...)
  local env, present = {}, host.environment()
  for _, names in ipairs({ ... }) do
    for _, name in ipairs(names) do
      if name:byte(-1) == STAR then
        local prefix = name:sub(1, -2)
        for candidate, value in pairs(present) do
          env[candidate] = candidate:sub(1, #prefix) == prefix and value or env[candidate]
        end
      else
        env[name] = present[name]
      end
    end
  end
  return env
end

---A relative one would be in the project, where a sandbox may have written it.
---@return string? folder
---@return boolean? is_relative
function M.moved_pi_folder()
  local named = os.getenv("PI_CODING_AGENT_DIR") or ""
  local folder = M.expand(named)
  return folder, named ~= "" and not folder
end

---@return string
function M.pi_file()
  local moved = M.moved_pi_folder()
  return moved and moved .. "/sandbox.json" or places.home() .. M.PI_FILE_IN_HOME
end

---@return string[] files a new list of git's global config, at its usual places
function M.git_configs()
  local home = places.home()
  return { home .. "/.gitconfig", home .. "/.config/git/config" }
end

---A definition's may have changed since its machine was made.
---@param machine? pcsh.Machine
---@param definition? pcsh.Definition
---@return string?
function M.home_mount(machine, definition)
  if not definition or definition.origin == "builtin" then
    return machine and machine.record and machine.record.home_mount
  end
  local backend = require("pcsh.backends").find(definition.backend)
  return definition.home_mount or backend and backend.usual_home_mount
end

---@param machine? pcsh.Machine
---@return string always
---@return string? session
function M.grant_files(machine)
  return places.data() .. "/grants.json", machine and machine.folder .. "/grants.json"
end

return M
