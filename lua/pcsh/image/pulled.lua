-- Opens an image that is in the store.

local store = require("pcsh.image.store")

local M = {}

---A pulled image. One that was opened can't be removed until it is closed.
---@class pcsh.Image
---@field id string
---@field layers string[] folders, the topmost first
---@field env table<string, string>
---@field workdir? string
---@field volumes? string[]
---@field ids pcsh.Ids whose ids its files have
---@field lock? pcsh.Lock
local Image = {}
Image.__index = Image

function Image:__close()
  local _ <close> = self.lock
end

---For an ephemeral run. A machine keeps its own mount points from run to run.
function Image:add_mount_points()
  if #self.layers < store.MAX_LAYERS then
    local record = store.path("records", self.id)
    self.layers[#self.layers + 1] = require("pcsh.image.mount_points").find(record)
  end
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
  image.volumes = record.volumes
  for index, name in ipairs(record.layers) do
    image.layers[#record.layers + 1 - index] = store.path("layers", name) .. "/files"
  end
  for _, variable in ipairs(record.env) do
    local name, value = variable:match("^([^=]+)=(.*)$")
    image.env[name] = value
  end
  return (setmetatable(image, Image))
end

---@param id string
---@param ids pcsh.Ids
---@return pcsh.Image?
function M.hold(id, ids)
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
  if tag and require("pcsh.document").is_stored_form(tag.reference, reference.name) then
    return (store.stamp(reference) or tag.stamp) == tag.stamp and M.hold(tag.id, ids) or nil
  end
end

return M
