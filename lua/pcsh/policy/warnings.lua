-- A warning about the config is given once, not on every run. `pcsh policy` always shows it.

local document = require("pcsh.document")
local places = require("pcsh.places")

local M = {}

local VERSION, MAX_REMEMBERED = 1, 200

---Of rules that were left out, unless another opens as much. It doesn't say where the link leads,
---since a command may have chosen that.
---@param warnings string[]
---@param view pcsh.View
local function add_links(warnings, view)
  for _, entry in ipairs(view.unfollowed) do
    local reason = entry.reason
    if not require("pcsh.policy.view").opens(view, entry.real, reason.mode) then
      local message = "%s: in %s, %q is left out, since a command may have made a link on its way;"
        .. " name a path with no link"
      local source, format = reason.origin.source, require("pcsh.text").format
      warnings[#warnings + 1] = format(message, source, reason.list, reason.rule)
    end
  end
end

---@param view pcsh.View
---@return string[]
function M.of_view(view)
  local warnings = {}
  add_links(warnings, view)
  for _, target in ipairs(view.respelled) do
    local message = "%q is hidden on a file system that may ignore letter case; if it does, a"
      .. " command can reach that by another spelling, so keep it outside the shared folder"
    warnings[#warnings + 1] = require("pcsh.text").format(message, target)
  end
  return warnings
end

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
