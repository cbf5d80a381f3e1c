-- An ephemeral sandbox begins the same whatever the request, and the kernel takes longer over that
-- than Lua takes to read and check one. So the command line has it begun first.

local namespaces = require("pcsh.backends.native.namespaces")

local M = {}

---Slower id helpers are left to go on, since the command line may run nothing.
local PATIENCE_MS = 50

---It ends with pcsh, if nobody takes it.
---@class pcsh.HeadStart
---@field worker pcsh.Worker
---@field ids pcsh.Ids
---@field on_image boolean
---@field mapping? pcsh.Mapping while helpers give it those ids
---@field problem? string why it has no ids
---@field errno? string
---@field laid? table<string, true> its layers

---@type pcsh.HeadStart?
local spare

---An image's root has to wait, since the image is not known until the request is.
---@param begun pcsh.HeadStart
local function await_ids_and_lay_foundation(begun)
  if begun.mapping then
    begun.mapping, begun.problem, begun.errno = nil, select(2, begun.mapping:finish())
  end
  if begun.problem or begun.laid then
    return
  end
  local foundation = require("pcsh.backends.native.foundation")
  local home_layers = require("pcsh.backends.native.home_layers")
  local layout = require("pcsh.backends.native.layout")
  local site, worker = layout.ephemeral_site(), begun.worker
  worker:send(foundation.stage(site))
  worker:send(begun.on_image and {} or foundation.root(site))
  worker:send(home_layers.likely(site, require("pcsh.policy.defaults").shared_with_pi))
  begun.laid = site.laid
end

---A failure is left for the run to meet again.
---@param on_image boolean
function M.begin(on_image)
  local worker = namespaces.fork()
  if not worker then
    return
  end
  local owners = require("pcsh.owners")
  local ids = on_image and owners.foresee() or owners.for_host()
  spare = { worker = worker, ids = ids, on_image = on_image }
  if ids.kind == "subordinate" then
    spare.mapping = require("pcsh.id_helpers").start(worker.job:pid(), ids)
  else
    spare.problem = select(2, owners.map(worker, ids))
  end
  -- Where the helpers have CPUs of their own, the request is read meanwhile.
  if not spare.mapping or spare.mapping.shares_cpu and spare.mapping:wait(PATIENCE_MS) then
    await_ids_and_lay_foundation(spare)
  end
end

---@param site pcsh.Site an ephemeral one
---@return pcsh.Worker? worker none if no fitting one was begun
---@return pcsh.Failure?
function M.take(site)
  local begun = spare
  spare = nil
  if not begun then
    return nil
  end
  await_ids_and_lay_foundation(begun)
  if site.has_home_files or begun.ids.key ~= (site.image and site.image.ids.key) then
    begun.worker:close()
    return nil
  elseif begun.problem then
    return namespaces.explain_unmapped(begun.worker, begun.problem, begun.errno)
  end
  site.laid = begun.laid
  return begun.worker
end

return M
