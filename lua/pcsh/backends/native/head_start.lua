-- An ephemeral sandbox begins the same whatever the request, and the kernel takes longer over that
-- than Lua takes to read and check one. So the command line has it begun first.

local namespaces = require("pcsh.backends.native.namespaces")

local M = {}

---It ends with pcsh, if nobody takes it.
---@class pcsh.HeadStart
---@field worker pcsh.Worker
---@field ids pcsh.Ids
---@field problem? string why it has no ids
---@field laid? table<string, true> its layers

---@type pcsh.HeadStart?
local spare

---An image's root has to wait, since the image is not known until the request is.
---@param worker pcsh.Worker
---@param on_image boolean
---@return table<string, true> laid
local function lay_foundation(worker, on_image)
  local foundation = require("pcsh.backends.native.foundation")
  local layout = require("pcsh.backends.native.layout")
  local site = layout.ephemeral_site()
  worker:send(foundation.stage(site))
  worker:send(on_image and {} or foundation.root(site))
  worker:send(layout.likely_layers(site, require("pcsh.policy.defaults").shared_with_pi))
  return site.laid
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
  spare = { worker = worker, ids = ids, problem = select(2, owners.map(worker, ids)) }
  spare.laid = not spare.problem and lay_foundation(worker, on_image) or nil
end

---@param site pcsh.Site an ephemeral one
---@return pcsh.Worker? worker none if no fitting one was begun
---@return pcsh.Failure?
function M.take(site)
  local begun = spare
  spare = nil
  if not begun then
    return nil
  elseif begun.ids.key ~= (site.image and site.image.ids.key) then
    begun.worker:close()
    return nil
  elseif begun.problem then
    return namespaces.explain_unmapped(begun.worker, begun.problem)
  end
  site.laid = begun.laid
  return begun.worker
end

return M
