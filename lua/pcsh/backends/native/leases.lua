-- A machine's mount points and links are removed once no run needs them. See src/linux/leases.h.

local M = { FOLDER = "/leases" }

local VERSION = "1"

---Comes before anything is mounted at the targets, or made there. It keeps those from before.
---@param sandbox pcsh.Sandbox
---@param ... (string|pcsh.Share|pcsh.Link)[] lists of targets
---@return pcsh.Step? step nothing in an ephemeral run
function M.take(sandbox, ...)
  if not sandbox.site.lasting then
    return nil
  end
  local leased = sandbox.leased
  for _, list in ipairs({ ... }) do
    for _, entry in ipairs(list) do
      local target = type(entry) == "table" and entry.path or entry --[[@as string]]
      -- On `host` the two have the same files.
      target = sandbox.site.image and target or target:gsub("^/var/tmp/", "/tmp/")
      -- A run may lay a link again, once the host's has changed.
      local text = type(entry) == "table" and entry.text and "=" .. entry.text or nil
      local key = text and target .. "\0" .. text or target
      if not leased[key] then
        leased[#leased + 1], leased[key] = target, true
        leased[#leased + 1] = text
      end
    end
  end
  return { "lease", sandbox.site.own .. M.FOLDER, VERSION, table.unpack(leased) }
end

---Comes after the mounts, since some mount points lie in the machine's home.
---@param site pcsh.Site
---@return pcsh.Step?
function M.sweep(site)
  local _, home = require("pcsh.places").home()
  return site.lasting and { "sweep", site.own .. M.FOLDER, VERSION, home, "/tmp" } or nil
end

return M
