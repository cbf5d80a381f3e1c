-- From a name to an image that is ready to run.

local owners = require("pcsh.owners")
local store = require("pcsh.image.store")

local M = {}

---A pulled image. One that was opened can't be removed until it is closed.
---@class pcsh.Image
---@field id string
---@field layers string[] folders, the topmost first
---@field env table<string, string>
---@field workdir? string
---@field ids pcsh.Ids whose ids its files have
---@field lock? pcsh.Lock
local Image = {}

function Image:__close()
  local _ <close> = self.lock
end

---For an image that a machine keeps in the store. Returns nothing at all if it isn't there.
---@param id string
---@return pcsh.Image?
---@return pcsh.Failure?
function M.load(id)
  local record, damage = store.record(id)
  if not record then
    return nil, damage
  end
  local image = { id = id, layers = {}, env = {}, workdir = record.workdir, ids = record.ids }
  for index, name in ipairs(record.layers) do
    image.layers[#record.layers + 1 - index] = store.path("layers", name) .. "/files"
  end
  for _, variable in ipairs(record.env) do
    local name, value = variable:match("^([^=]+)=(.*)$")
    image.env[name] = value
  end
  return setmetatable(image, Image)
end

---@param id string
---@param ids pcsh.Ids
---@return pcsh.Image?
local function hold(id, ids)
  local lock = store.hold(store.path("records", id))
  local image = lock and M.load(id)
  if not image then
    local _ <close> = lock
    return nil
  end
  image.lock, image.ids = lock, ids
  return image
end

---The stored image, unless it came from a file that has changed since.
---@param reference pcsh.Reference
---@param ids pcsh.Ids
---@return pcsh.Image?
function M.find(reference, ids)
  local tag = store.tag(store.tag_name(reference, ids))
  if tag and tag.reference == reference.name then
    return (store.stamp(reference) or tag.stamp) == tag.stamp and hold(tag.id, ids) or nil
  end
end

---An image that was pulled by a tag of the same repository.
---@param reference pcsh.Reference
---@param ids pcsh.Ids
---@return pcsh.Image?
local function find_by_digest(reference, ids)
  local id = store.id(assert(reference.digest), ids)
  local stored = require("pcsh.image.inventory").take().by_id[id]
  for _, name in pairs(stored and stored.tags or {}) do
    if name:match("^(.*):") == reference.name:match("^[^@]*") then
      return hold(id, ids)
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
  local reference, refusal = require("pcsh.image.reference").parse(text)
  if not reference then
    return nil, refusal
  end
  local ids = owners.for_images()
  local image = M.find(reference, ids) or reference.digest and find_by_digest(reference, ids)
  if image then
    return image
  end
  return require("pcsh.image.pull")(reference, ids, context, options)
end

return M
