-- A keeper takes about as long to ready a worker as Lua takes to read and check a request. So the
-- command line asks for one first, from the running machine that it seems to name.

local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local places = require("pcsh.places")
local state = require("pcsh.config.state")

local M = {}

---@type { site: pcsh.Site, worker: pcsh.Worker }?
local spare

---In the order in which they would take the name, were they all still defined.
---@param name string
---@return string[] keys
local function candidates(name)
  local project = state.find_project()
  local keys = { name .. "@user", name, name .. "@builtin" }
  if project and project.has_lua then
    table.insert(keys, 1, name .. "@" .. require("pcsh.project").id(project.root))
  end
  return keys
end

---Only the first caller can get it.
---@param site? pcsh.Site a machine's
---@return pcsh.Worker? worker one that has joined it
function M.take(site)
  local called = spare
  spare = nil
  if called and site and called.site.own == site.own then
    site.laid = called.site.laid
    return called.worker
  elseif called then
    called.worker:close()
  end
end

---@param key string
local function call(key)
  local job = host.connect_worker(places.machine(key), layout.KEEPER_SOCKET)
  -- A VM has a keeper too.
  local machine = job and require("pcsh.store").load(key)
  if job and machine and machine.record and machine.record.backend == "native" then
    local site = { name = machine.record.name, own = machine.folder, lasting = true, laid = {} }
    spare = { site = site, worker = require("pcsh.exec.worker").of(job) }
    spare.worker:send(layout.JOIN)
    spare.worker:send(layout.likely_layers(site, require("pcsh.policy.defaults").shared_with_pi))
    -- If pcsh asks the user or starts another command first, the machine must not seem in use.
    require("pcsh.task").spawn(M.take)
  elseif job then
    job:close()
  end
end

---@param name string
function M.begin(name)
  for _, key in ipairs(places.has_data() and candidates(name) or {}) do
    if host.file_kind(places.machine(key)) then
      return call(key)
    end
  end
end

return M
