local flags = require("pcsh.cli.flags")
local here = require("pcsh.cli.policy_context")
local targets = require("pcsh.policy.targets")

---@param backend_name string
---@return string[] rules the built-in ones that the back end doesn't enforce
---@return string? caveat
local function unenforced_by(backend_name)
  local enforcement = require("pcsh.backends.enforcement")
  local backend = require("pcsh.backends").find(backend_name)
  local unenforced = backend and enforcement.unenforced(backend) or {}
  return unenforced, enforcement.describe(backend_name, unenforced)
end

---@param policy pcsh.Policy
---@param backend_name string
---@return table result
---@return string description
local function show(policy, backend_name)
  local report = require("pcsh.policy.report")
  local unenforced, caveat = unenforced_by(backend_name)
  local result = {
    files = report.files(policy),
    rules = report.entries(policy),
    warnings = report.warnings(policy),
    unenforced = unenforced,
  }
  return result, report.rules(policy) .. (caveat and "\n\n" .. caveat or "")
end

---@param policy pcsh.Policy
---@param backend_name string
---@param args pcsh.Args
---@return table? result
---@return any description or a failure
local function check(policy, backend_name, args)
  local decision, refusal = targets.decide(policy, args.kind, args.target)
  if not decision then
    return nil, refusal
  end
  local unenforced, caveat = unenforced_by(backend_name)
  local result = { ok = decision.verdict == "allow", unenforced = unenforced }
  if caveat and not result.ok and not args.json then
    require("pcsh.console").say(caveat)
  end
  for _, key in ipairs({ "verdict", "kind", "target", "rule", "source", "place" }) do
    result[key] = decision[key]
  end
  local line = ("%s %s (%s)"):format(decision.verdict, decision.rule, decision.source)
  return result, require("pcsh.text").escape(line)
end

---@return string[]
local function first_words()
  return { "check", table.unpack(flags.usable_machine_names()) }
end

---@param words string[]
---@return string[]
local function kinds_to_check(words)
  return words[#words] == "check" and targets.KINDS or {}
end

---@type pcsh.Command
return {
  help = "Show the rules in force, or check a path or a host against them",
  details = "`pcsh policy check read|write|net TARGET` prints allow, ask or deny, then the rule.\n"
    .. "It exits with 0 only for allow.",
  -- stylua: ignore
  arguments = {
    { name = "name", optional = true, help = "a machine, or `check`", choices = first_words },
    { name = "kind", optional = true, help = "to check: read, write or net",
      choices_after = kinds_to_check },
    { name = "target", optional = true, help = "to check: a path, or DOMAIN[:PORT]" },
  },
  flags = flags.join({
    {
      name = "machine",
      value = "NAME",
      help = "whose rules to check",
      choices = flags.usable_machine_names,
    },
  }, flags.JSON),
  run = function(args)
    local checking = args.name == "check"
    local action = checking and "policy check" or "policy"
    if args.kind and not checking then
      local message = "to check a target, run `pcsh policy check read|write|net TARGET`"
      return here.answer(action, args, nil, { code = "bad_request", message = message })
    elseif not checking and args.name and args.machine and args.name ~= args.machine then
      local message = "give the machine once: as NAME, or with --machine"
      return here.answer(action, args, nil, { code = "bad_request", message = message })
    end
    local policy, refusal, backend = here.policy(args.machine or not checking and args.name or nil)
    if not policy then
      return here.answer(action, args, nil, refusal)
    elseif checking then
      return here.answer(action, args, check(policy, assert(backend), args))
    end
    return here.answer(action, args, show(policy, assert(backend)))
  end,
}
