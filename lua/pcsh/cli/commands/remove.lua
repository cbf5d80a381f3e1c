local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@return string[]
local function made_machines()
  local names = {}
  for index, machine in ipairs(require("pcsh.store").list()) do
    names[index] = require("pcsh.machines").id(machine.key)
  end
  return names
end

---@type pcsh.Command
return {
  help = "Delete a machine and its files",
  arguments = { { name = "name", choices = made_machines } },
  flags = flags.join({ { name = "force", help = "don't ask first" } }, flags.JSON),
  run = function(args)
    return perform.request({ action = "remove", name = args.name, force = args.force }, args.json)
  end,
}
