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
---@field name? string in full; `docker save` gives each image one, and may repeat a tag
---@field descriptor table

---@param value any
---@return string?
local function text_or_nil(value)
  return type(value) == "string" and value or nil
end

---@param layout string
---@return pcsh.IndexEntry[] entries but for attestations
---@return integer count of all
local function entries_of(layout)
  local index = json.decode(files.read_plain(layout .. "/index.json", MAX_BYTES) or "")
  local entries, descriptors = {}, json.fields(json.fields(index).manifests)
  for _, descriptor in ipairs(descriptors) do
    local notes = json.fields(json.fields(descriptor).annotations)
    if not notes["io.containerd.manifest.subject"] then
      entries[#entries + 1] = {
        tag = text_or_nil(notes["org.opencontainers.image.ref.name"]),
        name = text_or_nil(notes["io.containerd.image.name"]),
        descriptor = json.fields(descriptor),
      }
    end
  end
  return entries, #descriptors
end

---@param layout string
---@return string
function M.describe_tags(layout)
  local entries, tags, is_tag = entries_of(layout), {}, {}
  for _, entry in ipairs(entries) do
    is_tag[entry.tag or ""] = true
  end
  for _, entry in ipairs(entries) do
    local name = entry.name and references.short(entry.name)
    local tag = not is_tag[name] and name or entry.tag
    tags[#tags + 1] = #tags < MAX_TAGS and tag and tag:match("^[%w._:/@+-]+$") or nil
  end
  return tags[1] and "its tags include " .. table.concat(tags, ", ") or "it has no tags"
end

---@param builds table[] descriptors
---@return table? descriptor this host's, or any if it has none, so that the refusal can say so
local function pick_build(builds)
  for _, descriptor in ipairs(builds) do
    if not json.fields(descriptor.platform).architecture then
      return nil
    end
  end
  for _, wanted in ipairs(platforms.preferred()) do
    local ours = {}
    for _, descriptor in ipairs(builds) do
      ours[#ours + 1] = platforms.spell(descriptor.platform) == wanted and descriptor or nil
    end
    if ours[1] then
      return not ours[2] and ours[1] or nil
    end
  end
  for _, descriptor in ipairs(builds) do
    if not platforms.foreign(descriptor.platform) then
      return descriptor
    end
  end
  return builds[1]
end

---@param entries pcsh.IndexEntry[]
---@param tag? string
---@return pcsh.IndexEntry[] meant those with that tag, or else that name; an image with names once
local function select_entries(entries, tag)
  local tagged, named, seen = {}, {}, {}
  for _, entry in ipairs(entries) do
    local digest = tostring(entry.descriptor.digest)
    if not tag or entry.tag == tag then
      local is_again = seen[digest] and (entry.name or seen[digest].name)
      tagged[#tagged + 1], seen[digest] = not is_again and entry or nil, entry
    elseif entry.name and (entry.name == tag or references.short(entry.name) == tag) then
      named[#named + 1] = entry
    end
  end
  return tagged[1] and tagged or named
end

---@param layout string
---@param tag? string
---@return string? index one with only the image that is meant; nothing if it is left to skopeo
---@return boolean? is_ambiguous whether skopeo would take the first of several images
function M.narrowed(layout, tag)
  local entries, count = entries_of(layout)
  local meant, builds = select_entries(entries, tag), {}
  for index, entry in ipairs(meant) do
    if entry.name ~= meant[1].name or entry.tag ~= meant[1].tag then
      return nil, tag ~= nil
    end
    builds[index] = entry.descriptor
  end
  local is_dockers = builds[1] and tostring(builds[1].mediaType):find("/vnd%.docker%.")
  local skopeo_misses_it = tag and builds[1] and (is_dockers or meant[1].tag ~= tag)
    or not tag and #builds == 1 and count > 1
  local chosen = builds[2] and pick_build(builds) or skopeo_misses_it and builds[1]
  if not chosen or not references.is_digest(chosen.digest) then
    return nil
  end
  local size = math.type(chosen.size) and math.tointeger(chosen.size)
  local only = { mediaType = chosen.mediaType, digest = chosen.digest, size = size }
  return json.encode({ schemaVersion = 2, manifests = { only } })
end

return M
