-- Says what is wrong with a command line, and what to type instead.

local grammar = require("pcsh.cli.grammar")
local lists = require("pcsh.lists")
local registry = require("pcsh.registry")
local suggest = require("pcsh.suggest")
local text = require("pcsh.text")

local M = {}

-- pcsh has no short flags. These are what they mean to docker and to rm.
local SHORT_ELSEWHERE =
  { ["-e"] = "env", ["-f"] = "force", ["-m"] = "memory", ["-p"] = "publish", ["-w"] = "workdir" }
local VERSION = "`pcsh --version` gives the version"
local COMMANDS_ELSEWHERE = {
  cp = "a machine sees the project, so copy by `pcsh run NAME -- cp FROM TO`",
  images = "use `pcsh image list`",
  prune = "use `pcsh image prune`",
  pull = "use `pcsh image pull`",
  rmi = "use `pcsh image remove`",
  start = "`pcsh run` and `pcsh shell` start a machine that is stopped",
  version = VERSION,
  ["-v"] = VERSION,
  ["-V"] = VERSION,
}

---Puts `--` where the command seems to begin.
---@param command pcsh.Command
---@param words string[]
---@return string[]?
local function with_separator(command, words)
  local corrected, first = table.move(words, 1, #words, 1, {}), command.arguments[1]
  local index, optional = 1, first and (first.optional or first.default) and first or nil
  local required = 0
  for _, argument in ipairs(command.arguments) do
    required = required + ((argument.optional or argument.default) and 0 or 1)
  end
  while words[index] and words[index] ~= "--" do
    local word = words[index]
    if word:sub(1, 1) == "-" then
      local name, equals = grammar.split_flag(word)
      local flag = name and grammar.find_flag(command, name)
      if not flag then
        return nil
      end
      optional = name ~= "image" and optional or nil
      index = index + (flag.value and equals == "" and 2 or 1)
    elseif required > 0 then
      index, required = index + 1, required - 1
    elseif optional and lists.has(grammar.choices(optional, {}) or {}, word) then
      index, optional = index + 1, nil
    elseif optional and word:find("^[%w._/-]+:") and grammar.find_flag(command, "image") then
      table.insert(corrected, index, "--image")
      return with_separator(command, corrected)
    else
      table.insert(corrected, index, "--")
      return corrected
    end
  end
end

---@param word string
---@param command pcsh.Command
---@return string? spelling
local function flag_meant_by(word, command)
  local spellings = {}
  for _, flag in ipairs(command.flags or {}) do
    if SHORT_ELSEWHERE[word] == flag.name then
      return "--" .. flag.name
    end
    table.move(grammar.spellings(flag), 1, 2, #spellings + 1, spellings)
  end
  return suggest.nearest(word, spellings)
end

---Words that the grammar takes, but hardly as they were meant: `run df -h`, and `shell -- ls`.
---@param name string
---@param command pcsh.Command
---@param words string[]
---@param args pcsh.Args
---@return pcsh.Mistake?
function M.overlooked(name, command, words, args)
  if require("pcsh.config.state").failure then
    -- The word may name a machine of the config that did not load.
    return nil
  elseif name == "run" and args[grammar.HELP] and with_separator(command, words) then
    return { kind = "no_separator" }
  elseif name == "shell" and words[#words - 1] == "--" and args.name then
    local _, machine, definition = require("pcsh.machines").resolve(args.name)
    return not (machine or definition) and { kind = "extra", word = args.name } or nil
  end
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
    and words[#words] ~= "--"
    and with_separator(command, words)
  local is_separated = lists.has(words, "--")
  local wants_user = kind == "unknown_flag"
    and name == "run"
    and mistake.word:find("^%-%-user%f[=%z]")
  local meant = kind == "unknown_flag" and not wants_user and flag_meant_by(mistake.word, command)
  if corrected and is_separated and (kind == "extra" or kind == "no_separator") then
    -- That one may be the command's own, as in `npm test -- --watch`.
    local message = "too many words before --; if they start the command, type: pcsh %s %s"
    return message:format(name, text.command_line(corrected))
  elseif
    corrected
    and not is_separated
    and not (meant and mistake.word:find("^%-%-"))
    and not flag
  then
    return ("put -- before the command: pcsh %s %s"):format(name, text.command_line(corrected))
  elseif name == "shell" and is_separated and kind == "extra" and not command.is_users then
    return "shell takes no command; type: pcsh run " .. text.command_line(words)
  elseif wants_user then
    return "there is no --user; in an image, run the command by `runuser -u USER --` or `su`"
  elseif meant then
    return text.format("unknown flag %q; did you mean %q?", mistake.word, meant)
  elseif kind == "unknown_flag" then
    return text.format("unknown flag %q; %s", mistake.word, see)
  elseif flag and kind == "needs_value" then
    return ("--%s needs a value: --%s %s"):format(flag.name, flag.name, flag.value)
  elseif flag then
    return ("--%s takes no value"):format(flag.name)
  elseif kind == "missing" then
    return ("%s needs %s; %s"):format(name, mistake.word, see)
  elseif kind == "extra" then
    return text.format("%q is one word too many for %s; %s", mistake.word, name, see)
  elseif is_separated and words[#words] ~= "--" then
    return ("too many words before --; %s"):format(see)
  end
  local example = name == "run" and ", as in: pcsh run dev -- uname -a" or "; " .. see
  return ("%s needs a command after --%s"):format(name, example)
end

---@param name string
---@return string
function M.unknown_command(name)
  if registry.recipes:has(name) then
    return text.format("%q is a recipe; run `pcsh do %s`", name, name)
  elseif registry.aliases:has(name) then
    return text.format("the alias %q leads to no command; see where in `pcsh help`", name)
  end
  local names = lists.join(registry.commands.names, registry.aliases.names)
  local hint = COMMANDS_ELSEWHERE[name] or suggest.hint(name, names, "see `pcsh help`")
  return text.format("unknown command %q; %s", name, hint)
end

return M
