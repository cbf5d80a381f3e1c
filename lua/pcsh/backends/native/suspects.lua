-- The hidden paths that a command's words name. Many programs only look whether a path exists, and
-- watching every look is slow. So looks are watched for these alone, and after a failure they are
-- pointed out.

local path = require("pcsh.path")

local M = {}

local MOST_PATHS = 5

---A script's test does without the path, and these others go on to a write, which is asked for.
-- stylua: ignore
local NEED_NO_READ = {
  ["["] = true, test = true, sh = true, ash = true, bash = true, dash = true, fish = true,
  ksh = true, zsh = true, mkdir = true, mv = true,
}

---A look at one whose server is gone would hang.
local MAY_HANG = setmetatable(
  { ["9p"] = true, autofs = true, ceph = true, cifs = true, smb3 = true },
  {
    __index = function(_, type)
      return type:find("^nfs") or type:find("^fuse")
    end,
  }
)

---Mounts that may hang, but for home's, which has answered; and /proc, whose links tell what the
---host's processes have open.
---@return fun(place: string): boolean
local function shunned_places()
  local mount_table, _, home = require("pcsh.mount_table"), require("pcsh.places").home()
  local points = {}
  for _, mount in ipairs(mount_table.parse(mount_table.read_own(), MAY_HANG)) do
    points[#points + 1] = not path.within(home, mount.point) and mount.point or nil
  end
  return function(place)
    return path.within_any(place, points) ~= nil
      or require("pcsh.policy.placement").is_kernels(place)
  end
end

---@param policy pcsh.Policy
---@param real string
---@return pcsh.Decision?
local function if_hidden(policy, real)
  local _, home = require("pcsh.places").home()
  if
    path.within(home, real)
    or path.within_any(real, require("pcsh.policy.placement").OWN_TEMPORARY) == real
    or policy.project and path.overlap(policy.project.root, real)
  then
    return nil
  end
  local file_policy = require("pcsh.policy.files")
  local decision = file_policy.decide(policy, "read", real)
  local is_due = decision.verdict == "ask"
    and file_policy.is_grantable(policy, decision, real)
    and not require("pcsh.policy.quiet").kind_of(policy, real)
  return is_due and decision or nil
end

---@param plan pcsh.Plan
---@param site pcsh.Site
---@return pcsh.Decision[] suspects for each, the decision about reading it
function M.find(plan, site)
  local words, found, seen = require("pcsh.backends.native.mentions")(plan), {}, {}
  local view = words[1] and require("pcsh.policy.view").of(plan.policy)
  if not view then
    return found
  end
  local workdir = require("pcsh.backends.native.launch").workdir(plan, site)
  local is_shunned = shunned_places()
  for _, word in ipairs(words) do
    local named = assert(require("pcsh.policy.base").expand(word, workdir))
    local real = require("pcsh.links").walk(named, view.untrusted, is_shunned)
    if real and not seen[real] then
      found[#found + 1], seen[real] = if_hidden(plan.policy, real), true
    end
  end
  return found
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall a look
---@param name string that the program was started by, or "cd"
---@return string? target the innermost suspect that it falls in, if that is to be asked for
function M.looked_at(sandbox, call, name)
  -- A shell that runs a file has that file's name.
  if name ~= "cd" and (NEED_NO_READ[name] or NEED_NO_READ[call.program:match("[^/]*$")]) then
    return nil
  end
  local found
  for _, suspect in ipairs(sandbox.watched or {}) do
    if path.within(call.target, suspect.target) and #suspect.target > #(found or "") then
      found = suspect.target
    end
  end
  return found
end

---@param entries pcsh.Blocked[]
---@param target string
local function overlaps_any(entries, target)
  for _, entry in ipairs(entries) do
    if path.overlap(entry.target, target) then
      return true
    end
  end
  return false
end

---@param sandbox pcsh.Sandbox one whose command has failed
---@return pcsh.Blocked[]? suspects none that is in `blocked`, or lies around one that is
function M.after_failure(sandbox)
  local wanted_path, entries = require("pcsh.backends.native.wanted_path"), {}
  for _, suspect in ipairs(M.find(sandbox.plan, sandbox.site)) do
    local target = wanted_path.of(sandbox, { use = "read", program = "" }, suspect)
    if not overlaps_any(sandbox.blocked, target) and not overlaps_any(entries, target) then
      entries[#entries + 1] = { kind = "read", target = target, rule = suspect.rule }
    end
    if #entries == MOST_PATHS then
      break
    end
  end
  return entries[1] and entries or nil
end

return M
