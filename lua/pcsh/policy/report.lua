-- The policy in words: the rules in force, and how to allow what was blocked.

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

---@param entry pcsh.Blocked|pcsh.Decision
---@param is_elsewhere? boolean whether the user may be in another folder than pcsh
---@return string
function M.remedy(entry, is_elsewhere)
  local list, pattern = entry.rule:match("^(%S+) (.*)$")
  if entry.kind == "socket" then
    return "to allow it, add `" .. text.command_line({ "--allow-socket", entry.target }) .. "`"
  elseif list == "deny_write" then
    local lines = require("pcsh.policy.globs").exceptions(pattern, entry.target)
    for index, line in ipairs(lines) do
      lines[index] = ("%q"):format(line):gsub("\n", "n")
    end
    return ("to allow it, add %s to deny_write"):format(table.concat(lines, ", "))
  elseif list == "denied_domains" then
    return "to allow it, take that rule out"
  end
  if (pattern or ""):find("^" .. require("pcsh.policy.patterns").UNSURE) then
    return "run the command again"
  end
  local closed = (pattern or ""):match("^" .. require("pcsh.policy.git_patterns").CLOSED .. "(.*)")
  if closed then
    return require("pcsh.closed_folders").remedy(closed) .. " on the host"
  end
  local file_policy = require("pcsh.policy.files")
  local is_possible = entry.kind == "net" or file_policy.is_possible(entry.kind, entry.target)
  -- `pcsh allow` would follow the link.
  local is_link = pattern == require("pcsh.policy.git_patterns").LINKS
  local is_shareable = entry.target ~= "/"
    and not require("pcsh.policy.placement").is_kernels(entry.target)
  if not is_possible and is_shareable then
    return ("you can't %s it on the host either"):format(entry.kind)
  elseif list == "protected" or is_link or not is_possible then
    return "run it on the host"
  end
  local project = require("pcsh.config.state").find_project()
  local command = text.command_line({
    "pcsh",
    "allow",
    entry.kind,
    entry.rule:match("^resolves to (%S+),") or entry.target,
    not project and "--global" or nil,
  })
  local where = project and is_elsewhere and " in " .. project.root or ""
  return ("to allow it, run `%s`%s"):format(command, where)
end

---@param entry pcsh.Blocked
---@param next_step string
local function blocked_line(entry, next_step)
  return text.escape(
    ("blocked: %s %s (%s); %s"):format(entry.kind, entry.target, entry.rule, next_step)
  )
end

---One line: what was blocked, by which rule, and the way to allow it.
---@param entry pcsh.Blocked
---@return string
function M.advice(entry)
  return blocked_line(entry, M.remedy(entry))
end

---@param entry pcsh.Blocked a hidden path that a failed command names
---@param is_elsewhere? boolean
---@return string
function M.suspicion(entry, is_elsewhere)
  local line = "the command names %s, which is hidden (%s); %s"
  return text.escape(line:format(entry.target, entry.rule, M.remedy(entry, is_elsewhere)))
end

---A model has no flags to add, and must not take the remedy for a way around its user's no.
---@param entry pcsh.Blocked
---@return string
function M.advice_for_model(entry)
  local remedy = entry.kind == "socket" and "to allow it, the user can add it to allow_sockets"
    or M.remedy(entry, true)
  local words = entry.unanswered and "the run ended before the user had answered (%s)"
    or entry.asked and "the user was asked, and did not allow it; only they may change that (%s)"
    or "%s"
  return blocked_line(entry, words:format(remedy))
end

return M
