-- The weaker mode, for hosts on which something else holds the one seccomp listener that a process
-- can have. Mounts alone then guard the project.

local closed_folders = require("pcsh.closed_folders")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local path = require("pcsh.path")
local patterns = require("pcsh.policy.patterns")
local views = require("pcsh.policy.view")

local M = {}

local CAUSE = "something else here, such as WSL2's mirrored networking or an outer sandbox, holds"
  .. " the one seccomp listener that a process can have"
local FIX = "run pcsh outside it, after `pcsh stop` of a machine that began there, or accept less"
  .. " with `pcsh.policy({ weaker_isolation = true })` in init.lua, which guards only existing"
  .. " files that a rule names"

---@type pcsh.Feature[]
M.FEATURES = {
  {
    name = "deny_write",
    enforced = false,
    detail = "runs are refused, or with weaker_isolation are weaker: " .. CAUSE,
    fix = FIX,
  },
  {
    name = "sockets",
    enforced = false,
    detail = "in the weaker mode, those in visible folders are open before Landlock 9",
  },
  {
    name = "network",
    enforced = true,
    detail = "in the weaker mode, the sandbox's own loopback alone",
  },
}

---@return nil
---@return pcsh.Failure
function M.refuse()
  return failure("no_listener", "cannot enforce the policy: %s; %s", CAUSE, FIX)
end

---@param policy pcsh.Policy
---@return pcsh.Step
function M.landlock_step(policy)
  local sockets = views.open_sockets(policy, (assert(views.of(policy))))
  return { "landlock", "sockets", table.unpack(sockets) }
end

---@param place string
---@return string[] paths the place, and what is directly in it
---@return string? closed a folder that may hold more of them
local function candidates(place)
  local found, names, is_unlisted = { place }, require("pcsh.files").list(place)
  for _, name in ipairs(names) do
    found[#found + 1] = place .. "/" .. name
  end
  return found, closed_folders.above(place) or is_unlisted and host.real_path(place) or nil
end

---A folder such as .git/hooks, in which any new name would match, is guarded whole.
---@param compiled pcsh.Patterns
---@param target string
---@return boolean
local function is_protected(compiled, target)
  local sample = host.file_kind(target) == "folder" and target .. "/name" or target
  return host.match_rules(compiled.words, sample) ~= nil and host.real_path(target) == target
end

---@param compiled pcsh.Patterns
---@param share pcsh.Share
---@return string[] paths in the share that a rule names, or matches in the folder that it names
local function protected_paths(compiled, share)
  local found = {}
  for place in pairs(compiled.places) do
    if path.overlap(place, share.path) then
      local targets, closed = candidates(path.within(share.path, place) and share.path or place)
      for _, target in ipairs(targets) do
        found[target] = found[target] or is_protected(compiled, target) or nil
      end
      -- Read-only, it stays closed.
      if closed and path.within(closed, share.path) and closed_folders.is_users(closed) then
        found[closed] = true
      end
    end
  end
  return require("pcsh.lists").sorted_keys(found)
end

---Mounts what is protected read-only on itself, and keeps the folders above from being renamed.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param share pcsh.Share
function M.add_pins(steps, sandbox, share)
  local pinned = {}
  ---@return string relative
  local function pin_folders_above(target)
    local relative = target == share.path and "." or path.relative(target, share.path)
    for slash in relative:gmatch("()/") do
      local folder = relative:sub(1, slash - 1)
      if not pinned[folder] then
        steps[#steps + 1], pinned[folder] = { "pin", folder }, true
      end
    end
    return relative
  end
  for _, target in ipairs(protected_paths(patterns.of(sandbox.policy, sandbox.view), share)) do
    local relative = pin_folders_above(target)
    steps[#steps + 1] = { "pin", relative, "ro" }
  end
  for _, target in ipairs(share.hidden) do
    pin_folders_above(target)
  end
  local root = sandbox.policy.project and sandbox.policy.project.root
  if root and path.within(root, share.path) then
    pin_folders_above(root .. "/.")
  end
end

---Only the broker makes a writable path on the host when a command makes it.
---@param sandbox pcsh.Sandbox
function M.warn_of_awaited(sandbox)
  local message = "in the weaker mode, writes to %q stay inside until you make it on the host"
  local warnings = {}
  for _, target in ipairs(require("pcsh.lists").sorted_keys(sandbox.view.awaited)) do
    local share = views.share_around(sandbox.view, target)
    if not (share and share.mode == "rw") then
      warnings[#warnings + 1] = require("pcsh.text").format(message, target)
    end
  end
  if warnings[1] then
    require("pcsh.policy.warnings").give_once(warnings, sandbox.context.note)
  end
end

return M
