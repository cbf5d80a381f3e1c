local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@type pcsh.Command
return {
  help = "Delete a machine and its files",
  arguments = { { name = "name", choices = flags.machine_names } },
  flags = flags.join({ { name = "force", help = "don't ask first" } }, flags.JSON),
  run = function(args)
    return perform.request({ action = "remove", name = args.name, force = args.force }, args.json)
  end,
}
