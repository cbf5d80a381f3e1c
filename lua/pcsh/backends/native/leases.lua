-- A machine's mount points and links are removed once no run needs them. See src/linux/leases.h.

local layout = require("pcsh.backends.native.layout")
local places = require("pcsh.places")

local M = { FOLDER = "/leases" }

local VERSION = "1"

---@param leased table
---@param target string
---@param text? string of a link, which a run may lay again once the host's has changed
local function add(leased, target, text)
  local key = text and target .. "\0" .. text or target
  if not leased[key] then
    leased[#leased + 1], leased[key] = target, true
    leased[#leased + 1] = text and "=" .. text
  end
end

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
      add(leased, target, type(entry) == "table" and entry.text or nil)
      local other = layout.other_spelling(sandbox.site, target)
      if other then
        add(leased, other)
      end
    end
  end
  return { "lease", sandbox.site.own .. M.FOLDER, VERSION, table.unpack(leased) }
end

---Comes after the mounts, since some mount points lie in the machine's home.
---@param site pcsh.Site
---@return pcsh.Step?
function M.sweep(site)
  if not site.lasting then
    return nil
  end
  local home = places.real_home()
  return { "sweep", site.own .. M.FOLDER, VERSION, home, table.unpack(places.TEMPORARY) }
end

return M
