local failure = require("pcsh.failure")
local machines = require("pcsh.machines")
local store = require("pcsh.store")

local M = {}

---@param id string
---@param machine pcsh.Machine
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function confirm(id, machine, context)
  local project = machine.record and machine.record.project
  local owner = project and " of " .. require("pcsh.text").escape(project) or ""
  local question = ('Remove machine "%s"%s and all its files?'):format(id, owner)
  if not context.confirm or context.from_model then
    local force = context.from_model and "force: true" or (context.spell or tostring)("force")
    local message = "removing %q deletes its files; confirm with %s"
    local refusal = failure.new("needs_force", message, id, force)
    refusal.details = { needs_force = true, name = id }
    return nil, refusal
  elseif not context.confirm(question, context.is_typed) then
    return failure("declined", "machine %q was kept", id)
  end
  return true
end

---By the text of a project's config, none of which runs here.
---@param root string
---@param name string
---@return boolean
local function may_define(root, name)
  local found, texts = require("pcsh.config.accept").gather(root, {}), {}
  for _, file in ipairs(found or {}) do
    texts[#texts + 1] = file.path:find("%.json$") and "" or file.text:gsub("'", '"')
  end
  local source = table.concat(texts, "\n")
  local is_mentioned = source:find("%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]")
  for after in source:gmatch("%f[%w_]sandbox%f[^%w_]()") do
    local spelled = source:match('^%s*%(%s*"([^"]*)"%s*,', tonumber(after))
    if spelled == name or not spelled and is_mentioned then
      return true
    end
  end
  return not found
end

---@param problem string why it can't be told which machine is meant
---@param name string as it was given
---@param machine pcsh.Machine
---@return string
local function with_long_name(problem, name, machine)
  local message = "%s; or, for the machine that all projects share, run `pcsh remove %s`"
  return message:format(problem, machine.key == name and name .. "@created" or machine.key)
end

---The folder may have been in a project that has a machine of that name.
---@param name string as it was given
---@param machine pcsh.Machine
---@return pcsh.Failure?
local function doubt_for_lost_folder(name, machine)
  local lost = require("pcsh.project").lost_folder()
  if lost and require("pcsh.namesakes").of_projects(name)[1] then
    return failure.new("bad_workdir", "%s", with_long_name(lost, name, machine))
  end
end

---A pcsh.lua that did not run may add the machine's back end, or give its name to another.
---@param name string as it was given
---@param machine pcsh.Machine
---@return pcsh.Failure?
local function doubt_for_lack_of_trust(name, machine)
  local untrusted, state = machines.untrusted_lua(), require("pcsh.config.state")
  if not untrusted or not machines.backend_of(machine) then
    return untrusted
  elseif name:find("@") or machine.record and machine.record.project then
    return nil
  end
  if may_define(state.project.root, name) then
    return failure.new(untrusted.code, "%s", with_long_name(untrusted.message, name, machine))
  end
end

---@param request pcsh.Request
---@param context pcsh.Context
---@return table?
---@return pcsh.Failure?
function M.run(request, context)
  local key, machine, definition, unreadable = machines.resolve(request.name)
  if unreadable then
    return nil, unreadable
  elseif not machine and definition then
    local message = "machine %q has not been used yet, so there is nothing to remove%s"
    local left = require("pcsh.namesakes").left_behind(definition.name)
    return failure("unknown_machine", message, request.name, left and "; " .. left or "")
  elseif not machine then
    return require("pcsh.namesakes").unknown(key)
  end
  local doubt = doubt_for_lack_of_trust(request.name, machine)
    or doubt_for_lost_folder(request.name, machine)
  if doubt then
    return nil, doubt
  end
  local id = machines.id(key)
  local ok, refusal = request.force, nil
  if not ok then
    ok, refusal = confirm(id, machine, context)
  end
  if ok and machine.record and not machines.backend_of(machine) then
    local message = "the back end %q is not known here, so only pcsh's own files are removed"
    context.note(require("pcsh.text").format(message, machine.record.backend))
    ok, refusal = store.remove(machine)
  elseif ok then
    ok, refusal = require("pcsh.lifecycle").destroy(machine, context.note)
  end
  return ok and { name = id } or nil, refusal
end

---@param result table
---@return string
function M.describe(result)
  return ('Removed machine "%s".'):format(result.name)
end

return M
