-- Makes an image's source ready for skopeo: a registry's login, or a local form's files.

local uv = require("luv")
local complaints = require("pcsh.image.complaints")
local files = require("pcsh.files")
local host = require("pcsh.host")
local layout_index = require("pcsh.image.layout_index")
local logins = require("pcsh.image.logins")
local skopeo = require("pcsh.image.skopeo")

local GZIP_MAGIC = "\x1f\x8b"
local DOWNLOAD_TRIES = 3

---@alias pcsh.Copy fun(): true?, pcsh.Failure? has skopeo copy the image, and may be called again

---Puts a local form in the pull's folder. A sealed one may be a sandbox's work, and a link in it
---could lead to an image that the policy hides.
---@param pull pcsh.Pull
---@param real string
---@param name string
---@return pcsh.Step[]
local function placing(pull, real, name)
  if not pull.sealed then
    return { { "?symlink", real, name } }
  end
  local is_folder = host.file_kind(real) == "folder"
  return {
    is_folder and { "?mkdir", "700", name } or { "write", name, "600", "" },
    { "seal", real, name },
  }
end

---@type table<string, fun(pull: pcsh.Pull, real: string): pcsh.Copy?, pcsh.Failure?>
local LOCAL_FORMS = {}

---@param pull pcsh.Pull
---@param real string
---@return true?
---@return pcsh.Failure?
local function copy_layout(pull, real)
  local selector, steps = assert(pull.reference.selector), placing(pull, real, "source")
  local index, is_ambiguous = layout_index.narrowed(real, selector:match("^:(.+)"))
  if is_ambiguous then
    return complaints.cannot_pull(pull.reference, "unknown_image", "several images have that tag")
  elseif not index then
    return skopeo.copy(pull, "oci:source" .. selector, steps)
  end
  local narrowing = {
    { "?mkdir", "700", "one" },
    { "?symlink", "../source/blobs", "one/blobs" },
    { "write", "one/index.json", "600", index },
  }
  return skopeo.copy(pull, "oci:one", require("pcsh.lists").join(steps, narrowing))
end

LOCAL_FORMS.oci = function(pull, real)
  return function()
    local copied, refusal = copy_layout(pull, real)
    if refusal and (refusal.code == "unknown_image" or refusal.cause == "several_images") then
      refusal.message = refusal.message .. "; " .. layout_index.describe_tags(real)
    end
    return copied, refusal
  end
end

---skopeo would extract it with no root of its own, where a link or `..` leads anywhere.
LOCAL_FORMS["oci-archive"] = function(pull, real)
  local layout = pull.folder .. "/" .. skopeo.EXTRACTED
  local extracted, refusal =
    require("pcsh.image.unpack").archive(pull, placing(pull, real, "archive"), "archive", layout)
  return extracted and LOCAL_FORMS.oci(pull, layout), refusal
end

LOCAL_FORMS["docker-archive"] = function(pull, real)
  local steps = placing(pull, real, "source")
  -- `docker save | gzip` is common, and Debian 12's skopeo can't read it.
  if files.read(real, #GZIP_MAGIC) == GZIP_MAGIC then
    local unzipped, refusal =
      skopeo.run(pull, { "gzip", "-dkf", "source.gz" }, placing(pull, real, "source.gz"))
    if not unzipped then
      return nil, refusal
    end
    steps = {}
  end
  local source = "docker-archive:source" .. pull.reference.selector
  return function()
    local copied, refusal = skopeo.copy(pull, source, steps)
    if refusal and refusal.cause == "empty_layer" then
      -- `docker save` writes a repeated layer as a link, which skopeo takes to be empty unless it
      -- compresses the layer.
      return skopeo.copy(pull, source, steps, true)
    end
    return copied, refusal
  end
end

---skopeo keeps the layers that it has finished, and doesn't fetch those again.
---@param pull pcsh.Pull
---@param source string
---@return true?
---@return pcsh.Failure?
local function download(pull, source)
  local copied, refusal
  for _ = 1, DOWNLOAD_TRIES do
    copied, refusal = skopeo.copy(pull, source, {})
    if not (refusal and refusal.cause == "broken_off") then
      break
    end
  end
  return copied, refusal
end

---@param pull pcsh.Pull
---@return pcsh.Copy?
---@return pcsh.Failure?
local function from_registry(pull)
  local source, own_config = "docker://" .. pull.reference.name, pull.env.DOCKER_CONFIG
  local has_login = logins.add_from_store(pull)
  if require("pcsh.exec.signals").is_cancelled() then
    return complaints.of_interruption(pull)
  end
  return function()
    local copied, refusal = download(pull, source)
    local is_refused = refusal and refusal.code == "needs_login"
    if is_refused and has_login then
      -- A registry refuses even a public image to a login that has expired.
      has_login, pull.env.DOCKER_CONFIG = false, own_config
      return download(pull, source)
    elseif is_refused and has_login == nil and logins.add_from_store(pull, true) then
      return download(pull, source)
    elseif is_refused and require("pcsh.exec.signals").is_cancelled() then
      return complaints.of_interruption(pull)
    end
    return copied, refusal
  end
end

---@param pull pcsh.Pull
---@return pcsh.Copy?
---@return pcsh.Failure?
return function(pull)
  local reference = pull.reference
  if not reference.form then
    return from_registry(pull)
  end
  local real = pull.sealed or host.real_path(assert(reference.path))
  local wanted = reference.form == "oci" and "folder" or "file"
  if not real or host.file_kind(real) ~= wanted then
    local message = "there is no such %s%s; the forms are oci:DIR[:TAG], oci-archive:FILE and"
      .. " docker-archive:FILE, where a path ends at a colon and is no pipe"
    local found = host.file_kind(real or "")
    local only = (found == "file" or found == "folder") and ", only a " .. found or ""
    return complaints.cannot_pull(reference, "unknown_image", message, wanted, only)
  elseif not uv.fs_access(real, "R") then
    return complaints.cannot_pull(reference, "pull_failed", "you may not read that %s", wanted)
  end
  pull.source = real
  return LOCAL_FORMS[reference.form](pull, real)
end
