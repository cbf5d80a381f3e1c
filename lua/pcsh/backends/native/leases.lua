-- A machine's mount points are removed once no run needs them. See src/linux/leases.h.

local M = { FOLDER = "/leases" }

local VERSION = "1"

---Comes before anything is mounted at the targets, or made there. It keeps those from before.
---@param sandbox pcsh.Sandbox
---@param ... (string|{ path: string })[] lists of targets
---@return pcsh.Step? step nothing in an ephemeral run
function M.take(sandbox, ...)
  if not sandbox.site.lasting then
    return nil
  end
  local leased = sandbox.leased
  for _, list in ipairs({ ... }) do
    for _, entry in ipairs(list) do
      local target = type(entry) == "table" and entry.path or entry
      leased[#leased + 1], leased[target] = not leased[target] and target or nil, true
    end
  end
  return { "lease", sandbox.site.own .. M.FOLDER, VERSION, table.unpack(leased) }
end

---Comes after the mounts, since some mount points lie in the machine's home.
---@param site pcsh.Site
---@return pcsh.Step?
function M.sweep(site)
  return site.lasting and { "sweep", site.own .. M.FOLDER, VERSION } or nil
end

return M
