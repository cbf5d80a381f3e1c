-- Which images are stored, what they are called, and which machines were made from them.

local host = require("pcsh.host")
local references = require("pcsh.image.reference")
local store = require("pcsh.image.store")

local M = {}

---@class pcsh.StoredImage
---@field id string
---@field digest string
---@field record? pcsh.ImageRecord absent if it can't be read
---@field tags table<string, string> full references, by their files' names
---@field machines string[]

---@class pcsh.Inventory
---@field [integer] pcsh.StoredImage
---@field by_id table<string, pcsh.StoredImage>
---@field unreadable? string a machine whose image can't be told
---@field incomplete? pcsh.Failure why it may lack an image, a name or a machine

---@return pcsh.Inventory
function M.take()
  local inventory = { by_id = {} }
  local failed <close> = host.watch_looks()
  for index, id in ipairs(store.list("records")) do
    local digest = "sha256:" .. id:match("^%x*")
    inventory[index] =
      { id = id, digest = digest, record = store.record(id), tags = {}, machines = {} }
    inventory.by_id[id] = inventory[index]
  end
  for _, name in ipairs(store.list("tags")) do
    local tag = name:find("%.json$") and store.tag(name)
    if tag and inventory.by_id[tag.id] then
      inventory.by_id[tag.id].tags[name] = tag.reference
    end
  end
  for _, machine in ipairs(require("pcsh.store").list()) do
    local image = machine.record and inventory.by_id[machine.record.image_id]
    if not machine.record then
      inventory.unreadable = require("pcsh.machines").id(machine.key)
    elseif image then
      table.insert(image.machines, require("pcsh.machines").id(machine.key))
    end
  end
  inventory.incomplete = require("pcsh.failed_looks").refusal(failed)
  return inventory
end

---@param image pcsh.StoredImage
---@param reference? string
---@return pcsh.ImageEntry
function M.entry(image, reference)
  local record = image.record
  return {
    reference = reference and references.short(reference),
    digest = image.digest,
    size = record and record.size,
    pulled = record and record.pulled,
    one_id = record and record.ids.kind == "single",
    machines = image.machines,
  }
end

---@return pcsh.ImageEntry[]?
---@return pcsh.Failure?
function M.list()
  local entries, inventory = {}, M.take()
  if inventory.incomplete then
    return nil, inventory.incomplete
  end
  for _, image in ipairs(inventory) do
    for _, reference in pairs(image.tags) do
      entries[#entries + 1] = M.entry(image, reference)
    end
    entries[#entries + 1] = not next(image.tags) and M.entry(image) or nil
  end
  table.sort(entries, function(a, b)
    return (a.reference or "~") .. a.digest < (b.reference or "~") .. b.digest
  end)
  return entries
end

return M
