-- All that can be added to pcsh or replaced in it. The built-in entries are added in just this way.

---@class pcsh.Catalog
---@field names string[] in the order in which they were first added
---@field private entries table<string, any>
local Catalog = {}
Catalog.__index = Catalog

---@param name string
---@param entry any a string names a module that returns the entry, loaded on first use
function Catalog:add(name, entry)
  if self.entries[name] == nil then
    self.names[#self.names + 1] = name
  end
  self.entries[name] = entry
end

---@param name string
---@return any
function Catalog:get(name)
  local entry = self.entries[name]
  return type(entry) == "string" and require(entry) or entry
end

---@return pcsh.Catalog
local function catalog()
  return setmetatable({ names = {}, entries = {} }, Catalog)
end

return {
  tiers = catalog(),
  commands = catalog(),
  aliases = catalog(),
  checks = catalog(),
  backends = catalog(),
  sandboxes = catalog(),
}
