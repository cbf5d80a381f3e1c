-- From the command line's words to a command, and from its result to an exit status.

local grammar = require("pcsh.cli.grammar")
local perform = require("pcsh.cli.perform")
local registry = require("pcsh.registry")
local signals = require("pcsh.exec.signals")

local SIGNALLED = 128
local MAX_ALIAS_DEPTH = 16
local SHORTCUTS = { ["--help"] = "help", ["-h"] = "help" }

---@param words string[]
---@return string[]
local function expand_aliases(words)
  local used = {}
  for _ = 1, MAX_ALIAS_DEPTH do
    local alias = not used[words[1]] and registry.aliases:get(words[1])
    if not alias then
      break
    end
    used[words[1]] = true
    words = table.move(words, 2, #words, #alias + 1, { table.unpack(alias) })
  end
  return words
end

---@param words string[]
local function wants_json(words)
  for _, word in ipairs(words) do
    if word == "--json" or word == "--" then
      return word == "--json"
    end
  end
  return false
end

---@param words string[]
---@return integer status
local function run(words)
  words = expand_aliases(words)
  local name = SHORTCUTS[words[1]] or words[1]
  local rest = table.move(words, 2, #words, 1, {})
  local command = registry.commands:get(name)
  local args, mistake
  if command then
    args, mistake = grammar.parse(command, rest)
  end
  if not args then
    local mistakes = require("pcsh.cli.mistakes")
    local message = mistake and mistakes.explain(name, command, rest, mistake)
      or mistakes.unknown_command(name)
    return perform.refuse(name, { code = "bad_request", message = message }, wants_json(rest))
  elseif args.help then
    print(require("pcsh.cli.help").command(name, command))
    return 0
  end
  return command.run(args)
end

---@param words string[]
---@return integer status
return function(words)
  if words[1] == "--version" then
    print("pcsh " .. require("pcsh.version"))
    return 0
  end
  require("pcsh.builtins")()
  if #words == 0 then
    local console = require("pcsh.cli.console")
    local on_terminal = console.is_terminal(0) and console.is_terminal(1)
    words = not on_terminal and { "status" } or require("pcsh.cli.selector").choose() or {}
  elseif words[1] == "--json" then
    words = { words[2] or "status", "--json", table.unpack(words, 3) }
  end
  local status = #words > 0 and run(words) or 0
  return signals.received and SIGNALLED + signals.received or status
end
