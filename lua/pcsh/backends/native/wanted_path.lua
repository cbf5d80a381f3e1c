-- What a yes to a trapped call would open: the path itself, or its folder where that is no use.

local host = require("pcsh.host")
local path = require("pcsh.path")

local M = { NEEDS_FOLDER = { add = true, remove = true } }

local PRIVATE_FOLDER = tonumber("700", 8)

---After these, the program looks for the package's other files by `stat`, which asks nothing.
local MANIFESTS = { ["package.json"] = "node", ["Cargo.toml"] = "cargo", ["go.mod"] = "go" }

---As by `mkdtemp`. It has another name each time, and what is made in it is then moved out.
---@param call pcsh.TrappedCall
---@param name string
local function is_temporary_folder(call, name)
  local tail = name:match("[._-](%w%w%w%w%w%w)$") or ""
  -- `cp -a` makes its folders private too, so a name in doubt is taken as it is.
  local is_random = name:find("%f[%a]tmp......") or tail:find(".%u") and tail:find("%l")
  return call.use == "mkdir" and call.mode == PRIVATE_FOLDER and is_random
end

---SQLite looks for its journal by `stat`, and without it reads half of a transaction.
---@param file string
local function has_journal(file)
  return host.file_kind(file .. "-journal") or host.file_kind(file .. "-wal")
end

---@param sandbox pcsh.Sandbox
---@param call pcsh.TrappedCall
---@param decision pcsh.Decision
---@return string
function M.of(sandbox, call, decision)
  local folder, name = path.split(decision.target)
  if decision.matched or sandbox.view.hidden[decision.target] then
    return decision.target
  elseif M.NEEDS_FOLDER[call.use] then
    return folder
  end
  local is_manifest = call.use == "read" and MANIFESTS[name] == call.program:match("[^/]*$")
  local project, _, home = sandbox.policy.project, require("pcsh.places").home()
  local is_modest = not path.within(home, folder)
    and not (project and path.within(project.root, folder))
  local needs_more = is_manifest or is_temporary_folder(call, name) or has_journal(decision.target)
  return is_modest and needs_more and folder or decision.target
end

return M
