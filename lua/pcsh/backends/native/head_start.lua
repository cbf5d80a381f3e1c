-- An ephemeral sandbox begins the same whatever the request, and the kernel takes longer over that
-- than Lua takes to read and check one. So the command line has it begun first.

local host = require("pcsh.host")
local namespaces = require("pcsh.backends.native.namespaces")

local M = {}

---It ends with pcsh, if nobody takes it.
---@class pcsh.HeadStart
---@field worker pcsh.Worker
---@field ids pcsh.Ids
---@field site? pcsh.Site as far as all have it in common, once it is staged
---@field wait? fun(alone: boolean): true?, string? while it is being given its ids
---@field problem? string why it has none

---@type pcsh.HeadStart?
local spare

---@param begun pcsh.HeadStart
---@param first? pcsh.Step[]
local function stage_once_mapped(begun, first)
  local wait = begun.wait
  begun.wait, begun.problem = nil, wait and select(2, wait(true)) or begun.problem
  if begun.problem then
    return
  end
  begun.worker:send(first or {})
  local layout, worker = require("pcsh.backends.native.layout"), begun.worker
  begun.site = layout.ephemeral_site()
  worker:send(layout.stage(begun.site))
  worker:send(not begun.ids.key and layout.root(begun.site) or {})
  worker:send(layout.likely_layers(begun.site, require("pcsh.policy.defaults").shared_with_pi))
end

---A failure is left for the run to meet again.
---@param on_image boolean
function M.begin(on_image)
  -- An image's two id helpers need a CPU each, and all else waits for them. With no third, they go
  -- first, and the request is read while the kernel makes the namespaces.
  local helpers_first = on_image and #host.allowed_cpus() <= 2
  local worker = namespaces.fork(helpers_first and {} or namespaces.STEPS)
  if not worker then
    return
  end
  local owners = require("pcsh.owners")
  spare = { worker = worker, ids = on_image and owners.foresee() or owners.for_host() }
  if spare.ids.kind == "subordinate" then
    spare.wait = require("pcsh.id_helpers").start(worker.job:pid(), spare.ids)
  else
    spare.problem = select(2, owners.map(worker, spare.ids))
  end
  if helpers_first or not spare.wait then
    stage_once_mapped(spare, helpers_first and namespaces.STEPS or nil)
  end
end

---The worker has been sent `layout.stage`, and on `host` also `layout.root`.
---@param site pcsh.Site an ephemeral one
---@return pcsh.Worker? worker none if no fitting one was begun
---@return pcsh.Failure?
function M.take(site)
  local begun = spare
  spare = nil
  if not begun then
    return nil
  elseif begun.wait then
    stage_once_mapped(begun)
  end
  if begun.ids.key ~= (site.image and site.image.ids.key) then
    return begun.worker:close()
  elseif begun.problem then
    return namespaces.explain_unmapped(begun.worker, begun.problem)
  end
  site.laid = begun.site.laid
  return begun.worker
end

return M
