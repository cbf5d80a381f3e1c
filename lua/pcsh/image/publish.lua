-- The end of a pull: stores the image's record, and then points its tag there.

local uv = require("luv")
local complaints = require("pcsh.image.complaints")
local document = require("pcsh.document")
local files = require("pcsh.files")
local store = require("pcsh.image.store")

---@param pull pcsh.Pull
---@param manifest pcsh.Manifest
---@param stack pcsh.Stack
---@return pcsh.ImageRecord
local function record_of(pull, manifest, stack)
  local names = {}
  for index, layer in ipairs(stack) do
    names[index] = layer.name
  end
  return {
    digest = manifest.digest,
    layers = names,
    env = manifest.env,
    workdir = manifest.workdir,
    volumes = manifest.volumes,
    ids = { kind = pull.ids.kind, key = pull.ids.key },
    size = stack:total("size"),
    pulled = tostring(os.date("!%Y-%m-%dT%H:%M:%SZ")),
  }
end

---@param pull pcsh.Pull
---@param id string
---@param record pcsh.ImageRecord
---@return pcsh.Lock? held
---@return string? problem
local function store_record(pull, id, record)
  local folder, draft = store.path("records", id), pull.folder .. "/record"
  -- One that is there already is written again, which mends it if it was damaged.
  local held = store.hold(folder)
  local target, problem = held and folder or draft, nil
  if not held then
    problem = select(2, files.make_folder(draft))
    held = store.hold(draft)
  end
  local _, refusal = document.write(target .. store.RECORD, store.VERSION, record)
  problem = problem or refusal and refusal.message
  if not problem and target == draft then
    require("pcsh.image.mount_points").make(draft)
    problem = select(2, files.make_folder(store.path("records")))
    if not problem and not uv.fs_rename(draft, folder) then
      -- Another pull was first, under another name.
      local _ <close> = held
      held = store.hold(folder)
    end
  end
  if problem or not held then
    local _ <close> = held
    return nil, problem or "its record could not be stored; try again"
  end
  return held
end

---@param pull pcsh.Pull
---@param manifest pcsh.Manifest
---@param stack pcsh.Stack all its layers
---@param stamp? string
---@return pcsh.Image?
---@return pcsh.Failure?
return function(pull, manifest, stack, stamp)
  local id = store.id(manifest.digest, pull.ids)
  local held, problem = store_record(pull, id, record_of(pull, manifest, stack))
  if not held then
    return complaints.of_storing(pull.reference, problem)
  end
  files.make_folder(store.path("tags"))
  local tag = { reference = pull.reference.name, id = id, stamp = stamp, source = pull.source }
  local path = store.path("tags", store.tag_name(pull.reference, pull.ids))
  local tagged, refusal = document.write(path, store.VERSION, tag)
  local image
  if tagged then
    image, refusal = require("pcsh.image.pulled").load(id)
  end
  if not image then
    held:release()
    return complaints.of_storing(pull.reference, refusal and refusal.message or "it is gone again")
  end
  image.lock, image.ids = held, pull.ids
  return image
end
