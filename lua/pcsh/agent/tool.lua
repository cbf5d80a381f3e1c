-- The tool `container_sandbox`. Its caller is a model, so no field lets it widen the policy.

local answers = require("pcsh.answer")
local failure = require("pcsh.failure")
local json = require("pcsh.json")
local requests = require("pcsh.request")

local M = { NAME = "container_sandbox" }

local END_BYTES = 4000

-- stylua: ignore
M.OFFERED = {
  "action", "name", "machine", "image", "command", "workdir", "tier", "cpus", "memory",
  "home_mount", "set_default", "force",
}

---@param arguments table
---@return table?
---@return pcsh.Failure?
local function to_fields(arguments)
  local known, fields = {}, {}
  for _, field in ipairs(M.OFFERED) do
    known[answers.camel_case(field)] = field
  end
  for key, value in pairs(arguments) do
    if not known[key] then
      return requests.unknown_field(key, known)
    end
    -- Some models fill in every field, and leave blank those that they don't mean.
    if value ~= "" and not (type(value) == "table" and next(value) == nil) then
      fields[known[key]] = value
    end
  end
  if fields.action == "run" and not (fields.machine or fields.name or fields.image) then
    local message = 'run needs machine (such as "dev") or image (such as "host")'
    return failure("bad_request", message)
  end
  return fields
end

---Long output is cut to its start, but a build or a test run says how it went at its end.
---@param context pcsh.Context
local function keep_output_ends(context)
  local ends, io = {}, context.io or {}
  local pass_on = io.on_output
  function io.on_output(chunk, stream)
    local kept = ends[stream] or { last = "", size = 0 }
    ends[stream], kept.last, kept.size =
      kept, (kept.last .. chunk):sub(-END_BYTES), kept.size + #chunk
    if pass_on then
      pass_on(chunk, stream)
    end
  end
  io.keeps_up, context.io, context.output_ends = true, io, ends
end

---@param arguments table
---@param context pcsh.Context
---@return pcsh.Answer
function M.call(arguments, context)
  local fields, refusal = to_fields(arguments)
  if not fields then
    return answers.of_failure(arguments.action, assert(refusal))
  end
  context.from_model, context.spell = true, answers.camel_case
  keep_output_ends(context)
  return (answers.perform(fields, context))
end

---@param text string
---@return table? arguments
---@return pcsh.Failure?
function M.decode(text)
  local example = 'send one object, such as {"action":"status"}'
  if #text > requests.MAX_BYTES then
    return failure("too_large", "the request is over 1 MB; pass large data in a file")
  elseif text:find("^\xFF\xFE") or text:find("^\xFE\xFF") then
    return failure("bad_request", "the request is UTF-16; send it as UTF-8")
  end
  local arguments, problem = json.decode(text)
  if problem then
    local at = tonumber(problem:match("at character (%d+)")) or 1
    local there = text:sub(at, at + 20):match("[^\r\n]*")
    local where = there == "" and "at its end" or "at " .. require("pcsh.text").quote(there)
    return failure("bad_request", "the request is not JSON %s (%s); %s", where, problem, example)
  elseif not text:find("^[^%[{]*{") or type(arguments) ~= "table" then
    return failure("bad_request", "the request is not a JSON object; %s", example)
  end
  return arguments
end

return M
