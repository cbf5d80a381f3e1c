-- `pcsh image`, for the back ends that run from pcsh's own store.

local failure = require("pcsh.failure")
local inventories = require("pcsh.image.inventory")
local removal = require("pcsh.image.removal")

---@param text string
---@param context pcsh.Context
---@param timeout_ms? integer
---@return pcsh.ImageEntry?
---@return pcsh.Failure?
local function pull(text, context, timeout_ms)
  if text == "host" then
    return failure("bad_image", '"host" is built in, and needs no pull')
  end
  local reference, refusal = require("pcsh.image.reference").parse(text)
  if not reference then
    return nil, refusal
  end
  local ids, options =
    require("pcsh.owners").for_images(), { timeout_ms = timeout_ms, again = true }
  local image <close>, unpulled = require("pcsh.image.pull")(reference, ids, context, options)
  if not image then
    return nil, unpulled
  end
  local inventory = inventories.take()
  local stored = inventory.by_id[image.id]
  if not stored then
    return nil, inventory.incomplete
  end
  return inventories.entry(stored, reference.name)
end

---@type pcsh.Images
return { pull = pull, list = inventories.list, remove = removal.remove, prune = removal.prune }
