-- From a name to an image that is ready to run.

local owners = require("pcsh.owners")
local pulled = require("pcsh.image.pulled")
local references = require("pcsh.image.reference")
local store = require("pcsh.image.store")

local M = {}

---An image that was pulled by a tag of the same repository.
---@param reference pcsh.Reference
---@param ids pcsh.Ids
---@return pcsh.Image?
local function find_by_digest(reference, ids)
  local id = store.id(assert(reference.digest), ids)
  local stored = require("pcsh.image.inventory").take().by_id[id]
  for _, name in pairs(stored and stored.tags or {}) do
    if references.repository(name) == references.repository(reference.name) then
      return pulled.hold(id, ids)
    end
  end
end

---Pulls the image first if it isn't stored.
---@param text string
---@param context pcsh.Context
---@param options pcsh.PullOptions
---@return pcsh.Image?
---@return pcsh.Failure?
function M.open(text, context, options)
  local reference, refusal = references.parse(text)
  if not reference then
    return nil, refusal
  end
  local ids = owners.for_images()
  local image = pulled.find(reference, ids) or reference.digest and find_by_digest(reference, ids)
  if image then
    return image
  end
  return require("pcsh.image.pull")(reference, ids, context, options)
end

return M
