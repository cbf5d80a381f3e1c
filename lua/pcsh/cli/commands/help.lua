local registry = require("pcsh.registry")

---@return string[]
local function topics()
  local names = {}
  for _, catalog in ipairs({ registry.commands, registry.aliases, registry.recipes }) do
    table.move(catalog.names, 1, #catalog.names, #names + 1, names)
  end
  return names
end

---@type pcsh.Command
return {
  help = "Explain pcsh, or one command or recipe",
  arguments = {
    { name = "command", optional = true, choices = topics },
    {
      name = "word",
      optional = true,
      help = "after `do`, a recipe",
      choices = registry.recipes.names,
    },
  },
  run = function(args)
    local help = require("pcsh.cli.help")
    if not args.command then
      print(help.overview())
      return 0
    end
    local name = (registry.aliases:get(args.command) or { args.command })[1]
    local command = registry.commands:get(name)
    if name == "do" and registry.recipes:has(args.word or "") then
      name, command = args.word, nil
    end
    if not command and registry.recipes:has(name) then
      name, command = "do " .. name, registry.recipes:get(name)
    elseif not command then
      local message = require("pcsh.cli.mistakes").unknown_command(name)
      return require("pcsh.cli.perform").refuse("help", { code = "bad_request", message = message })
    end
    print(help.command(name, command))
    return 0
  end,
}
