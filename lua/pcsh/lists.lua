-- Searches and extends lists, and makes new ones from other tables.

local M = {}

---@generic T
---@param list T[]
---@param more T[]
---@return T[] list
function M.extend(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

---@generic T
---@param ... T[]
---@return T[]
function M.join(...)
  local all = {}
  for _, list in ipairs({ ... }) do
    M.extend(all, list)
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
