-- A keeper takes about as long to ready a worker as Lua takes to read and check a request. So the
-- command line asks for one first, from the running machine that it seems to name.

local home_layers = require("pcsh.backends.native.home_layers")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local places = require("pcsh.places")
local state = require("pcsh.config.state")
local workers = require("pcsh.exec.worker")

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
---@param folder? string a machine's
---@return pcsh.Worker? worker one that has joined it
---@return table<string, true>? laid the layers that it has readied
function M.take(folder)
  local called = spare
  spare = nil
  if called and called.site.own == folder then
    return called.worker, called.site.laid
  elseif called then
    called.worker:close()
  end
end

---@param key string
local function call(key)
  local worker = workers.connect(places.machine(key), layout.KEEPER_SOCKET)
  if not worker then
    return
  end
  -- A VM has a keeper too.
  local machine = require("pcsh.store").load(key)
  if not (machine and machine.record and machine.record.backend == "native") then
    return worker:close()
  end
  local site = layout.machine_site(machine)
  spare = { site = site, worker = worker }
  worker:send(layout.JOIN)
  worker:send(home_layers.likely(site, require("pcsh.policy.defaults").shared_with_pi))
  -- If pcsh asks the user or starts another command first, the machine must not seem in use.
  require("pcsh.task").spawn(M.take)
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
