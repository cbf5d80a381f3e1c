-- Searches lists, and makes new ones from other tables.

local M = {}

---@generic T
---@param ... T[]
---@return T[]
function M.join(...)
  local all = {}
  for _, list in ipairs({ ... }) do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

---@param list any[]
---@param wanted any
---@return boolean
function M.has(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

---@param set table<string, any>
---@return string[]
function M.sorted_keys(set)
  local keys = {}
  for key in pairs(set) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

return M
