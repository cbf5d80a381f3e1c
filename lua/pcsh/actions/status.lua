local list = require("pcsh.actions.list")
local registry = require("pcsh.registry")

---@param backend { name: string, available: boolean, problem?: string, features: pcsh.Feature[] }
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
  local features = require("pcsh.text").columns(rows, "  ")
  return ("Back end %s: ready%s"):format(backend.name, #rows > 0 and "\n" .. features or "")
end

---@type pcsh.Action
return {
  run = function(request, context)
    local result = assert(list.run(request, context))
    result.version, result.backends, result.running = require("pcsh.version"), {}, false
    for index, name in ipairs(registry.backends.names) do
      local status = registry.backends:get(name).status()
      status.name = name
      result.backends[index] = status
      result.running = result.running or status.available
    end
    return result
  end,

  describe = function(result)
    local parts = { "pcsh " .. result.version }
    for _, backend in ipairs(result.backends) do
      parts[#parts + 1] = describe_backend(backend)
    end
    parts[#parts + 1] = list.describe(result)
    return table.concat(parts, "\n\n")
  end,
}
