-- An ephemeral sandbox begins the same whatever the request, and the kernel takes longer over that
-- than Lua takes to read and check one. So the command line has it begun first.

local host = require("pcsh.host")
local namespaces = require("pcsh.backends.native.namespaces")

local M = {}

---It ends with pcsh, if nobody takes it.
---@class pcsh.HeadStart
---@field worker pcsh.Worker
---@field ids pcsh.Ids
---@field first pcsh.Step[] what was held back until it has its ids
---@field helpers? pcsh.IdHelpers while they run
---@field problem? string why it has no ids
---@field laid? table<string, true> its layers, once it has been sent its stage

---@type pcsh.HeadStart?
local spare

---@param begun pcsh.HeadStart
local function await_ids(begun)
  if begun.helpers then
    begun.problem = select(2, begun.helpers:wait())
    begun.helpers = nil
  end
end

---@param begun pcsh.HeadStart one that has its ids
local function stage(begun)
  begun.worker:send(begun.first)
  local foundation = require("pcsh.backends.native.foundation")
  local layout = require("pcsh.backends.native.layout")
  local site, rules = layout.ephemeral_site(), require("pcsh.policy.defaults").shared_with_pi
  local root = begun.ids.key and {} or foundation.root(site)
  local lists = require("pcsh.lists")
  begun.worker:send(lists.join(foundation.stage(site), root, layout.likely_layers(site, rules)))
  begun.laid = site.laid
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
  local ids = on_image and owners.foresee() or owners.for_host()
  spare = { worker = worker, ids = ids, first = helpers_first and namespaces.STEPS or {} }
  if ids.kind == "subordinate" then
    spare.helpers = require("pcsh.id_helpers").start(worker.job:pid(), ids)
  else
    spare.problem = select(2, owners.map(worker, ids))
  end
  if helpers_first and spare.helpers and spare.helpers:end_soon() then
    await_ids(spare)
  end
  if not spare.helpers and not spare.problem then
    stage(spare)
  end
end

---@param site pcsh.Site an ephemeral one
---@return pcsh.Worker? worker none if no fitting one was begun
---@return pcsh.Failure?
---@return pcsh.Step[]? rest what it still lacks of its foundation
function M.take(site)
  local begun = spare
  spare = nil
  if not begun then
    return nil
  end
  await_ids(begun)
  if begun.ids.key ~= (site.image and site.image.ids.key) then
    begun.worker:close()
    return nil
  elseif begun.problem then
    return namespaces.explain_unmapped(begun.worker, begun.problem)
  elseif not begun.laid then
    stage(begun)
  end
  site.laid = begun.laid
  local foundation = require("pcsh.backends.native.foundation")
  return begun.worker, nil, site.image and foundation.root(site) or {}
end

return M
