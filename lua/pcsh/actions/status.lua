local enforcement = require("pcsh.backends.enforcement")
local list = require("pcsh.actions.list")
local registry = require("pcsh.registry")

---@param backend pcsh.BackendStatus|{ name: string, unenforced: string[] }
---@return string
local function describe_backend(backend)
  if not backend.available then
    return ("Back end %s: not available: %s"):format(backend.name, backend.problem)
  end
  local rows = {}
  for index, feature in ipairs(backend.features) do
    local detail = feature.detail .. (feature.fix and "; " .. feature.fix or "")
    rows[index] = { feature.enforced and "yes" or "NO", feature.name, detail }
  end
  local lines = { ("Back end %s: ready"):format(backend.name) }
  lines[#lines + 1] = #rows > 0 and require("pcsh.text").columns(rows, "  ") or nil
  lines[#lines + 1] = enforcement.describe(backend.name, backend.unenforced)
  return table.concat(lines, "\n")
end

---@type pcsh.Action
return {
  run = function(request, context)
    local result, unlisted = list.run(request, context)
    -- The rest may help to mend that.
    result = result or { count = 0, machines = {}, unlisted = assert(unlisted).message }
    result.version, result.backends, result.running = require("pcsh.version"), {}, false
    for _, name in ipairs(registry.backends.names) do
      local backend = registry.backends:get(name)
      local status = backend.status()
      status.name, status.unenforced = name, enforcement.unenforced(backend)
      result.backends[#result.backends + 1] = not status.irrelevant and status or nil
      result.running = result.running or status.available
    end
    return result
  end,

  describe = function(result)
    local parts = { "pcsh " .. result.version }
    for _, backend in ipairs(result.backends) do
      parts[#parts + 1] = describe_backend(backend)
    end
    parts[#parts + 1] = result.unlisted and "Machines: " .. result.unlisted or list.describe(result)
    return table.concat(parts, "\n\n")
  end,
}
