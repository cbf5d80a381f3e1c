-- The weaker mode, for hosts on which something else holds the one seccomp listener that a process
-- can have. Mounts alone then guard the project.

local failure = require("pcsh.failure")
local host = require("pcsh.host")
local path = require("pcsh.path")
local patterns = require("pcsh.policy.patterns")

local M = {}

local CAUSE = "something else here, such as WSL2's mirrored networking or an outer sandbox, holds the"
  .. " one seccomp listener that a process can have"
local OPT_IN = "or accept less with `pcsh.policy({ weaker_isolation = true })` in init.lua"

---@type pcsh.Feature[]
M.FEATURES = {
  {
    name = "deny_write",
    enforced = false,
    detail = "runs are refused: " .. CAUSE,
    fix = "run pcsh outside it, "
      .. OPT_IN
      .. ", which guards only existing files that a rule names",
  },
  {
    name = "sockets",
    enforced = false,
    detail = "in the weaker mode, those in visible folders are open",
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
  return failure(
    "no_listener",
    "cannot enforce the policy: %s; run pcsh outside it, %s",
    CAUSE,
    OPT_IN
  )
end

---@param compiled pcsh.Patterns
---@param share pcsh.Share
---@return string[] paths in the share that a rule names, or matches in the folder that it names
local function protected_paths(compiled, share)
  local found = {}
  for place in pairs(compiled.places) do
    local kind = path.within(place, share.path) and host.file_kind(place)
    local candidates = { kind and kind ~= "link" and place or nil }
    for _, name in ipairs(kind == "folder" and require("pcsh.files").list(place) or {}) do
      candidates[#candidates + 1] = host.file_kind(place .. "/" .. name) == "file"
          and place .. "/" .. name
        or nil
    end
    for _, target in ipairs(candidates) do
      local is_folder = host.file_kind(target) == "folder"
      -- A folder such as .git/hooks, in which any new name would match, is guarded whole.
      local hit = host.match_rules(compiled.words, is_folder and target .. "/name" or target)
      found[#found + 1] = hit and require("luv").fs_realpath(target) == target and target or nil
    end
  end
  table.sort(found)
  return found
end

---Mounts what is protected read-only on itself, and keeps the folders above from being renamed.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param share pcsh.Share
function M.add_pins(steps, sandbox, share)
  local protected, pinned = protected_paths(patterns.of(sandbox.policy, sandbox.view), share), {}
  for _, list in ipairs({ protected, share.hidden }) do
    for _, target in ipairs(list) do
      local relative = target == share.path and "." or path.relative(target, share.path)
      for slash in relative:gmatch("()/") do
        local parent = relative:sub(1, slash - 1)
        steps[#steps + 1] = not pinned[parent] and { "pin", parent } or nil
        pinned[parent] = true
      end
      steps[#steps + 1] = list == protected and { "pin", relative, "ro" } or nil
    end
  end
end

return M
