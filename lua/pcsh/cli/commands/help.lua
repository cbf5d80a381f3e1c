local registry = require("pcsh.registry")

---@return string[]
local function topics()
  local join = require("pcsh.lists").join
  return join(registry.commands.names, registry.aliases.names, registry.recipes.names)
end

---@param command? pcsh.Command
---@return string[]
local function first_words(command)
  local first = (command and command.arguments or {})[1]
  return first and first.choices and require("pcsh.cli.grammar").choices(first, {}) or {}
end

---@param message string
---@return integer status
local function refuse(message)
  return require("pcsh.cli.perform").refuse("help", { code = "bad_request", message = message })
end

---@type pcsh.Command
return {
  help = "Explain pcsh, or one command or recipe",
  arguments = {
    { name = "command", optional = true, choices = topics },
    {
      name = "word",
      optional = true,
      help = "a recipe, or a verb such as `pull`",
      choices_after = function(words)
        return first_words(registry.commands:get(words[1]))
      end,
    },
  },
  run = function(args)
    local help = require("pcsh.cli.help")
    if not args.command then
      print(help.overview())
      return 0
    end
    local name = require("pcsh.cli.grammar").expand_aliases({ args.command }, registry.aliases)[1]
    local command = registry.commands:get(name)
    local word = args.word
    if name == "do" and word and registry.recipes:has(word) then
      name, command, word = word, nil, nil
    end
    if not command and registry.recipes:has(name) then
      name, command = "do " .. name, registry.recipes:get(name)
    elseif not command then
      return refuse(require("pcsh.cli.mistakes").unknown_command(name))
    end
    if word and not require("pcsh.lists").has(first_words(command), word) then
      local message = "%s has no %q; see `pcsh help %s`"
      return refuse(require("pcsh.text").format(message, name, word, args.command))
    end
    print(help.command(name, command))
    return 0
  end,
}
