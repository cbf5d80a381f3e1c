local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@type pcsh.Command
return {
  help = "End a machine's processes, and keep its files",
  details = "They get TERM, and KILL after ten seconds, or after PCSH_GRACE_MS milliseconds.",
  arguments = { flags.MACHINE },
  flags = flags.JSON,
  run = function(args)
    return perform.request({ action = "stop", name = args.name }, args.json)
  end,
}
