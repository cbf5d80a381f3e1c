-- Pi's machine and the policy that holds in it, for one call.

local dispatch = require("pcsh.dispatch")
local failure = require("pcsh.failure")
local lists = require("pcsh.lists")

---@class pcsh.PiSession
---@field machine pcsh.Machine
---@field policy pcsh.Policy
---@field context pcsh.Context
local Session = {}
Session.__index = Session

---pi-sandbox reads the file of the folder that Pi starts in, and pcsh that of the project's top. To
---go on without it would drop its denials.
---@param project? pcsh.Project
---@return pcsh.Failure?
local function check_subfolder(project)
  if not project or project.current == project.root then
    return nil
  end
  local file = project.current .. "/.pi/sandbox.json"
  local exists, unseen = require("pcsh.config").exists(file)
  if exists then
    local message = "%s would not hold, since the project is %s; move its rules to the project's "
      .. ".pi/sandbox.json, or put an empty pcsh.lua here to make this folder the project"
    local escape = require("pcsh.text").escape
    return failure.new("bad_config", message, escape(file), escape(project.root))
  end
  return unseen
end

---Has that refuse every command of this process, by whichever way it is asked for.
function Session.guard_subfolder()
  require("pcsh.registry").checks:add("pi-subfolder", function(request)
    local runs = request.action == "run" or request.action == "create"
    local refusal = runs and check_subfolder(require("pcsh.config").project())
    if refusal then
      return refusal.message, refusal.code
    end
  end)
end

---@param machine? pcsh.Machine
---@param context pcsh.Context
---@return pcsh.Policy?
---@return pcsh.Failure?
function Session.policy_of(machine, context)
  local config = require("pcsh.config")
  local refusal = check_subfolder(config.project()) or select(2, config.load(context))
  if refusal then
    return nil, refusal
  end
  return require("pcsh.policy").for_run({}, config.project(), machine)
end

---@param call { machine: string }
---@param context pcsh.Context
---@return pcsh.PiSession?
---@return pcsh.Failure?
function Session.open(call, context)
  local machine, refusal = require("pcsh.agent.pi.lease").machine(call.machine, context)
  local policy
  if machine then
    policy, refusal = Session.policy_of(machine, context)
  end
  if not policy then
    return nil, refusal
  end
  return (setmetatable({ machine = machine, policy = policy, context = context }, Session))
end

---@param fields table more of a run's request
---@param io? pcsh.Io
---@return pcsh.RunResult?
---@return pcsh.Failure?
function Session:run(fields, io)
  fields.action, fields.machine, self.context.io = "run", self.machine.key, io
  return dispatch(fields, self.context)
end

---Runs a fixed script for a file tool. It acts inside the sandbox, so that a link that is swapped
---after the check leads to nothing that a command could not reach too.
---@param script string
---@param arguments string[]
---@param io? pcsh.Io
---@return pcsh.RunResult?
---@return pcsh.Failure?
function Session:script(script, arguments, io)
  local command = lists.extend({ "/bin/sh", "-c", script, "pcsh" }, arguments)
  -- A write may need a guarded folder made on its way. A search must not ask about what it passes.
  local fields = { command = command, no_ask = not (io and io.stdin) }
  if self.policy.network.publish[1] then
    -- A port that is busy on the host is no reason to refuse a file.
    fields.network = { publish = { replace = true } }
  end
  return self:run(fields, io)
end

---@param result? pcsh.RunResult of a script that did not succeed
---@param refusal? pcsh.Failure
---@return nil
---@return pcsh.Failure
function Session.failed(result, refusal)
  if not result then
    return nil, assert(refusal)
  elseif result.blocked[1] then
    return failure("blocked", "%s", require("pcsh.policy.advice").for_model(result.blocked[1]))
  end
  -- The shell starts its messages with the script's name and line.
  local said = result.problem or result.stderr:gsub("^pcsh: [%a ]-%d+: ", ""):match("^(.*%S)")
  return failure("file_error", "%s", said or ("it ended with %d"):format(result.exit_code))
end

return Session
