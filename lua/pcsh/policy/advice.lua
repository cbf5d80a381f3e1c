-- What was blocked, in words, and how to allow it.

local text = require("pcsh.text")

local M = {}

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
function M.for_user(entry)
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
function M.for_model(entry)
  local remedy = entry.kind == "socket" and "to allow it, the user can add it to allow_sockets"
    or M.remedy(entry, true)
  local words = entry.unanswered and "the run ended before the user had answered (%s)"
    or entry.asked and "the user was asked, and did not allow it; only they may change that (%s)"
    or "%s"
  return blocked_line(entry, words:format(remedy))
end

return M
