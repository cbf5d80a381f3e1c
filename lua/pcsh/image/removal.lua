-- Removes images and layers that nothing uses. Each is locked first, and only then checked, so
-- that no run, pull or new machine can take it up in between. None of this needs free space.

local uv = require("luv")
local document = require("pcsh.document")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local inventories = require("pcsh.image.inventory")
local layers = require("pcsh.image.layers")
local locks = require("pcsh.lock")
local references = require("pcsh.image.reference")
local scratch = require("pcsh.scratch")
local store = require("pcsh.image.store")

local M = {}

local MIN_DIGEST_DIGITS = 8

---@return table<string, true>? names absent if a record can't be read, so that any may be in use
local function layers_in_use()
  local used = {}
  local failed <close> = host.watch_looks()
  for _, id in ipairs(store.list("records")) do
    local record, damage = store.record(id)
    if damage then
      return nil
    end
    for _, name in ipairs(record and record.layers or {}) do
      used[name] = true
    end
  end
  return not failed[1] and used or nil
end

---@return integer? freed bytes
---@return pcsh.Failure?
local function remove_spare_layers()
  local freed, used, first_refusal = 0, layers_in_use(), nil
  for _, name in ipairs(files.list(store.path("layers"))) do
    local folder = store.path("layers", name)
    local lock <close> = used and not used[name] and locks.acquire(folder .. "/.")
    if lock then
      -- A pull may have taken it up since the last look.
      used = layers_in_use()
    end
    if lock and used and not used[name] then
      local facts = layers.facts(name)
      local _, refusal = layers.discard(name)
      first_refusal = first_refusal or refusal
      freed = freed + (facts and facts.size or 0)
    end
  end
  return not first_refusal and freed or nil, first_refusal
end

---@param id string
---@param shown string
---@param only_nameless? boolean
---@return true?
---@return pcsh.Failure?
local function remove_image(id, shown, only_nameless)
  local folder = store.path("records", id)
  local lock <close> = locks.acquire(folder .. "/.")
  local inventory = inventories.take()
  local image = inventory.by_id[id]
  if inventory.incomplete then
    return nil, inventory.incomplete
  elseif not image then
    return true
  elseif image.machines[1] then
    local message = image.machines[2]
        and "image %q is used by the machines %s; remove those first, as with `pcsh remove %s`"
      or "image %q is used by the machine %s; remove that first, with `pcsh remove %s`"
    local machines = table.concat(image.machines, ", ")
    return failure("image_in_use", message, shown, machines, image.machines[1])
  elseif inventory.unreadable then
    local message = "machine %q can't be read, and may use any image; run `pcsh remove %s` first"
    return failure("bad_state", message, inventory.unreadable, inventory.unreadable)
  elseif not lock or only_nameless and next(image.tags) then
    return failure("image_in_use", "image %q is in use by a command; try again when it ends", shown)
  end
  for name in pairs(image.tags) do
    uv.fs_unlink(store.path("tags", name))
  end
  return scratch.discard(folder)
end

---Removes what has no name and no user.
---@return integer? freed bytes
---@return pcsh.Failure?
function M.collect()
  for _, image in ipairs(inventories.take()) do
    if not next(image.tags) and not image.machines[1] then
      remove_image(image.id, image.digest, true)
    end
  end
  return remove_spare_layers()
end

---@param text string
---@param digest? string
local function begins_digest(text, digest)
  local digits = text:gsub("^sha256:", "")
  local prefix = "sha256:" .. digits
  return #digits >= MIN_DIGEST_DIGITS and (digest or ""):sub(1, #prefix) == prefix
end

---With a digest, a reference means each of the image's names in that repository.
---@param reference pcsh.Reference
---@param image pcsh.StoredImage
---@param name string
local function means(reference, image, name)
  return document.is_stored_form(name, reference.name)
    or reference.digest == image.digest
      and references.repository(name) == references.repository(reference.name)
end

---@param text string a reference, or the start of a digest
---@param inventory pcsh.Inventory
---@return { image: pcsh.StoredImage, tags?: string[] }[] with `tags` where it keeps other names
local function matches(text, inventory)
  local reference, found = references.parse(text), {}
  for _, image in ipairs(inventory) do
    local tags, has_others = {}, false
    for tag, name in pairs(image.tags) do
      if
        reference and means(reference, image, name) or begins_digest(text, name:match("@(.*)"))
      then
        tags[#tags + 1] = tag
      else
        has_others = true
      end
    end
    local is_nameless_match = not has_others and reference and reference.digest == image.digest
    if begins_digest(text, image.digest) or is_nameless_match then
      found[#found + 1] = { image = image }
    elseif tags[1] then
      found[#found + 1] = { image = image, tags = has_others and tags or nil }
    end
  end
  return found
end

---A failure that came after some images had gone says so.
---@param result pcsh.ImagesRemoved
---@param refusal? pcsh.Failure
---@param gone string those images, in words
---@return pcsh.ImagesRemoved?
---@return pcsh.Failure?
local function finish(result, refusal, gone)
  local freed, unfreed = remove_spare_layers()
  result.freed, refusal = freed, refusal or unfreed
  if refusal and result.removed[1] then
    refusal.message = ("%s (removed all the same: %s)"):format(refusal.message, gone)
    refusal.details = { removed = result.removed }
  end
  return not refusal and result or nil, refusal
end

---A name may mean two images: one with subordinate ids, and one without.
---@param text string
---@return pcsh.ImagesRemoved?
---@return pcsh.Failure?
function M.remove(text)
  local inventory = inventories.take()
  local found, refusal = matches(text, inventory), store.refuse_if_newer() or inventory.incomplete
  if refusal then
    return nil, refusal
  elseif #found == 0 then
    return failure("unknown_image", "there is no image %q; see `pcsh image list`", text)
  end
  local result = { removed = {} }
  for _, match in ipairs(found) do
    for _, tag in ipairs(match.tags or {}) do
      uv.fs_unlink(store.path("tags", tag))
    end
    local kept = not match.tags and select(2, remove_image(match.image.id, text)) or nil
    result.removed[1], refusal = not kept and text or result.removed[1], refusal or kept
  end
  return finish(result, refusal, refusal and "its other copy" or "the image")
end

---@return pcsh.ImagesRemoved?
---@return pcsh.Failure?
function M.prune()
  local removed, newer = {}, store.refuse_if_newer()
  if newer then
    return nil, newer
  end
  local leftovers, refusal = scratch.sweep_all()
  local inventory = inventories.take()
  if inventory.incomplete then
    return nil, inventory.incomplete
  end
  for _, image in ipairs(inventory) do
    local gone, kept = remove_image(image.id, image.digest)
    if kept and kept.code ~= "image_in_use" then
      refusal = kept
      break
    end
    for _, name in pairs(gone and (next(image.tags) and image.tags or { image.digest }) or {}) do
      removed[#removed + 1] = references.short(name)
    end
  end
  table.sort(removed)
  local gone = require("pcsh.text").escape(table.concat(removed, ", "))
  return finish({ removed = removed, leftovers = leftovers }, refusal, gone)
end

return M
