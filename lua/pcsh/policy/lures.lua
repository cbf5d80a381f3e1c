-- Tells when a link, which a command may have left, would open home or a credential store.

local host = require("pcsh.host")
local links = require("pcsh.links")
local path = require("pcsh.path")
local places = require("pcsh.places")
local stores = require("pcsh.policy.stores")

local M = {}

---Cargo has one store under two names, with an extension and without.
---@param store pcsh.Store
---@return string
local function kind_of(store)
  return (store.usual:gsub("(%w)%.%w+$", "%1"))
end

---Whether a link in its place leads to another tool's. One directly in home is the user's own,
---but one inside a store may be a command's.
---@param store pcsh.Store
---@param found pcsh.Store[]
---@return boolean
local function is_decoy(store, found)
  local in_home = store.rule:match("^~(/.*)")
  local plain = in_home and places.real_home() .. in_home or store.named
  if store.real == plain or not store.folder and stores.is_directly_in_home(store.rule) then
    return false
  end
  for _, other in ipairs(found) do
    local is_another = kind_of(other) ~= kind_of(store) or store.folder and not other.folder
    if is_another and path.overlap(other.real, store.real) then
      return true
    end
  end
  return false
end

---Another project's sandbox may have made a link. So home and the credential stores open only to a
---rule that has their whole name in it, such as .config/gh.
---@param target string
---@param real string
---@param found? pcsh.Store[] from `stores.all`, for a caller that asks often
---@return boolean
function M.leads_astray(target, real, found)
  local spelled_home, home = places.home(), places.real_home()
  if path.within(home, real) then
    return not path.within(spelled_home, target)
  end
  local is_in_store = false
  found = found or stores.all()
  for _, store in ipairs(found) do
    if path.within(real, store.real) then
      -- A secret that is linked into its store also has a name of its own.
      local is_named = (target .. "/"):find(store.rule:gsub("^~", "") .. "/", 1, true)
        or store.folder
          and path.within(real, home)
          and target == spelled_home .. real:sub(#home + 1)
      if is_named and not is_decoy(store, found) then
        return false
      end
      is_in_store = true
    end
  end
  -- An agent's socket is often reached by a link.
  return is_in_store and host.file_kind(real) ~= "other"
end

---By a link in the project no name counts, since a command may have chosen that too.
---@param root string the project's
---@param named string absolute, with any `..` kept
---@param real string
---@return boolean
function M.project_leads_astray(root, named, real)
  -- A trace ends at a missing folder, which a `..` may undo.
  for _, spelling in ipairs({ named, path.absolute(named, "/") }) do
    for _, link in ipairs((links.trace(spelling))) do
      if path.within(link.path, root) then
        return M.leads_astray(root, real)
      end
    end
  end
  return false
end

return M
