-- What pcsh comes with, added through the API that users have. A string in place of a table names
-- the module that holds it, which is loaded on first use.

local backends = require("pcsh.backends")
local pcsh = require("pcsh")

-- stylua: ignore
local COMMANDS = {
  "status", "list", "create", "run", "shell", "stop", "remove", "image", "policy", "allow",
  "revoke", "trust", "do", "tool", "mcp", "completion", "help",
}

---@param request pcsh.Request
local function check_size(request)
  if request.tier or request.memory then
    local _, refusal = require("pcsh.tiers").limits(request)
    return refusal and refusal.message, refusal and refusal.code
  end
end

return function()
  pcsh.tier("micro", { cpus = 1, memory = "256M" })
  pcsh.tier("tiny", { cpus = 2, memory = "512M" })
  pcsh.tier("small", { cpus = 2, memory = "1G" })
  pcsh.tier("medium", { cpus = 4, memory = "2G" })
  pcsh.tier("large", { cpus = 8, memory = "4G" })

  for _, name in ipairs(COMMANDS) do
    pcsh.command(name, "pcsh.cli.commands." .. name)
  end
  pcsh.alias("ls", { "list" })
  pcsh.alias("exec", { "run" })
  pcsh.alias("rm", { "remove" })
  pcsh.alias("delete", { "remove" })

  pcsh.check("size", check_size)
  if backends.DEFAULT == "native" then
    pcsh.backend("native", "pcsh.backends.native")
    pcsh.backend("vm", "pcsh.backends.vm")
  end
  pcsh.backend("apple", "pcsh.backends.apple")
  local image = backends.DEFAULT_IMAGE
  pcsh.sandbox("dev", { name = "dev", image = image, origin = "builtin", layers = {} })
end
