-- A program that only looks whether a hidden path exists is not noticed. So the hidden paths that
-- its words name are asked for before it starts, or pointed out after it has failed.

local path = require("pcsh.path")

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
---@param mentions pcsh.Mention[]
---@return pcsh.Question[] suspects
local function find(plan, site, mentions)
  local view, found, seen = require("pcsh.policy.view").of(plan.policy), {}, {}
  local workdir = require("pcsh.backends.native.launch").workdir(plan, site)
  local is_shunned, read = shunned_places(), { use = "read", program = "" }
  ---@cast view -nil
  for _, mention in ipairs(view and mentions or {}) do
    local named = assert(require("pcsh.policy.base").expand(mention.word, workdir))
    local real = require("pcsh.links").walk(named, view.untrusted, is_shunned)
    local decision = real and not seen[real] and if_hidden(plan.policy, real)
    if decision then
      local wanted_path = require("pcsh.backends.native.wanted_path")
      local target = wanted_path.of({ policy = plan.policy, view = view }, read, decision)
      found[#found + 1] =
        { kind = "read", target = target, rule = decision.rule, program = mention.reader }
    end
    seen[real or ""] = true
  end
  return found
end

---Elsewhere an image, or the sandbox, may well have a folder of its own, which a yes would cover.
---@param plan pcsh.Plan
---@param site pcsh.Site
---@param target string
---@return boolean
local function is_surely_hosts(plan, site, target)
  local above = require("pcsh.policy.view").above_project(plan.policy.project)
  if path.within_any(target, { select(2, require("pcsh.places").home()), above }) then
    local view = assert(require("pcsh.policy.view").of(plan.policy))
    return not require("pcsh.backends.native.own_folders").has(site, view, target)
  end
  local own = path.within_any(target, require("pcsh.policy.placement").OWN_TEMPORARY)
  return not site.image and not own and not target:find("^/[^/]*$")
end

---Call it before the sandbox is mounted.
---@param asker pcsh.Asker
---@param plan pcsh.Plan
---@param site pcsh.Site
function M.ask_ahead(asker, plan, site)
  local wanted = {}
  for _, mention in ipairs(require("pcsh.backends.native.mentions")(plan)) do
    wanted[#wanted + 1] = mention.reader and mention or nil
  end
  for _, suspect in ipairs(wanted[1] and find(plan, site, wanted) or {}) do
    local prompts, target = require("pcsh.policy.prompts"), suspect.target
    local function is_allowed()
      return require("pcsh.policy.files").decide(plan.policy, "read", target).verdict == "allow"
    end
    local is_due = is_surely_hosts(plan, site, target) and not asker.interrupted
    if is_due and not prompts.ask(asker, suspect, is_allowed) then
      prompts.block(asker, suspect)
    end
  end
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
  for _, suspect in ipairs(mentions[1] and find(sandbox.plan, sandbox.site, mentions) or {}) do
    local target = suspect.target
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
