-- Says what is wrong with a command line, and what to type instead.

local grammar = require("pcsh.cli.grammar")
local registry = require("pcsh.registry")
local suggest = require("pcsh.suggest")
local text = require("pcsh.text")

local M = {}

---Puts `--` where the command seems to begin.
---@param command pcsh.Command
---@param words string[]
---@return string[]?
local function with_separator(command, words)
  local index, may_be_machine = 1, true
  while words[index] and words[index] ~= "--" do
    local word = words[index]
    if word:sub(1, 1) == "-" then
      local name, equals = word:match("^%-%-([^=]*)(=?)")
      local flag = name and grammar.find_flag(command, name)
      if not flag then
        return nil
      end
      may_be_machine = may_be_machine and name ~= "image"
      index = index + (flag.value and equals == "" and 2 or 1)
    elseif may_be_machine and suggest.nearest(word, require("pcsh.machines").names()) == word then
      index, may_be_machine = index + 1, false
    else
      local corrected = table.move(words, 1, #words, 1, {})
      table.insert(corrected, index, "--")
      return corrected
    end
  end
end

---@param words string[]
local function has_separator(words)
  for _, word in ipairs(words) do
    if word == "--" then
      return true
    end
  end
  return false
end

---@param name string
---@param command pcsh.Command
---@param words string[]
---@param mistake pcsh.Mistake
---@return string
function M.explain(name, command, words, mistake)
  local see = (name:find(" ") and "see `pcsh %s --help`" or "see `pcsh help %s`"):format(name)
  local kind, flag = mistake.kind, mistake.flag
  local corrected = command.takes_command
    and not has_separator(words)
    and with_separator(command, words)
  local flags = {}
  for _, known in ipairs(command.flags or {}) do
    flags[#flags + 1] = "--" .. known.name
    flags[#flags + 1] = known.alias and "--" .. known.alias
  end
  local misspelt = kind == "unknown_flag" and suggest.nearest(mistake.word, flags)
  if corrected and not misspelt and not flag then
    return ("put -- before the command: pcsh %s %s"):format(name, text.command_line(corrected))
  elseif kind == "unknown_flag" then
    return text.format("unknown flag %q; %s", mistake.word, suggest.hint(mistake.word, flags, see))
  elseif flag and kind == "needs_value" then
    return ("--%s needs a value: --%s %s"):format(flag.name, flag.name, flag.value)
  elseif flag then
    return ("--%s takes no value"):format(flag.name)
  elseif kind == "missing" then
    return ("%s needs %s; %s"):format(name, mistake.word, see)
  elseif kind == "extra" then
    return text.format("%q is one word too many for %s; %s", mistake.word, name, see)
  elseif has_separator(words) and words[#words] ~= "--" then
    return ("too many words before --; %s"):format(see)
  end
  return ("%s needs a command after --, as in: pcsh %s dev -- uname -a"):format(name, name)
end

---@param name string
---@return string
function M.unknown_command(name)
  local names = { table.unpack(registry.commands.names) }
  table.move(registry.aliases.names, 1, #registry.aliases.names, #names + 1, names)
  return text.format("unknown command %q; %s", name, suggest.hint(name, names, "see `pcsh help`"))
end

return M
