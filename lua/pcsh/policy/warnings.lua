-- A warning about the config is given once, not on every run. `pcsh policy` always shows it.

local document = require("pcsh.document")
local places = require("pcsh.places")

local M = {}

local VERSION, MAX_REMEMBERED = 1, 200

---@param warnings string[]
---@param note fun(message: string)
function M.give_once(warnings, note)
  local file = places.data() .. "/warned.json"
  local stored = (document.read(file, VERSION) or {}).given
  local given, seen, changed = type(stored) == "table" and stored or {}, {}, false
  for _, warning in ipairs(given) do
    seen[warning] = true
  end
  for _, warning in ipairs(warnings) do
    warning = require("pcsh.text").valid_utf8(warning)
    if not seen[warning] then
      note("warning: " .. warning)
      given[#given + 1], changed = warning, true
    end
  end
  if changed then
    local first = math.max(1, #given - math.max(MAX_REMEMBERED, #warnings) + 1)
    document.write(file, VERSION, { given = table.move(given, first, #given, 1, {}) })
  end
end

return M
