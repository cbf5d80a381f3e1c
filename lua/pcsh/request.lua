-- What a request may hold. Every surface's requests are checked here.

local failure = require("pcsh.failure")

local M = {}

---@class pcsh.Request
---@field action "status"|"list"|"create"|"run"|"stop"|"remove"
---@field name? string
---@field machine? string
---@field image? string
---@field backend? string
---@field command? string[]
---@field shell? boolean whether to start the best shell there is, and `command` as a last resort
---@field workdir? string
---@field tier? string
---@field cpus? integer
---@field memory? string|integer
---@field home_mount? "ro"|"rw"|"none"
---@field set_default? boolean
---@field force? boolean
---@field env? table<string, string|boolean>
---@field timeout? string|number
---@field no_ask? boolean
---@field filesystem? table<string, string[]>
---@field network? table<string, any>

M.ACTIONS = { "status", "list", "create", "run", "stop", "remove" }
M.MAX_BYTES = 1000 * 1000
M.KINDS = require("pcsh.kinds")

---Each field's kind, and the actions that it is for.
---@type table<string, { kind: string, actions: string }>
M.FIELDS = {
  name = { kind = "machine", actions = "create run stop remove" },
  machine = { kind = "machine", actions = "run stop remove" },
  image = { kind = "image", actions = "create run" },
  backend = { kind = "name", actions = "create run" },
  command = { kind = "argv", actions = "run" },
  shell = { kind = "boolean", actions = "run" },
  workdir = { kind = "text", actions = "run" },
  tier = { kind = "text", actions = "create run" },
  cpus = { kind = "cpus", actions = "create run" },
  memory = { kind = "size", actions = "create run" },
  home_mount = { kind = "home_mount", actions = "create" },
  set_default = { kind = "boolean", actions = "create" },
  force = { kind = "boolean", actions = "remove" },
  env = { kind = "env", actions = "run" },
  timeout = { kind = "duration", actions = "run" },
  no_ask = { kind = "boolean", actions = "run" },
  filesystem = { kind = "rules", actions = "run" },
  network = { kind = "rules", actions = "run" },
}

local REQUIRED = { create = "image", run = "command", remove = "name" }

---Docker takes an image where these take a machine's name.
local FOR_AN_IMAGE = {
  run = "pcsh run --image IMAGE",
  create = "pcsh create IMAGE NAME",
  remove = "pcsh image remove",
}

---@param action string
---@param kind string of the field that was refused
---@param value any
---@return string
local function image_hint(action, kind, value)
  local is_image = kind == "machine" and type(value) == "string" and value:find("%w:")
  local form = is_image and FOR_AN_IMAGE[action]
  return form and ("; for an image, use `%s`"):format(form) or ""
end

---@param value any
---@return string
local function shown(value)
  if type(value) == "string" then
    return ", not " .. require("pcsh.text").quote(value)
  end
  return (type(value) == "number" or type(value) == "boolean") and ", not " .. tostring(value) or ""
end

---@param fields table
---@param spell fun(field: string): string
---@return pcsh.Request?
---@return pcsh.Failure?
local function checked_fields(fields, spell)
  local request = { action = fields.action }
  for key, value in pairs(fields) do
    local field = M.FIELDS[key]
    if field then
      local kind = M.KINDS[key == "name" and fields.action == "create" and "name" or field.kind]
      if not kind.accepts(value) then
        local given = shown(value) .. image_hint(fields.action, field.kind, value)
        return failure("bad_request", "%s must be %s%s", spell(key), kind.expects, given)
      elseif field.actions:find(fields.action, 1, true) then
        request[key] = value
      elseif value then
        local actions = field.actions:gsub(" ", ", ")
        return failure("bad_request", "%s is for %s, not %s", spell(key), actions, fields.action)
      end
    elseif key ~= "action" then
      return M.unknown_field(key, M.FIELDS)
    end
  end
  return request
end

---@param key any
---@param known table<string, any>
---@return nil
---@return pcsh.Failure
function M.unknown_field(key, known)
  local names = require("pcsh.lists").sorted_keys(known)
  local hint = require("pcsh.suggest").hint(tostring(key), names)
  return failure("bad_request", "unknown field %q; %s", key, hint)
end

---Returns a checked copy, in which a run has `machine` or `image` but never both, and `stop` and
---`remove` have `name`.
---@param fields table
---@param spell? fun(field: string): string how the caller's surface spells a field
---@return pcsh.Request?
---@return pcsh.Failure?
function M.check(fields, spell)
  spell = spell or tostring
  local action, known = fields.action, false
  for _, name in ipairs(M.ACTIONS) do
    known = known or name == action
  end
  if not known then
    local hint = require("pcsh.suggest").hint(tostring(action), M.ACTIONS)
    local what = action == nil and "action is missing"
      or type(action) == "table" and "action must be a string"
      or "unknown action %q"
    return failure("bad_request", what .. "; " .. hint, action)
  end

  local request, refusal = checked_fields(fields, spell)
  if not request then
    return nil, refusal
  end
  if action == "run" then
    request.machine, request.name = request.machine or request.name, nil
    request.image = not request.machine and request.image or nil
  elseif request.name and request.machine and request.name ~= request.machine then
    local message = "name says %q and machine says %q; give one of them"
    return failure("bad_request", message, request.name, request.machine)
  else
    request.name, request.machine = request.name or request.machine, nil
  end
  local required = REQUIRED[action]
  if required and not request[required] then
    local expects = M.KINDS[M.FIELDS[required].kind].expects
    return failure("bad_request", "%s needs %s: %s", action, spell(required), expects)
  end
  local size = 0
  for _, word in ipairs(request.command or {}) do
    size = size + #word
  end
  if size > M.MAX_BYTES then
    return failure("too_large", "the command is over 1 MB; pass the data in a file or on stdin")
  end
  return request
end

return M
