-- The one way from any surface to an action.

local config = require("pcsh.config")
local failure = require("pcsh.failure")
local registry = require("pcsh.registry")
local requests = require("pcsh.request")

---What a surface lends to an action.
---@class pcsh.Context
---@field note fun(message: string) tells the user something that doesn't stop the request
---@field confirm? fun(question: string, is_expected?: boolean): boolean if anybody can be asked
---@field ask? fun(question: table): "no"|"session"|"project"|"always" asks about a blocked access
---@field progress? fun(chunk: string) shows the output of a machine's set-up
---@field spell? fun(field: string): string how this surface spells a request's field
---@field io? pcsh.Io a command's streams; captured if absent
---@field output_ends? table<string, pcsh.OutputEnd> by stream, for a model
---@field attended? boolean whether a person is watching, so that no timeout is needed
---@field is_typed? boolean whether the request is the command line itself
---@field from_model? boolean whether the request may not widen the policy by itself

---@class pcsh.Action
---@field run fun(request: pcsh.Request, context: pcsh.Context): table?, pcsh.Failure?
---@field describe fun(result: table, context?: pcsh.Context): string

-- The others work in a project that is not trusted.
local NEEDS_TRUST = { create = true, run = true }

---@param request pcsh.Request
---@return true?
---@return pcsh.Failure?
local function pass_checks(request)
  for _, name in ipairs(registry.checks.names) do
    local ran, refusal, code = pcall(registry.checks:get(name), request)
    if not ran then
      return failure("check_failed", "the check %q failed: %s", name, tostring(refusal))
    elseif type(refusal) == "string" then
      return failure(code or "refused", "%s", refusal)
    end
  end
  return true
end

---@param fields table
---@param context pcsh.Context
---@return table? result
---@return pcsh.Failure?
return function(fields, context)
  local request, refusal = requests.check(fields, context.spell)
  if not request then
    return nil, refusal
  end
  local needs_trust = NEEDS_TRUST[request.action]
  local passed
  passed, refusal = config.load(needs_trust and not request.no_ask and context or nil)
  if not passed and (needs_trust or assert(refusal).code ~= "untrusted") then
    return nil, refusal
  end
  passed, refusal = pass_checks(request)
  if not passed then
    return nil, refusal
  end
  return require("pcsh.actions." .. request.action).run(request, context)
end
