-- Reads /proc/PID/mountinfo.

local M = {}

---@class pcsh.Mount
---@field root string the folder of its file system that is shown
---@field point string
---@field type string
---@field options string the file system's

---@param field string
---@return string
local function unescape(field)
  return (
    field:gsub("\\([0-3][0-7][0-7])", function(octal)
      return string.char(tonumber(octal, 8))
    end)
  )
end

---@param text string
---@param types table<string, true> those that are wanted
---@return pcsh.Mount[]
function M.parse(text, types)
  local mounts = {}
  for root, point, type, options in
    text:gmatch("%S+ %S+ %S+ (%S+) (%S+) [^\n]- %- (%S+) %S* (%S*)[^\n]*")
  do
    mounts[#mounts + 1] = types[type]
      and { root = unescape(root), point = unescape(point), type = type, options = options }
  end
  return mounts
end

---@return string
function M.read_own()
  return require("pcsh.files").read("/proc/self/mountinfo") or ""
end

return M
