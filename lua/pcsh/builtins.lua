-- What pcsh comes with.

local registry = require("pcsh.registry")

local COMMANDS = { "status", "list", "create", "run", "shell", "stop", "remove", "tool", "help" }

---@param request pcsh.Request
local function check_size(request)
  if request.tier or request.memory then
    local _, refusal = require("pcsh.tiers").limits(request)
    return refusal and refusal.message, refusal and refusal.code
  end
end

return function()
  registry.tiers:add("micro", { cpus = 1, memory = "256M" })
  registry.tiers:add("tiny", { cpus = 2, memory = "512M" })
  registry.tiers:add("small", { cpus = 2, memory = "1G" })
  registry.tiers:add("medium", { cpus = 4, memory = "2G" })
  registry.tiers:add("large", { cpus = 8, memory = "4G" })

  for _, name in ipairs(COMMANDS) do
    registry.commands:add(name, "pcsh.cli.commands." .. name)
  end
  registry.aliases:add("ls", { "list" })
  registry.aliases:add("exec", { "run" })
  registry.aliases:add("rm", { "remove" })
  registry.aliases:add("delete", { "remove" })

  registry.checks:add("size", check_size)
  local on_macos = require("pcsh.host").platform == "macos"
  if not on_macos then
    registry.backends:add("native", "pcsh.backends.native")
  end
  local image = on_macos and "alpine:latest" or "host"
  registry.sandboxes:add("dev", { image = image, origin = "builtin", layers = {} })
end
