-- Where the functions of the public API are that declare nothing by name.

local MODULES = {
  policy = "pcsh.config.declarations",
  vm = "pcsh.backends.vm.settings",
  status = "pcsh.api.requests",
  list = "pcsh.api.requests",
  create = "pcsh.api.requests",
  run = "pcsh.api.requests",
  stop = "pcsh.api.requests",
  remove = "pcsh.api.requests",
  temporary = "pcsh.api.temporary",
  exec = "pcsh.api.host",
  sleep = "pcsh.api.host",
  project = "pcsh.api.host",
  map = "pcsh.api.map",
}

---@param name any
---@param loaded table what the API holds so far
---@return any
return function(name, loaded)
  if name == "version" then
    return (require("pcsh.version"))
  elseif MODULES[name] then
    return require(MODULES[name])[name]
  end
  local errors = require("pcsh.config.errors")
  errors.raise("there is no pcsh.%s; %s", name, errors.hint(name, MODULES, loaded))
end
