-- The public API, `require("pcsh")`. docs/lua.md is its reference, and docs/luals has its types.

local registry = require("pcsh.registry")

---@param kind string
---@param catalog pcsh.Catalog
---@return fun(name: string, value: any)
local function declarer(kind, catalog)
  return function(name, value)
    catalog:add(name, registry.admit and registry.admit(kind, name, value) or value)
  end
end

local pcsh = {
  tier = declarer("tier", registry.tiers),
  alias = declarer("alias", registry.aliases),
  command = declarer("command", registry.commands),
  check = declarer("check", registry.checks),
  backend = declarer("backend", registry.backends),
  sandbox = declarer("sandbox", registry.sandboxes),
  recipe = declarer("recipe", registry.recipes),
}

return setmetatable(pcsh, {
  -- The rest is loaded on first use.
  __index = function(_, name)
    pcsh[name] = require("pcsh.api")(name, pcsh)
    return rawget(pcsh, name)
  end,
})
