-- From a command line's words to a command, and from its result to an exit status.

local config = require("pcsh.config")
local grammar = require("pcsh.cli.grammar")
local perform = require("pcsh.cli.perform")
local registry = require("pcsh.registry")

local SHORTCUTS = { ["--help"] = "help", ["-h"] = "help" }

---What each command needs of the config. Any other works until it makes a request that doesn't.
---@type table<string, "none"|"what_loads"|"all">
-- stylua: ignore
local NEEDS = {
  trust = "none", tool = "none", mcp = "none", completion = "none",
  help = "what_loads",
  create = "all", run = "all", shell = "all", ["do"] = "all", policy = "all", allow = "all",
}

---@param words string[]
---@param flag string
---@return boolean
local function has_flag(words, flag)
  for _, word in ipairs(words) do
    if word == flag or word == "--" then
      return word == flag
    end
  end
  return false
end

---@param words string[]
---@return string name
---@return string[] rest
local function split(words)
  words = grammar.expand_aliases(words, registry.aliases)
  return SHORTCUTS[words[1]] or words[1], table.move(words, 2, #words, 1, {})
end

---After a recipe's name, a flag is the recipe's.
---@param name string
---@param rest string[]
---@return string[]
local function own_words(name, rest)
  return name == "do" and { rest[1] } or rest
end

---@param name string
---@param rest string[]
---@return "none"|"what_loads"|"all"|nil
local function needs_of(name, rest)
  if not registry.commands:get(name) then
    -- It may be the project's own.
    return "all"
  end
  local own = own_words(name, rest)
  return (has_flag(own, "--help") or has_flag(own, "-h")) and "what_loads" or NEEDS[name]
end

---Config that did not load stops only the commands that need it.
---@param refusal pcsh.Failure
---@param words string[]
---@return pcsh.Failure? refusal
local function weigh(refusal, words)
  local name, rest = split(words)
  local needs = needs_of(name, rest)
  if needs == "all" then
    local asker = not has_flag(rest, "--no-ask") and perform.context() or nil
    return select(2, config.load(asker))
  elseif refusal.code ~= "untrusted" and needs == nil then
    return refusal
  elseif name == "status" or needs == "what_loads" then
    perform.context().note(refusal.message)
  end
end

---@param words string[]
---@return pcsh.Failure? refusal
---@return boolean? has_reserved whether it took stdout for a `--json`
local function load_config(words)
  local has_reserved
  if NEEDS[words[1]] == "none" then
    config.reserve_stdout()
    return nil
  elseif has_flag(words, "--json") and (words[1] ~= "do" or #words == 2) then
    has_reserved = not config.reserve_stdout()
  end
  local _, refusal = config.load()
  return refusal and weigh(refusal, words), has_reserved
end

---@param words string[]
---@return integer status
return function(words)
  local unflagged = words[1] == "--json" and { words[2] or "status", table.unpack(words, 3) }
  if unflagged then
    words = { unflagged[1], "--json", table.unpack(unflagged, 2) }
  end
  local refusal, has_reserved = load_config(words)
  local name, rest = split(words)
  if unflagged and name ~= "do" then
    -- After an alias's words, it could be taken for a flag's value or for the program.
    rest = select(2, split(unflagged))
    table.insert(rest, 1, "--json")
  end
  if refusal then
    return perform.refuse(name, refusal, has_flag(own_words(name, rest), "--json"))
  end
  local command = registry.commands:get(name)
  if has_reserved and command and (command.is_users or name == "do" and rest[2]) then
    -- That `--json` is the user's own flag.
    config.reserve_stdout(false)
  end
  return perform.command(name, command, rest, has_flag(rest, "--json"))
end
