-- The rules in force, in words.

local base = require("pcsh.policy.base")
local defaults = require("pcsh.policy.defaults")
local text = require("pcsh.text")

local M = {}

-- stylua: ignore start
local LISTS = {
  "allow_read", "deny_read", "allow_write", "deny_write", "ask_write", "quiet", "allow_sockets",
  "allowed_domains", "denied_domains", "publish", "allowed_registries", "env",
}
local SWITCHES = { "allow_all_sockets", "ssh_agent", "require_limits", "weaker_isolation" }
-- stylua: ignore end

---What the lists leave unsaid.
local IMPLIED = {
  allow_read = { defaults.GIT_CONFIG, defaults.TOOLCHAINS },
  allow_write = { "the sandbox's own /tmp and home" },
  deny_write = { "pcsh's config and state", "the policy files", "git's hooks" },
  ask_write = { defaults.GIT_CONFIG },
}

local RISKS = {
  allow_all_sockets = "allowAllUnixSockets opens every socket of the host's in a visible folder;"
    .. " one such as Docker's leads out of the sandbox",
  weaker_isolation = "weaker_isolation lets commands run with no broker where none can be had;"
    .. " see `pcsh status`",
}

local WIDTH = 100

---@param policy pcsh.Policy
---@return { rule: string, value: any, source: string }[]
function M.entries(policy)
  local entries = {}
  local function add(rule, value, key)
    local origin = (policy.origins[rule] or {})[key or value]
    entries[#entries + 1] =
      { rule = rule, value = value, source = origin and origin.source or "built-in" }
  end
  for _, rule in ipairs(LISTS) do
    local values = policy[rule] or policy.network[rule] or require("pcsh.policy.quiet").PATHS
    local implied = (rule ~= "allow_read" or policy.conveniences) and IMPLIED[rule] or {}
    for _, list in ipairs({ implied, values }) do
      for _, value in ipairs(list) do
        local is_built_in = rule == "allow_read" and not (policy.origins[rule] or {})[value]
        if policy.show_home or not (is_built_in and value:find("^~")) then
          add(rule, value)
        end
      end
    end
  end
  local names = require("pcsh.lists").sorted_keys(policy.network.hosts)
  for _, name in ipairs(names) do
    add("hosts", name .. "=" .. policy.network.hosts[name], name)
  end
  local parent = policy.network.parent_proxy
  for _, key in ipairs(require("pcsh.lists").sorted_keys(parent or {})) do
    local url = assert(parent)[key]
    if type(url) == "string" then
      add("parent_proxy", key .. "=" .. require("pcsh.net.proxies").without_passwords(url), parent)
    end
  end
  for _, rule in ipairs(SWITCHES) do
    if policy[rule] then
      add(rule, true)
    end
  end
  return entries
end

---@param policy pcsh.Policy
---@return { path: string, exists: boolean }[]
function M.files(policy)
  local root, files = policy.project and policy.project.root, {}
  local paths = { base.pi_file(), require("pcsh.places").config() .. "/init.lua" }
  paths[3], paths[4] = root and root .. "/.pi/sandbox.json", root and root .. "/pcsh.lua"
  for index, file in ipairs(paths) do
    files[index] = { path = file, exists = require("pcsh.host").file_kind(file) ~= nil }
  end
  return files
end

---@param policy pcsh.Policy
---@return string[]
function M.warnings(policy)
  local view = require("pcsh.policy.view").of(policy)
  local of_view = view and require("pcsh.policy.warnings").of_view(view) or {}
  local warnings = require("pcsh.lists").join(policy.warnings, of_view)
  for _, rule in ipairs(SWITCHES) do
    if policy[rule] and RISKS[rule] then
      warnings[#warnings + 1] = RISKS[rule]
    end
  end
  return warnings
end

---@param lines string[]
---@param entries table[]
local function add_entries(lines, entries)
  local last = {}
  for _, entry in ipairs(entries) do
    local value = text.escape(tostring(entry.value))
    if entry.rule ~= last.rule then
      lines[#lines + 1] = "\n" .. entry.rule
    end
    if entry.rule ~= last.rule or entry.source ~= last.source then
      lines[#lines + 1] = ("  %s: %s"):format(text.escape(entry.source), value)
    elseif #lines[#lines] + #value + 3 > WIDTH then
      lines[#lines] = lines[#lines] .. ","
      lines[#lines + 1] = "    " .. value
    else
      lines[#lines] = lines[#lines] .. ", " .. value
    end
    last = entry
  end
end

---@param policy pcsh.Policy
---@return string
function M.rules(policy)
  local lines = { "Config files, later over earlier" }
  for _, file in ipairs(M.files(policy)) do
    lines[#lines + 1] = "  " .. text.escape(file.path) .. (file.exists and "" or " (absent)")
  end
  add_entries(lines, M.entries(policy))
  for index, warning in ipairs(M.warnings(policy)) do
    lines[#lines + 1] = (index == 1 and "\n" or "") .. "warning: " .. text.escape(warning)
  end
  return table.concat(lines, "\n")
end

return M
