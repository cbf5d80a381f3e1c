local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@type pcsh.Command
return {
  help = "List the machines",
  arguments = {},
  flags = flags.JSON,
  run = function(args)
    return perform.request({ action = "list" }, args.json)
  end,
}
