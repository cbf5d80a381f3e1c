local failure = require("pcsh.failure")
local flags = require("pcsh.cli.flags")
local here = require("pcsh.cli.policy_context")
local lists = require("pcsh.lists")
local targets = require("pcsh.policy.targets")

---Taking a grant back needs no config, so it works while that is not trusted.
---@return pcsh.Policy[] policies one for each machine, whose sessions may hold the grant
local function sessions()
  local base, project = require("pcsh.policy.base"), require("pcsh.config").project()
  local all = { base.builtin(project) }
  for _, machine in ipairs(require("pcsh.store").list()) do
    all[#all + 1] = base.builtin(project)
    all[#all].machine = machine
  end
  return all
end

---@param args pcsh.Args
---@return string? target the other spelling that the grant may have
local function other_spelling(args)
  if args.kind ~= "net" then
    -- A link may have come to stand at the path since it was granted.
    return require("pcsh.policy.base").expand(args.target, require("luv").cwd())
  end
  local rules = require("pcsh.net.rules")
  local target = rules.target(args.target)
  return target and rules.describe(target)
end

---@param args pcsh.Args
---@param target string
---@param all pcsh.Policy[] as `sessions` gives them
---@return boolean found
---@return pcsh.Failure?
local function take_back(args, target, all)
  local grants, found, refusal = require("pcsh.policy.grants"), false, nil
  local function remove(scope, policy)
    local was_there, problem = grants.remove(args.kind, target, scope, policy)
    found, refusal = found or was_there == true, refusal or problem
  end
  for index, policy in ipairs(all) do
    remove(index > 1 and "session" or args.global and "always" or "project", policy)
  end
  -- Nobody can stand in a project that has moved, and the next one there would get its grants.
  for _, root in ipairs(grants.projects_with(args.kind, target)) do
    if require("pcsh.project").has_moved(root) then
      remove("project", require("pcsh.policy.base").builtin({ root = root, current = root }))
    end
  end
  return found, refusal
end

---@param all pcsh.Policy[] as `sessions` gives them
---@param args pcsh.Args
---@return string? sentence about a grant that allows the same
local function other_grant(all, args)
  for _, policy in ipairs(all) do
    local layer = require("pcsh.policy.grants").layers(policy)[policy.machine and 2 or 1]
    if layer then
      require("pcsh.policy.layers").add(policy, layer)
      local now = targets.decide(policy, args.kind, args.target)
      if now and now.verdict == "allow" and now.source == layer.source then
        local machine = policy.machine and require("pcsh.machines").id(policy.machine.key)
        local extent = machine and (" in %s, until that stops"):format(machine) or ""
        return require("pcsh.text").format(
          "The grant of %q still allows it%s.",
          now.pattern,
          extent
        )
      end
    end
  end
end

---@param args pcsh.Args
---@return table? result
---@return any description or a failure
local function revoke(args)
  local grants, all = require("pcsh.policy.grants"), sessions()
  local decision, refusal = targets.decide(all[1], args.kind, args.target)
  if not decision then
    return nil, refusal
  end
  local found, spelled = false, other_spelling(args)
  for _, target in ipairs({ decision.target, spelled ~= decision.target and spelled or nil }) do
    local was_there, problem = take_back(args, target, all)
    found, refusal = found or was_there, refusal or problem
  end
  if refusal then
    return nil, refusal
  elseif not found then
    local project = grants.projects_with(args.kind, decision.target)[1]
    local other = project and "without --global in " .. project
      or grants.has(args.kind, decision.target, "always", all[1]) and "with --global"
    local message = "there is no such grant to %s %q; %s"
    local advice = other and "try " .. other or "`pcsh policy` shows each rule and where it is from"
    return failure("unknown_grant", message, args.kind, decision.target, advice)
  end
  local said = require("pcsh.text").format("Revoked %s %q.", args.kind, decision.target)
  local other_scope = args.global and "project" or "always"
  local wider = other_grant(all, args)
  if grants.has(args.kind, decision.target, other_scope, all[1]) then
    local where = args.global and "in this project; revoke it without --global too"
      or "everywhere; revoke it with --global too"
    said = said .. " It is still granted " .. where .. "."
  elseif wider then
    said = said .. " " .. wider
  end
  return { kind = args.kind, target = decision.target }, said
end

---A path is left to the shell, which knows `~` and quoting.
---@param words string[]
---@return string[]?
local function granted_hosts(words)
  if not lists.has(words, "net") then
    return nil
  end
  local hosts, grants = {}, require("pcsh.policy.grants")
  for index, policy in ipairs(sessions()) do
    for _, scope in ipairs(index > 1 and { "session" } or { "project", "always" }) do
      local found = grants.targets("net", scope, policy)
      lists.extend(hosts, found)
    end
  end
  return hosts
end

---@type pcsh.Command
return {
  help = "Take a grant back, from the next run on",
  arguments = here.arguments(granted_hosts),
  flags = flags.join({ { name = "global", help = "the grant for every project" } }, flags.JSON),
  run = function(args)
    return here.answer("revoke", args, revoke(args))
  end,
}
