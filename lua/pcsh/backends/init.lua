-- From a name to a back end, and what is meant where none is named.

local registry = require("pcsh.registry")

local ON_LINUX = require("pcsh.host").platform == "linux"

local M = {
  DEFAULT = ON_LINUX and "native" or "apple",
  DEFAULT_IMAGE = ON_LINUX and "host" or "alpine:latest",
}

---@param name? string
---@return pcsh.Backend?
---@return pcsh.Failure?
function M.find(name)
  name = name or M.DEFAULT
  local backend = registry.backends:get(name)
  if not backend then
    local hint = require("pcsh.suggest").hint(name, registry.backends.names)
    return require("pcsh.failure")("unknown_backend", "unknown back end %q; %s", name, hint)
  end
  return backend
end

return M
