-- All that can be added to pcsh or replaced in it.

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
function Catalog:remove(name)
  self.entries[name] = nil
  for index, known in ipairs(self.names) do
    if known == name then
      table.remove(self.names, index)
    end
  end
end

---@param name string
---@return boolean
function Catalog:has(name)
  return self.entries[name] ~= nil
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
  recipes = catalog(),
  ---Checks what is declared, and gives the entry to add. It is set before any user's code runs, so
  ---that the built-in entries cost nothing to check.
  ---@type (fun(kind: string, name: any, value: any): any)?
  admit = nil,
}
