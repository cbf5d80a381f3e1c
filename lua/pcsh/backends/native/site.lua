-- Where a sandbox's root and its own files come from.

local home_layers = require("pcsh.backends.native.home_layers")
local layout = require("pcsh.backends.native.layout")

local M = {}

---Closing it lets go of its image, and removes an ephemeral run's changes.
local Site = {}

function Site:__close()
  local _ <close> = self.image
  local _ <close> = self.scratch
end

---For a new machine.
---@param reference string
---@param context pcsh.Context
---@return pcsh.Image? image nothing for `host`
---@return pcsh.Failure?
function M.open_image(reference, context)
  if reference == "host" then
    return nil
  end
  local image, refusal = require("pcsh.image").open(reference, context, { quiet = true })
  if image then
    require("pcsh.owners").note_missing(image.ids, context)
  end
  return image, refusal
end

---A registry's tag may have moved on.
---@param record pcsh.Record
---@return string
local function exact_image(record)
  local reference = require("pcsh.image.reference").parse(record.image)
  local is_tag = reference and reference.registry and not reference.digest
  return record.image .. (is_tag and "@sha256:" .. record.image_id:match("^%x*") or "")
end

---@param machine pcsh.Machine
---@param starting? boolean
---@return pcsh.Image?
---@return pcsh.Failure?
local function image_of(machine, starting)
  local failure, record = require("pcsh.failure"), assert(machine.record)
  local failed <close> = require("pcsh.host").watch_looks()
  local image, damage = require("pcsh.image.pulled").load(record.image_id)
  local why = not image and (damage and damage.message or "it is not in the store")
  for _, layer in ipairs(starting and image and image.layers or {}) do
    why = why or require("pcsh.store_looks").is_absent(layer) and "a layer is missing"
  end
  if not image then
    require("pcsh.store_looks").note_if_away(
      require("pcsh.image.store").path("records", record.image_id)
    )
  end
  if failed[1] then
    return nil, require("pcsh.failed_looks").refusal(failed)
  elseif not image or why then
    local message = "the image of machine %q is lost (%s); run `%s` if that still"
      .. " finds it, or else `pcsh remove %s`"
    local id = require("pcsh.machines").id(machine.key)
    local pull = require("pcsh.text").command_line({ "pcsh", "image", "pull", exact_image(record) })
    return failure("bad_state", message, id, why, pull, id)
  elseif starting and image.ids.kind ~= "single" then
    local ids = require("pcsh.owners").for_images()
    if ids.key ~= image.ids.key then
      why = ids.missing or "they have changed; restore them in /etc/subuid and /etc/subgid"
      local message = "machine %q needs the subordinate ids that it was made with, but %s"
      return failure("cannot_isolate", message, record.name, why)
    end
    image.ids = ids
  end
  return image
end

---@param machine pcsh.Machine
---@param starting? boolean whether its ids are to be mapped, and so must be checked
---@return pcsh.Site?
---@return pcsh.Failure?
function M.of_machine(machine, starting)
  local record = assert(machine.record)
  local site = layout.machine_site(machine)
  local refusal
  if record.image_id then
    site.image, refusal = image_of(machine, starting)
    site.has_home_files = starting
      and (home_layers.has_home_files(site.image) or home_layers.covered_files(site) ~= nil)
  end
  return not refusal and site or nil, refusal
end

---Hold it in a `<close>` variable.
---@param reference string
---@param context pcsh.Context
---@param timeout_ms? integer how long a pull may go without progress
---@return pcsh.Site?
---@return pcsh.Failure?
function M.ephemeral(reference, context, timeout_ms)
  local site = setmetatable(layout.ephemeral_site(), Site)
  if reference == "host" then
    return site
  end
  local refusal
  site.image, refusal = require("pcsh.image").open(reference, context, { timeout_ms = timeout_ms })
  if site.image then
    site.has_home_files = home_layers.has_home_files(site.image)
    site.image:add_mount_points()
    site.scratch, refusal = require("pcsh.scratch").make()
  end
  if not site.scratch then
    local _ <close> = site
    return nil, refusal
  end
  site.upper = site.scratch.folder
  site.scratch_step = { "scratch", require("pcsh.path").split(site.upper) }
  return site
end

return M
