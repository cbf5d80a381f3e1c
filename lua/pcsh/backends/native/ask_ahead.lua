-- Asks before a run for the hidden paths that its command will only look for, and give up on.

local path = require("pcsh.path")
local views = require("pcsh.policy.view")

---Asked as it went, `rm -r` would get the folder itself, empty it, and fail on that mount.
---@param policy pcsh.Policy
---@param named pcsh.NamedPath
---@return pcsh.Question? question for the folder above
local function question_to_remove(policy, named)
  if named.way[1] or require("pcsh.host").file_kind(named.real) ~= "folder" then
    return nil
  end
  local file_policy, above = require("pcsh.policy.files"), path.split(named.real)
  local decision = file_policy.decide(policy, "write", named.real)
  local is_due = decision.verdict == "ask"
    and not decision.list
    and not assert(views.of(policy)).hidden[named.real]
    and file_policy.is_grantable(policy, decision, above)
    and not require("pcsh.policy.quiet").kind_of(policy, named.real)
  return is_due and { kind = "write", target = above, rule = decision.rule, program = "rm" } or nil
end

---Elsewhere an image, or the sandbox, may well have a folder of its own, which a yes would cover.
---@param plan pcsh.Plan
---@param site pcsh.Site
---@param target string
---@return boolean
local function is_surely_hosts(plan, site, target)
  local project, home = plan.policy.project, require("pcsh.places").real_home()
  local near = views.above_project(project) or project and project.root
  if path.within_any(target, { home, near }) then
    return true
  end
  local own = path.within_any(target, require("pcsh.policy.placement").OWN_TEMPORARY)
  return not site.image and not own and not target:find("^/[^/]*$")
end

---@param asker pcsh.Asker
---@param suspect pcsh.Question
---@param named pcsh.NamedPath
local function ask(asker, suspect, named)
  local prompts, kind = require("pcsh.policy.prompts"), suspect.kind --[[@as "read"|"write"]]
  local function is_allowed()
    return require("pcsh.policy.files").decide(asker.policy, kind, named.real).verdict == "allow"
  end
  if not prompts.ask(asker, suspect, is_allowed) then
    prompts.block(asker, suspect)
  end
end

---Call it before the sandbox is mounted.
---@param asker pcsh.Asker
---@param plan pcsh.Plan
---@param site pcsh.Site
---@return pcsh.Link[] links by which the command will look for what is shown
return function(asker, plan, site)
  local wanted, links = {}, {}
  for _, mention in ipairs(require("pcsh.backends.native.mentions")(plan)) do
    wanted[#wanted + 1] = mention.reader and mention or nil
  end
  if not wanted[1] then
    return links
  end
  local suspects = require("pcsh.backends.native.suspects")
  for _, named in ipairs(suspects.on_host(plan, site, wanted)) do
    local question_for = named.reader == "rm" and question_to_remove or suspects.question_for
    local suspect = asker.context.ask and not asker.interrupted and question_for(plan.policy, named)
    if suspect and is_surely_hosts(plan, site, suspect.target) then
      ask(asker, suspect, named)
    end
    local now = named.way[1]
      and require("pcsh.policy.files").decide(plan.policy, "read", named.real)
    local is_shown = now and require("pcsh.policy.decisions").reaches_host(now)
    for _, link in ipairs(is_shown and named.way or {}) do
      links[#links + 1] = is_surely_hosts(plan, site, link.path) and link or nil
    end
  end
  return links
end
