-- The host's paths that a command's words name. A program that only looks whether a hidden one
-- exists is not noticed, so they are pointed out after it has failed.

local path = require("pcsh.path")
local views = require("pcsh.policy.view")

local M = {}

local MOST_PATHS = 5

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
  local mount_table, home = require("pcsh.mount_table"), require("pcsh.places").real_home()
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
  local home = require("pcsh.places").real_home()
  if
    path.within(home, real)
    or path.within_any(real, require("pcsh.policy.placement").OWN_TEMPORARY) == real
    or policy.project and path.within(policy.project.root, real)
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

---@class pcsh.NamedPath
---@field real string
---@field way pcsh.Link[]
---@field reader? string

---@param plan pcsh.Plan
---@param site pcsh.Site
---@param mentions pcsh.Mention[]
---@return pcsh.NamedPath[] those that the host has, and the sandbox has none of its own for
function M.on_host(plan, site, mentions)
  local view, found, project = mentions[1] and views.of(plan.policy), {}, plan.policy.project
  if not view then
    return found
  end
  local own_folders = require("pcsh.backends.native.own_folders")
  local workdir = require("pcsh.backends.native.launch").workdir(plan, site)
  local is_all_shown = project
    and path.within(workdir, project.root)
    and not views.hides_any_of(view, project.root)
  local is_shunned
  for _, mention in ipairs(mentions) do
    if mention.may_leave or not is_all_shown then
      is_shunned = is_shunned or shunned_places()
      local named = assert(require("pcsh.policy.base").expand(mention.word, workdir))
      local real, way = require("pcsh.links").walk(named, view.untrusted, is_shunned)
      local link = views.missing_links(view, way)[1] or {}
      -- In the project, a cover does for a mere look.
      local is_covered = real and project and path.within(real, project.root) and view.hidden[real]
      local is_wanted = real and (mention.is_taken or not is_covered)
      if real and is_wanted and not own_folders.has(site, view, link.path or real, link.text) then
        found[#found + 1] = { real = real, way = way, reader = mention.reader }
      end
    end
  end
  return found
end

---@param policy pcsh.Policy
---@param named pcsh.NamedPath
---@return pcsh.Question? suspect if it is hidden
function M.question_for(policy, named)
  local decision = if_hidden(policy, named.real)
  if not decision then
    return nil
  end
  local target = require("pcsh.backends.native.wanted_path").of(
    { policy = policy, view = assert(views.of(policy)) },
    { use = "read", program = "" },
    decision
  )
  return { kind = "read", target = target, rule = decision.rule, program = named.reader }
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
  local mentions, entries = require("pcsh.backends.native.mentions")(sandbox.plan), {}
  for _, named in ipairs(M.on_host(sandbox.plan, sandbox.site, mentions)) do
    local suspect = M.question_for(sandbox.policy, named)
    local is_new = suspect
      and not overlaps_any(sandbox.blocked, suspect.target)
      and not overlaps_any(entries, suspect.target)
    if suspect and is_new then
      entries[#entries + 1] = { kind = "read", target = suspect.target, rule = suspect.rule }
    end
    if #entries == MOST_PATHS then
      break
    end
  end
  return entries[1] and entries or nil
end

return M
