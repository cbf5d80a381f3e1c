-- Fetches an image, unpacks the layers that aren't stored, and then names it.

local uv = require("luv")
local complaints = require("pcsh.image.complaints")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local layers = require("pcsh.image.layers")
local pulled = require("pcsh.image.pulled")
local scratch = require("pcsh.scratch")
local skopeo = require("pcsh.image.skopeo")
local store = require("pcsh.image.store")

---One pull in progress.
---@class pcsh.Pull
---@field reference pcsh.Reference
---@field ids pcsh.Ids
---@field timeout_ms integer how long it may go without progress; 0 for ever
---@field limits { size: integer, entries: integer }
---@field progress pcsh.Progress
---@field sealed? string the path to read a local form at, without following any link
---@field source? string where a local form was found, without links
---@field env table<string, string> of the programs that it runs
---@field folder string its scratch folder
---@field turn? pcsh.Turn

---@class pcsh.PullOptions
---@field timeout_ms? integer how long it may go without progress
---@field again? boolean whether to ask the source even if the image is stored
---@field quiet? boolean whether the caller says what the ids lack

local LIMITS = {
  size = { variable = "PCSH_IMAGE_MAX_SIZE", default = "32G" },
  entries = { variable = "PCSH_IMAGE_MAX_ENTRIES", default = "2000000" },
}
local TURN_WAIT_MS = 10 * 60 * 1000

---@return { size: integer, entries: integer }?
---@return pcsh.Failure?
local function read_limits()
  local limits = {}
  for name, limit in pairs(LIMITS) do
    local text = os.getenv(limit.variable) or ""
    limits[name] = require("pcsh.units").parse_size(text == "" and limit.default or text)
    if not limits[name] then
      local message = "%s is %q; use a value such as %s"
      return failure("bad_request", message, limit.variable, text, limit.default)
    end
  end
  return limits
end

---skopeo skips a blob that its destination has, so an empty file stands in for each stored layer.
---If one turns out to be stored on other layers than this image's, the rest is fetched after all.
---@param pull pcsh.Pull
---@param copy pcsh.Copy
---@param stack pcsh.Stack gets the image's lowest layers, as far as they are stored
---@param skipped table<string, true>
---@return pcsh.Manifest?
---@return pcsh.Failure?
local function fetch(pull, copy, stack, skipped)
  local blobs = pull.folder .. "/" .. skopeo.BLOBS .. "/"
  files.make_folder(blobs:sub(1, -2))
  for hex in pairs(skipped) do
    local _ <close> = io.open(blobs .. hex, "w")
  end
  local copied, refusal = copy()
  local manifest
  if copied then
    manifest, refusal = require("pcsh.image.manifest").read(pull)
  end
  local stored, lacking = true, false
  for _, hex in ipairs(manifest and manifest.layers or {}) do
    stored = stored and stack:add_stored(hex)
    lacking = lacking or not stored and skipped[hex]
  end
  if not lacking then
    return manifest, refusal
  end
  local still_skipped = {}
  for index, hex in ipairs(assert(manifest).layers) do
    still_skipped[hex] = index <= #stack and skipped[hex] or nil
  end
  stack:__close()
  for hex in pairs(skipped) do
    if not still_skipped[hex] then
      uv.fs_unlink(blobs .. hex)
    end
  end
  uv.fs_unlink(pull.folder .. "/" .. skopeo.LAYOUT .. "/index.json")
  return fetch(pull, copy, stack, still_skipped)
end

---Each blob goes after its last use, so that the disk never holds the image twice.
---@param pull pcsh.Pull
---@param manifest pcsh.Manifest
---@param stack pcsh.Stack
---@return pcsh.Failure?
local function unpack_rest(pull, manifest, stack)
  local last_use = {}
  for index, hex in ipairs(manifest.layers) do
    last_use[hex] = index
  end
  for index = #stack + 1, #manifest.layers do
    local hex = manifest.layers[index]
    local refusal = not stack:add_stored(hex)
      and select(2, stack:add_unpacked(pull, hex, #manifest.layers))
    if refusal then
      return refusal
    elseif last_use[hex] == index then
      uv.fs_unlink(("%s/%s/%s"):format(pull.folder, skopeo.BLOBS, hex))
    end
  end
end

---@param pull pcsh.Pull
---@return pcsh.Image?
---@return pcsh.Failure?
local function fetch_and_store(pull)
  local draft <close>, refusal = scratch.make()
  if not draft then
    return complaints.of_storing(pull.reference, assert(refusal).message)
  end
  pull.folder = draft.folder
  local stack <close> = layers.stack(pull.ids)
  local stamp = store.stamp(pull.reference)
  local copy, manifest
  copy, refusal = require("pcsh.image.source")(pull)
  if copy then
    manifest, refusal = fetch(pull, copy, stack, layers.stored())
  end
  if not manifest then
    return nil, refusal
  end
  -- Its layers need the room that an archive's copy takes.
  uv.fs_unlink(pull.folder .. "/source")
  if pull.reference.form == "oci-archive" then
    require("pcsh.remove_tree")(pull.folder .. "/" .. skopeo.EXTRACTED)
  end
  refusal = unpack_rest(pull, manifest, stack)
  if refusal then
    return nil, refusal
  end
  return require("pcsh.image.publish")(pull, manifest, stack, stamp)
end

---Pulls of one name take turns, so that the first does the work for all. That is only thrift:
---when that one has long made no progress, this one goes ahead.
---@param pull pcsh.Pull
---@param again? boolean
---@return pcsh.Image?
---@return pcsh.Failure?
local function in_turn(pull, again)
  local progress <close> = pull.progress
  progress:show("waiting for another pull")
  local wait_ms = pull.timeout_ms > 0 and pull.timeout_ms or TURN_WAIT_MS
  local turn <close> = require("pcsh.turns").take(store.tag_name(pull.reference, pull.ids), wait_ms)
  if require("pcsh.exec.signals").is_cancelled() then
    return complaints.of_interruption(pull)
  end
  pull.turn = turn
  local image = not again and pulled.find(pull.reference, pull.ids)
  if image then
    return image
  end
  return fetch_and_store(pull)
end

---@param reference pcsh.Reference
---@param ids pcsh.Ids
---@param context pcsh.Context
---@param options pcsh.PullOptions
---@return pcsh.Image?
---@return pcsh.Failure?
return function(reference, ids, context, options)
  local limits, refusal = read_limits()
  local timeout_ms = options.timeout_ms
  if limits and not timeout_ms then
    timeout_ms, refusal = require("pcsh.exec.timeout").resolve(nil, context.attended)
  end
  refusal = refusal or store.refuse_if_newer()
  if refusal or not limits or not timeout_ms then
    return nil, refusal
  end
  local name = require("pcsh.image.reference").short(reference.name)
  local image
  image, refusal = in_turn({
    reference = reference,
    ids = ids,
    timeout_ms = timeout_ms,
    limits = limits,
    progress = require("pcsh.image.progress").start(name, context),
    sealed = context.sealed_sources and context.sealed_sources[reference.name],
    env = require("pcsh.image.logins").environment(),
    folder = "",
  }, options.again)
  -- The image that this name had before, or the layers of a pull that failed.
  require("pcsh.image.removal").collect()
  if image and not options.quiet then
    require("pcsh.owners").note_missing(ids, context)
  end
  return image, refusal
end
