-- What a yes to a trapped call would open: the path itself, or its folder where that is no use.

local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = { NEEDS_FOLDER = { add = true, remove = true } }

local PRIVATE_FOLDER, DATE = tonumber("700", 8), "%f[%d]20%d%d[01]%d[0-3]%d%f[%D]"

---After these, the program looks for the package's other files by `stat`, which asks nothing.
local MANIFESTS = { ["package.json"] = "node", ["Cargo.toml"] = "cargo", ["go.mod"] = "go" }

---@param tail string
---@return boolean whether it is letters of both cases that are not words, as "JavaScript" is
local function looks_drawn(tail)
  local beyond_words = tail:gsub("^%l%l+", ""):gsub("%u%l%l+", ""):gsub("%d+$", "")
  return beyond_words ~= "" and tail:find(".%u") ~= nil and tail:find("%l") ~= nil
end

---As by `mkdtemp`. It has another name each time, and what is made in it is then moved out.
---@param call pcsh.TrappedCall
---@param name string
local function is_temporary_folder(call, name)
  local tail = name:match("[._-](%w%w%w%w%w%w+)$") or ""
  -- `cp -a` makes its folders private too, so a name in doubt is taken as it is.
  local is_random = name:find("%f[%a]tmp......")
    or name:find("%f[%a]temp%-?%d%d%d%d%d%d") and not name:find(DATE)
    or looks_drawn(tail)
  -- Cargo makes `target` under that name and six more characters, with the usual mode.
  local is_cargos = call.program:find("/cargo$") and name:find("^target%w%w%w%w%w%w$")
  return call.use == "mkdir" and (is_cargos or call.mode == PRIVATE_FOLDER and is_random)
end

---SQLite looks for its journal by `stat`, and without it reads half of a transaction.
---@param file string
local function has_journal(file)
  return host.file_kind(file .. "-journal") or host.file_kind(file .. "-wal")
end

---A folder is too much if it holds home or the project, or if it is a secret, shown or not.
---@param policy pcsh.Policy
---@param folder string
local function may_be_asked_for(policy, folder)
  local root, home = policy.project and policy.project.root, places.real_home()
  if places.is_own_inside(folder) or root and path.within(root, folder) then
    return false
  end
  for _, store in ipairs(require("pcsh.policy.stores").all()) do
    if path.within(folder, store.real) then
      return false
    end
  end
  local reading = require("pcsh.policy.files").decide(policy, "read", folder)
  local hidden = reading.list == "deny_read"
    and require("pcsh.policy.base").expand(assert(reading.pattern), root)
  return not hidden or path.within(home, host.real_path(hidden) or hidden)
end

---@param sandbox pcsh.Sandbox|{ policy: pcsh.Policy, view: pcsh.View }
---@param call pcsh.TrappedCall|{ use: "read", program: string }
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
  local needs_more = is_manifest or is_temporary_folder(call, name) or has_journal(decision.target)
  return needs_more and may_be_asked_for(sandbox.policy, folder) and folder or decision.target
end

---@param folder string
---@param paths string[]
---@return boolean whether it is the innermost folder that holds two of them
local function joins_two(folder, paths)
  local first
  for _, granted in ipairs(paths) do
    local name = path.within(granted, folder) and path.relative(granted, folder):match("^[^/]+")
    if name and first and name ~= first then
      return true
    end
    first = first or name
  end
  return false
end

---A build would otherwise ask for each of its files.
---@param asker pcsh.Asker
---@param target string to be written
---@return string? folder around it, in which the user has said yes to two writes, and no to none
function M.wider(asker, target)
  for key in pairs(asker.refused) do
    if key:find("^write ") then
      return nil
    end
  end
  local folder = path.split(target)
  while asker.written and may_be_asked_for(asker.policy, folder) do
    if joins_two(folder, asker.written) then
      return folder
    end
    folder = path.split(folder)
  end
end

return M
