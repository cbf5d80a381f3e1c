-- Reads what an image says about itself, from the layout that skopeo wrote. None of it is trusted.

local complaints = require("pcsh.image.complaints")
local files = require("pcsh.files")
local json = require("pcsh.json")
local platform = require("pcsh.image.platform")
local references = require("pcsh.image.reference")
local skopeo = require("pcsh.image.skopeo")

local M = {}

local MAX_DOCUMENT, MAX_VOLUMES = 4 << 20, 100
local MAX_LAYERS = require("pcsh.image.store").MAX_LAYERS

---A registry also holds charts and signatures. Early Docker images have the last of these.
local CONFIG_TYPES = {
  ["application/vnd.oci.image.config.v1+json"] = true,
  ["application/vnd.docker.container.image.v1+json"] = true,
  ["application/octet-stream"] = true,
}

---@class pcsh.Manifest
---@field digest string
---@field layers string[] their digests' hex digits, the lowest first
---@field env string[]
---@field workdir? string
---@field volumes? string[] folders that it counts on the engine to make

---@param descriptor any
---@return string? hex
local function hex_of(descriptor)
  local digest = json.fields(descriptor).digest
  return references.is_digest(digest) and digest:match("%x+$") or nil
end

---@param config table
---@return boolean
local function is_config(config)
  return type(config.os or "") == "string" and type(config.architecture or "") == "string"
end

---Docker takes a key in any case, and Nix writes it as it was typed.
---@param object table
---@param name string
---@return any
local function field(object, name)
  for key, value in pairs(object[name] == nil and object or {}) do
    if type(key) == "string" and key:lower() == name:lower() then
      return value
    end
  end
  return object[name]
end

---@param value any
---@return string? folder absent for /
local function folder_of(value)
  local folder = type(value) == "string"
    and not value:find("\0", 1, true)
    and require("pcsh.path").absolute(value, "/")
  return folder ~= "/" and folder or nil
end

---@param settings table
---@return string[]?
local function volumes_of(settings)
  local volumes = {}
  for name in pairs(json.fields(field(settings, "Volumes"))) do
    volumes[#volumes + 1] = folder_of(name)
  end
  table.sort(volumes)
  return volumes[1] and table.move(volumes, 1, MAX_VOLUMES, 1, {}) or nil
end

---@param settings table
---@return string[] env
local function variables_of(settings)
  local env = {}
  for _, variable in ipairs(json.fields(field(settings, "Env"))) do
    env[#env + 1] = type(variable) == "string" and variable:match("^[^=\0]+=[^\0]*$") or nil
  end
  return env
end

---@param reference pcsh.Reference
---@param digest string
---@param manifest table
---@param config? table
---@return pcsh.Manifest?
---@return pcsh.Failure?
function M.check(reference, digest, manifest, config)
  local layers, listed = {}, json.fields(manifest.layers)
  for _, descriptor in ipairs(listed) do
    layers[#layers + 1] = hex_of(descriptor)
  end
  local foreign = config and platform.foreign(config)
  local kind = json.fields(manifest.config).mediaType
  local is_artifact = type(kind) == "string" and kind ~= "" and not CONFIG_TYPES[kind]
  if not config or not is_config(config) or is_artifact or #layers == 0 or #layers < #listed then
    local message = "it is not an OCI or Docker image that has files; choose another"
    return complaints.cannot_pull(reference, "bad_image", message)
  elseif foreign then
    local message = "it is built for %q, and this host is linux/%s; choose another image or tag"
    return complaints.cannot_pull(
      reference,
      "wrong_architecture",
      message,
      foreign,
      platform.architecture()
    )
  elseif #layers > MAX_LAYERS then
    local message = "it has %d layers, and at most %d can be stacked; squash it"
    return complaints.cannot_pull(reference, "too_large", message, #layers, MAX_LAYERS)
  end
  local settings = json.fields(config.config)
  return {
    digest = digest,
    layers = layers,
    env = variables_of(settings),
    workdir = folder_of(field(settings, "WorkingDir")),
    volumes = volumes_of(settings),
  }
end

---@param pull pcsh.Pull
---@return pcsh.Manifest?
---@return pcsh.Failure?
function M.read(pull)
  local function read(path)
    local value = json.decode(files.read(pull.folder .. "/" .. path, MAX_DOCUMENT) or "")
    return type(value) == "table" and value or nil
  end
  local function blob(descriptor)
    local hex = hex_of(descriptor)
    return hex and read(skopeo.BLOBS .. "/" .. hex)
  end
  local entry = json.fields(json.fields(read(skopeo.LAYOUT .. "/index.json")).manifests)[1]
  local manifest = json.fields(blob(entry))
  return M.check(pull.reference, json.fields(entry).digest, manifest, blob(manifest.config))
end

return M
