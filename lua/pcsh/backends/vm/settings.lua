-- `pcsh.vm{}`: what a user's config says of the vm back end.

local M = {}

---@type { kernel?: string }
M.given = {}

local SHAPE = {
  expects = "a table",
  fields = {
    kernel = {
      expects = 'a path from / or ~, such as "/boot/vmlinuz-6.1.0-9-amd64"',
      accepts = function(value)
        return type(value) == "string" and value:find("^~?/") and not value:find("%c")
      end,
    },
  },
}

---@param settings table
function M.vm(settings)
  local checked = require("pcsh.config.declarations").checked(SHAPE, settings, "pcsh.vm")
  M.given.kernel = checked.kernel or M.given.kernel
end

return M
