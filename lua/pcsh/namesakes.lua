-- The machines that a name could have meant, where it means none here.

local backends = require("pcsh.backends")
local failure = require("pcsh.failure")
local machines = require("pcsh.machines")
local store = require("pcsh.store")
local text = require("pcsh.text")

local M = {}

---@param name string
---@return pcsh.Machine[] those that projects have defined by that name
function M.of_projects(name)
  local found = {}
  for _, machine in ipairs(store.list()) do
    local record = machine.record
    found[#found + 1] = record and record.name == name and record.project and machine or nil
  end
  return found
end

---A project's machines stay with its path.
---@param name string
---@return string? advice if any project that has moved, or is gone, left one of that name
---@return string[] roots of the other projects that have one
function M.left_behind(name)
  local left, roots = {}, {}
  for _, machine in ipairs(M.of_projects(name)) do
    local project = assert(machine.record.project)
    if require("pcsh.project").has_moved(project) then
      local message = "the project %s is gone, and left the machine %q"
      left[#left + 1] = text.format(message, project, machines.id(machine.key))
    else
      roots[#roots + 1] = project
    end
  end
  local advice = left[2] and "; stop or remove each by that name"
    or "; stop or remove it by that name"
  return left[1] and table.concat(left, "; ") .. advice, roots
end

---@param name string
---@return nil
---@return pcsh.Failure
function M.unknown(name)
  local left, roots = M.left_behind(name)
  local hints = { (require("pcsh.project").lost_folder()) }
  if roots[1] then
    local message = roots[2] and "the projects %s each have one, so run pcsh in the one you mean"
      or "the project %s has one, so run pcsh there"
    hints[#hints + 1] = text.format(message, table.concat(roots, ", "))
  end
  hints[#hints + 1] = left
  if hints[1] then
    local message = "there is no machine %q here; %s"
    return failure("unknown_machine", message, name, table.concat(hints, "; "))
  end
  local otherwise = "see `pcsh list`, or make it with `pcsh create %s %s`"
  local hint = require("pcsh.suggest").hint(
    name,
    machines.names(),
    name:find("@") and "see `pcsh list`" or otherwise:format(backends.DEFAULT_IMAGE, name)
  )
  return failure("unknown_machine", "there is no machine %q; %s", name, hint)
end

return M
