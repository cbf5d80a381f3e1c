-- Finds the system's programs. Never on PATH: a sandbox may have written to one of its folders.

local host = require("pcsh.host")

local M = {}

-- stylua: ignore
local FOLDERS = {
  "/usr/bin/", "/run/wrappers/bin/", "/run/current-system/sw/bin/", "/usr/local/bin/", "/bin/",
}

---@param name string
---@return string? path
function M.find(name)
  for _, folder in ipairs(FOLDERS) do
    if host.file_kind(folder .. name) then
      return folder .. name
    end
  end
end

return M
