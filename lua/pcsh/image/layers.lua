-- Unpacked layers, shared between images.
--
-- What a layer unpacks to depends on those below it, and on the ids. So its folder is named
-- BELOW.HEX: the token of the layer below, or the ids' key for the lowest, and its own digest.

local uv = require("luv")
local complaints = require("pcsh.image.complaints")
local document = require("pcsh.document")
local files = require("pcsh.files")
local host = require("pcsh.host")
local store = require("pcsh.image.store")

local M = {}

local FACTS = "/layer.json"

---@class pcsh.ImageLayer
---@field name string
---@field token string
---@field size integer
---@field entries integer
---@field lock pcsh.Lock

---The lowest layers of an image, held until this is closed.
---@class pcsh.Stack
---@field [integer] pcsh.ImageLayer
---@field private key string
local Stack = {}
Stack.__index = Stack

function Stack:__close()
  while #self > 0 do
    table.remove(self).lock:release()
  end
end

---@param ids pcsh.Ids
---@return pcsh.Stack
function M.stack(ids)
  return setmetatable({ key = ids.key }, Stack)
end

---@param name string
---@return { token: string, size: integer, entries: integer }?
function M.facts(name)
  local facts = document.read(store.path("layers", name) .. FACTS, store.VERSION)
  return facts and facts.token and math.type(facts.size) and math.type(facts.entries) and facts
    or nil
end

---On a full disk it is removed where it lies, and the half of one must not pass for the whole.
---@param name string
---@return true?
---@return pcsh.Failure?
function M.discard(name)
  local folder = store.path("layers", name)
  uv.fs_unlink(folder .. FACTS)
  return require("pcsh.scratch").discard(folder)
end

---@return table<string, true> hex the digest of each stored layer
function M.stored()
  local found = {}
  for _, name in ipairs(files.list(store.path("layers"))) do
    found[name:match("%x*$")] = true
  end
  return found
end

---@param hex string
---@return string
function Stack:next_name(hex)
  return (self[1] and self[#self].token or self.key) .. "." .. hex
end

---@param hex string
---@return boolean found whether it was stored on just these layers
function Stack:add_stored(hex)
  local name = self:next_name(hex)
  local lock = store.hold(store.path("layers", name))
  local facts = lock and M.facts(name)
  if not facts then
    local _ <close> = lock
    return false
  end
  local layer = { name = name, lock = lock }
  layer.token, layer.size, layer.entries = facts.token, facts.size, facts.entries
  self[#self + 1] = layer
  return true
end

---@param field "size"|"entries"
---@return integer
function Stack:total(field)
  local total = 0
  for _, layer in ipairs(self) do
    total = total + layer[field]
  end
  return total
end

---@param draft string
---@param name string
---@return boolean? stored also if another pull was first
---@return string? problem
local function publish(draft, name)
  local folder = store.path("layers", name)
  files.make_folder(store.path("layers"))
  local failed <close> = host.watch_looks()
  if host.file_kind(folder) and not M.facts(name) and not failed[1] then
    M.discard(name)
  end
  local moved, problem, errno = uv.fs_rename(draft, folder)
  return moved or errno == "ENOTEMPTY" or errno == "EEXIST", problem
end

---@param pull pcsh.Pull
---@param hex string
---@param count integer how many layers the image has
---@return true?
---@return pcsh.Failure?
function Stack:add_unpacked(pull, hex, count)
  local draft = ("%s/layer-%d"):format(pull.folder, #self + 1)
  local facts, refusal = require("pcsh.image.unpack").layer(pull, self, hex, draft, count)
  if not facts then
    return nil, refusal
  end
  facts.token = files.unique_name()
  local stored, problem
  stored, refusal = document.write(draft .. FACTS, store.VERSION, facts)
  local _ <close> = store.hold(draft)
  if stored then
    stored, problem = publish(draft, self:next_name(hex))
  end
  if not stored or not self:add_stored(hex) then
    problem = refusal and refusal.message or problem or "a layer was removed meanwhile; try again"
    return complaints.of_storing(pull.reference, problem)
  end
  return true
end

return M
