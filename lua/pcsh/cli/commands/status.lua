local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@type pcsh.Command
return {
  help = "Show what this host can enforce, and the machines",
  arguments = {},
  flags = flags.JSON,
  run = function(args)
    return perform.request({ action = "status" }, args.json)
  end,
}
