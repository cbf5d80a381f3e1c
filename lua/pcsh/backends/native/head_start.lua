-- An ephemeral sandbox begins the same whatever the request, and the kernel takes longer over that
-- than Lua takes to read and check one. So the command line has it begun first.

local namespaces = require("pcsh.backends.native.namespaces")

local M = {}

---It ends with pcsh, if nobody takes it.
---@class pcsh.HeadStart
---@field worker pcsh.Worker
---@field ids pcsh.Ids
---@field wait? fun(): true?, string? while helpers give it those ids
---@field problem? string why it has no ids
---@field laid? table<string, true> its layers, once it has been sent its foundation

---@type pcsh.HeadStart?
local spare

---Only on `host`: an image is not known until the request is.
---@param worker pcsh.Worker
---@return table<string, true> laid
local function lay_foundation(worker)
  local layout = require("pcsh.backends.native.layout")
  local site = layout.ephemeral_site()
  worker:send(require("pcsh.backends.native.foundation")(site))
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
  spare = { worker = worker, ids = ids }
  if ids.kind == "subordinate" then
    spare.wait = require("pcsh.id_helpers").start(worker.job:pid(), ids)
  else
    spare.problem = select(2, owners.map(worker, ids))
  end
  if not on_image and not spare.problem then
    spare.laid = lay_foundation(worker)
  end
end

---@param site pcsh.Site an ephemeral one
---@return pcsh.Worker? worker none if no fitting one was begun
---@return pcsh.Failure?
---@return boolean? has_foundation
function M.take(site)
  local begun = spare
  spare = nil
  if not begun then
    return nil
  elseif begun.wait then
    begun.problem = select(2, begun.wait())
  end
  if begun.ids.key ~= (site.image and site.image.ids.key) then
    begun.worker:close()
    return nil
  elseif begun.problem then
    return namespaces.explain_unmapped(begun.worker, begun.problem)
  end
  site.laid = begun.laid or site.laid
  return begun.worker, nil, begun.laid ~= nil
end

return M
