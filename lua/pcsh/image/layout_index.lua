-- The index of a local OCI layout. skopeo picks an architecture only in an index beneath that one,
-- and the older ones find no tag on a manifest of Docker's type.

local files = require("pcsh.files")
local json = require("pcsh.json")
local platforms = require("pcsh.image.platform")
local references = require("pcsh.image.reference")

local M = {}

local MAX_BYTES, MAX_TAGS = 1 << 20, 10

---@class pcsh.IndexEntry
---@field tag? string
---@field descriptor table

---@param layout string
---@return pcsh.IndexEntry[]
local function entries_of(layout)
  local index = json.decode(files.read_plain(layout .. "/index.json", MAX_BYTES) or "")
  local entries = {}
  for _, descriptor in ipairs(json.fields(json.fields(index).manifests)) do
    local tag =
      json.fields(json.fields(descriptor).annotations)["org.opencontainers.image.ref.name"]
    entries[#entries + 1] =
      { tag = type(tag) == "string" and tag or nil, descriptor = json.fields(descriptor) }
  end
  return entries
end

---@param layout string
---@return string
function M.describe_tags(layout)
  local tags = {}
  for _, entry in ipairs(entries_of(layout)) do
    tags[#tags + 1] = #tags < MAX_TAGS and entry.tag and entry.tag:match("^[%w._:/@+-]+$") or nil
  end
  return tags[1] and "its tags include " .. table.concat(tags, ", ") or "it has no tags"
end

---@param builds table[] descriptors
---@return table? descriptor this host's, or any if it has none, so that the refusal can say so
local function pick_build(builds)
  local ours = {}
  for _, descriptor in ipairs(builds) do
    local platform = json.fields(descriptor.platform)
    if not platform.architecture then
      return nil
    elseif platform.os == "linux" and platform.architecture == platforms.architecture() then
      ours[#ours + 1] = descriptor
    end
  end
  return not ours[2] and (ours[1] or builds[1]) or nil
end

---@param layout string
---@param tag? string
---@return string? index one with only the image that is meant; nothing if it is left to skopeo
function M.narrowed(layout, tag)
  local entries, meant = entries_of(layout), {}
  for _, entry in ipairs(entries) do
    if not tag and entry.tag ~= entries[1].tag then
      return nil
    end
    meant[#meant + 1] = (not tag or entry.tag == tag) and entry.descriptor or nil
  end
  local is_dockers = tag and meant[1] and tostring(meant[1].mediaType):find("/vnd%.docker%.")
  local chosen = meant[2] and pick_build(meant) or is_dockers and meant[1]
  if not chosen or not references.is_digest(chosen.digest) then
    return nil
  end
  local size = math.type(chosen.size) and math.tointeger(chosen.size)
  local only = { mediaType = chosen.mediaType, digest = chosen.digest, size = size }
  return json.encode({ schemaVersion = 2, manifests = { only } })
end

return M
