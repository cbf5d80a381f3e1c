-- Builds real images, as OCI layouts.
--
--   local image = images.busybox(world.root .. "/app", { { { "etc/motd", "hi\n" } } })
--   world:run({ "cat", "/etc/motd" }, { on = image.target })
--
-- A layer is a list of support.tar's entries, with `compression` "gzip" or "zstd" if wanted. Or it
-- is { text = ARCHIVE }, or images.debian_layer(). The options are `config` (such as Env and
-- WorkingDir), `architecture` and `tag`. Building again in one folder adds or replaces that tag.
--
-- An image has `folder`, `reference` (oci:...), `digest`, `layers` (their descriptors), and
-- `target`, for the `on` option of a run.
local Process = require("support.process")
local cjson = require("cjson")
local files = require("support.files")
local tar = require("support.tar")
local uv = require("luv")

local images = {}

local OCI = "application/vnd.oci.image."

images.ARCHITECTURE = ({ x86_64 = "amd64", aarch64 = "arm64" })[uv.os_uname().machine]

local function output(argv, stdin)
  local result = Process.run(argv, { stdin = stdin, deadline = 60 })
  assert(result.code == 0, result.stderr)
  return result.stdout
end

local function digest_of(text)
  return "sha256:" .. output({ "sha256sum" }, text):match("%x+")
end

function images.blob_path(folder, digest)
  return folder .. "/blobs/" .. digest:gsub(":", "/")
end

local function add_blob(folder, kind, text)
  local digest = digest_of(text)
  files.write(images.blob_path(folder, digest), text)
  return { mediaType = OCI .. kind, digest = digest, size = #text }
end

-- Returns the layer's descriptor, and the digest of its plain archive.
local function add_layer(folder, layer)
  if layer.gzipped then
    return add_blob(folder, "layer.v1.tar+gzip", layer.gzipped), layer.plain_digest
  end
  local plain, compression = layer.text or tar.of(layer), layer.compression
  if not compression then
    local descriptor = add_blob(folder, "layer.v1.tar", plain)
    return descriptor, descriptor.digest
  end
  local packed = output({ compression, "-c" }, plain)
  return add_blob(folder, "layer.v1.tar+" .. compression, packed), digest_of(plain)
end

local function add_tag(folder, descriptor, tag)
  local NAME, path = "org.opencontainers.image.ref.name", folder .. "/index.json"
  local entries = { { annotations = { [NAME] = tag } } }
  for key, value in pairs(descriptor) do
    entries[1][key] = value
  end
  for _, entry in ipairs(cjson.decode(files.read(path) or "{}").manifests or {}) do
    entries[#entries + 1] = entry.annotations[NAME] ~= tag and entry or nil
  end
  files.write(path, cjson.encode({ schemaVersion = 2, manifests = entries }))
  files.write(folder .. "/oci-layout", '{"imageLayoutVersion":"1.0.0"}')
  local reference = "oci:" .. folder .. ":" .. tag
  return {
    folder = folder,
    reference = reference,
    digest = descriptor.digest,
    descriptor = descriptor,
    target = images.target(reference),
  }
end

-- For the `on` option of a run: an ephemeral run of that image.
function images.target(reference)
  return { args = { "--image", reference }, fields = { image = reference } }
end

function images.build(folder, layers, options)
  options = options or {}
  local descriptors, plain_digests = {}, {}
  for index, layer in ipairs(layers) do
    descriptors[index], plain_digests[index] = add_layer(folder, layer)
  end
  local platform = { os = "linux", architecture = options.architecture or images.ARCHITECTURE }
  local config = cjson.encode({
    os = platform.os,
    architecture = platform.architecture,
    config = options.config,
    rootfs = { type = "layers", diff_ids = plain_digests },
  })
  local manifest = cjson.encode({
    schemaVersion = 2,
    mediaType = OCI .. "manifest.v1+json",
    config = add_blob(folder, "config.v1+json", config),
    layers = descriptors,
  })
  local descriptor = add_blob(folder, "manifest.v1+json", manifest)
  descriptor.platform = platform
  local image = add_tag(folder, descriptor, options.tag or "latest")
  image.layers = descriptors
  return image
end

-- One tag for several images of one folder, each for its own architecture.
function images.index(tag, members)
  local folder, descriptors = members[1].folder, {}
  for index, member in ipairs(members) do
    descriptors[index] = member.descriptor
  end
  local list = { schemaVersion = 2, mediaType = OCI .. "index.v1+json", manifests = descriptors }
  return add_tag(folder, add_blob(folder, "index.v1+json", cjson.encode(list)), tag)
end

local busybox

-- BusyBox and its links in /bin, and nothing else: no /etc, no /tmp.
function images.busybox_layer()
  if not busybox then
    local program = assert(files.read("/bin/busybox"))
    local entries = { { "bin/" }, { "bin/busybox", program, mode = "755" } }
    for name in output({ "/bin/busybox", "--list" }):gmatch("%S+") do
      entries[#entries + 1] = name ~= "busybox" and { "bin/" .. name, symlink = "busybox" } or nil
    end
    busybox = { text = tar.of(entries) }
  end
  return busybox
end

-- BusyBox, with any more layers on top.
function images.busybox(folder, layers, options)
  return images.build(folder, { images.busybox_layer(), table.unpack(layers or {}) }, options)
end

-- What `scripts/deps test` had debootstrap make. Tag its specs #debian.
function images.debian_layer(tools)
  local folder = (tools or ".tools") .. "/debian"
  return {
    gzipped = assert(files.read(folder .. "/root.tar.gz")),
    plain_digest = "sha256:" .. files.read(folder .. "/root.tar.sha256"):match("%x+"),
  }
end

return images
