-- A recipe that writes the man pages into the current folder, from the commands' own tables.

local help = require("pcsh.cli.help")
local registry = require("pcsh.registry")

local ABOUT = [[
pcsh runs commands that you don't fully trust in a sandbox, on this computer's own programs or on
an OCI image, with no root and no daemon. A machine is a named sandbox that lasts. An ephemeral run
leaves nothing behind. With no command, pcsh shows a menu on a terminal, and else its status.]]

local MANUAL = "The manual is in share/doc/pcsh, under the prefix that holds bin/pcsh."

local EXIT_STATUSES = {
  { "124", "the command timed out" },
  { "125", "pcsh failed or refused" },
  { "126", "the command is not executable" },
  { "127", "the command was not found" },
  { "128+N", "signal N ended the command" },
  { "any other", "the command's own" },
}

local FILES = {
  { "~/.config/pcsh/init.lua", "your config; XDG_CONFIG_HOME moves it" },
  { "pcsh.lua", "the project's config, which counts after `pcsh trust`" },
  { "~/.pi/agent/sandbox.json, .pi/sandbox.json", "pi-sandbox's rules, read as they are" },
  { "~/.local/share/pcsh", "machines, images and grants; XDG_DATA_HOME moves them" },
}

local ENVIRONMENT = "PCSH_TIMEOUT_MS sets the timeout, and NO_COLOR keeps messages plain. "
  .. "commands.md in the manual lists the rest, and the variables that a command gets."

local ESCAPES = { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq", ["~"] = "\\(ti", ["^"] = "\\(ha" }

---@param text string
---@return string
local function roff(text)
  local escaped = text:gsub("[\\'~^-]", ESCAPES):gsub("`(.-)`", "\\fB%1\\fR")
  return "\\&" .. escaped:gsub("\n%.", "\n\\&.")
end

---Columns keep their lines, and a line that ends a sentence or an example ends its paragraph.
---@param text string
---@return string
local function description(text)
  return text:find("   ") and (".nf\n%s\n.fi"):format(roff(text))
    or (roff(text):gsub("([.}])\n", "%1\n.PP\n"))
end

---@param rows string[][] each a term and its meaning
---@return string?
local function definitions(rows)
  local entries = {}
  for index, row in ipairs(rows) do
    entries[index] = (".TP\n\\fB%s\\fR\n%s"):format(roff(row[1]), roff(row[2]))
  end
  return #rows > 0 and table.concat(entries, "\n") or nil
end

---@generic T
---@param items T[]?
---@param row_for fun(item: T): string[]?
---@return string?
local function definitions_of(items, row_for)
  local rows = {}
  for _, item in ipairs(items or {}) do
    rows[#rows + 1] = row_for(item)
  end
  return definitions(rows)
end

---@param name string
---@param summary string
---@param sections { [1]: string, [2]: string? }[] titles and their roff, if they have any
local function write_page(name, summary, sections)
  local page <close> = assert(io.open(name .. ".1", "w"))
  local title = '.TH %s 1 "" "pcsh %s" "pcsh manual"\n.nh\n.ad l\n'
  page:write(title:format(name:upper(), require("pcsh.version")))
  page:write((".SH NAME\n%s \\- %s\n"):format(name, roff(summary)))
  for _, section in ipairs(sections) do
    page:write(section[2] and ('.SH "%s"\n%s\n'):format(section[1], section[2]) or "")
  end
  assert(page:flush())
end

---@param argument pcsh.Argument
local function argument_row(argument)
  return argument.help and { argument.name:upper(), argument.help }
end

---@param flag pcsh.Flag
local function flag_row(flag)
  local spelling = table.concat(require("pcsh.cli.grammar").spellings(flag), ", ")
  return { spelling .. (flag.value and " " .. flag.value or ""), flag.help or "" }
end

local function command_row(name)
  return { ("pcsh-%s(1)"):format(name), registry.commands:get(name).help }
end

local function alias_row(name)
  return { name, table.concat(registry.aliases:get(name), " ") }
end

local function tier_row(name)
  local tier = registry.tiers:get(name)
  return { name, ("CPUs: %d; memory: %s"):format(tier.cpus, tier.memory) }
end

write_page("pcsh", "run commands in a sandbox", {
  { "SYNOPSIS", roff("`pcsh` [COMMAND ... | `--help` | `--version`]") },
  { "DESCRIPTION", roff(ABOUT) },
  { "COMMANDS", definitions_of(registry.commands.names, command_row) },
  { "ALIASES", definitions_of(registry.aliases.names, alias_row) },
  { "TIERS", definitions_of(registry.tiers.names, tier_row) },
  { "EXIT STATUS", definitions(EXIT_STATUSES) },
  { "ENVIRONMENT", roff(ENVIRONMENT) },
  { "FILES", definitions(FILES) },
  { "EXAMPLES", roff("pcsh run dev -- uname -a") },
  { "SEE ALSO", roff(MANUAL) },
})

for _, name in ipairs(registry.commands.names) do
  local command = registry.commands:get(name)
  write_page("pcsh-" .. name, command.help, {
    { "SYNOPSIS", roff(help.usage(name, command)) },
    { "DESCRIPTION", command.details and description(command.details) },
    { "ARGUMENTS", definitions_of(command.arguments, argument_row) },
    { "OPTIONS", definitions_of(command.flags, flag_row) },
    { "SEE ALSO", roff("`pcsh`(1)") },
  })
end
