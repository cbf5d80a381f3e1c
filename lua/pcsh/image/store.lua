-- Pulled images on disk. A tag names a record, and a record lists layers. Each appears whole, by
-- one rename, after all that it names. Whoever uses a record or a layer holds a shared lock on it.

local document = require("pcsh.document")
local locks = require("pcsh.lock")
local places = require("pcsh.places")
local store_looks = require("pcsh.store_looks")

local M = { VERSION = 1, RECORD = "/image.json" }

---The most that the kernel stacks.
M.MAX_LAYERS = 500

local LOCK_WAIT_MS = 10 * 1000

---What image.json holds.
---@class pcsh.ImageRecord
---@field digest string
---@field layers string[] names, the lowest first
---@field env string[] as NAME=VALUE
---@field workdir? string
---@field volumes? string[]
---@field ids pcsh.Ids its kind and key alone
---@field size integer
---@field pulled string

---@class pcsh.Tag
---@field reference string
---@field id string the record's name
---@field source? string the local form that it was read from, without links
---@field stamp? string which state of a local file it was read from

---@param kind "tags"|"records"|"layers"
---@param name? string
---@return string
function M.path(kind, name)
  return places.data() .. "/images/" .. kind .. (name and "/" .. name or "")
end

---For a caller that watches for failed looks.
---@param kind "tags"|"records"
---@return string[] names
function M.list(kind)
  local names = store_looks.list(M.path(kind))
  for _, name in ipairs(names) do
    store_looks.note_if_away(M.path(kind, name))
  end
  return names
end

---@param digest string the manifest's
---@param ids pcsh.Ids
---@return string id a record's name
function M.id(digest, ids)
  return digest:match("%x+$") .. "-" .. ids.key
end

---A reference can be too long for a file's name, so it is shortened as a project's root is.
---@param reference pcsh.Reference
---@param ids pcsh.Ids
---@return string
function M.tag_name(reference, ids)
  return ("%s-%s.json"):format(require("pcsh.project").id(reference.name), ids.key)
end

---@param name string
---@return pcsh.Tag?
---@return pcsh.Failure?
function M.tag(name)
  local tag, refusal = document.read(M.path("tags", name), M.VERSION)
  local is_whole = tag and type(tag.reference) == "string" and type(tag.id) == "string"
  return is_whole and tag or nil, refusal
end

---A pull or a removal would take what it can't read for damage or for waste.
---@return pcsh.Failure? refusal if a newer pcsh has stored an image
function M.refuse_if_newer()
  for kind, read in pairs({ tags = M.tag, records = M.record }) do
    for _, name in ipairs(require("pcsh.files").list(M.path(kind))) do
      local _, refusal = read(name)
      if refusal and refusal.code == "newer_state" then
        return refusal
      end
    end
  end
end

---Returns nothing at all if there is no such record.
---@param id string
---@return pcsh.ImageRecord?
---@return pcsh.Failure?
function M.record(id)
  local path = M.path("records", id) .. M.RECORD
  local record, damage = document.read(path, M.VERSION)
  for _, field in ipairs(record and { "layers", "env", "ids" } or {}) do
    if type(assert(record)[field]) ~= "table" then
      return require("pcsh.failure")("bad_state", "%s is damaged", path)
    end
  end
  return record, damage
end

---Keeps a folder from being removed. Returns nothing if it is gone.
---@param folder string
---@return pcsh.Lock?
function M.hold(folder)
  -- Without the dot, a missing folder would be made as a file.
  return (locks.acquire(folder .. "/.", { shared = true, wait_ms = LOCK_WAIT_MS }))
end

---Tells one state of a local form's file from another. Absent if there is no such file.
---@param reference pcsh.Reference
---@return string?
function M.stamp(reference)
  local file = reference.form == "oci" and reference.path .. "/index.json" or reference.path
  local info = file and require("luv").fs_stat(file)
  return info and ("%d %d %d.%d"):format(info.ino, info.size, info.ctime.sec, info.ctime.nsec)
end

return M
