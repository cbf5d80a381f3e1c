-- Help, made from the commands' tables.

local grammar = require("pcsh.cli.grammar")
local registry = require("pcsh.registry")
local text = require("pcsh.text")

local M = {}

---@param name string
---@param command pcsh.Command
---@return string
function M.usage(name, command)
  local words = { "pcsh", name }
  for _, argument in
    ipairs(command.arguments or { { name = "arg", optional = true, repeatable = true } })
  do
    local word = argument.name:upper() .. (argument.repeatable and "..." or "")
    words[#words + 1] = (argument.optional or argument.default) and "[" .. word .. "]" or word
  end
  words[#words + 1] = command.flags and #command.flags > 0 and "[FLAGS]" or nil
  words[#words + 1] = command.takes_command and "-- COMMAND [ARG...]" or nil
  return table.concat(words, " ")
end

---@param item pcsh.Flag|pcsh.Argument
---@return string
local function explained(item)
  return (item.help or "") .. (item.default and (" (%s by default)"):format(item.default) or "")
end

---@param parts string[]
---@param title string
---@param rows string[][]
local function add_section(parts, title, rows)
  parts[#parts + 1] = #rows > 0 and title .. ":\n" .. text.columns(rows, "  ") or nil
end

---@param name string
---@param command pcsh.Command
---@return string
function M.command(name, command)
  local parts = { "Usage: " .. M.usage(name, command) }
  parts[#parts + 1] = command.help and command.help:gsub("%.$", "") .. "."
  parts[#parts + 1] = command.details
  local arguments, flags = {}, {}
  for _, argument in ipairs(command.arguments or {}) do
    arguments[#arguments + 1] = argument.help and { argument.name:upper(), explained(argument) }
  end
  for index, flag in ipairs(command.flags or {}) do
    local spelling = table.concat(grammar.spellings(flag), ", ")
    flags[index] = { spelling .. (flag.value and " " .. flag.value or ""), explained(flag) }
  end
  add_section(parts, "Arguments", arguments)
  add_section(parts, "Flags", flags)
  return table.concat(parts, "\n\n")
end

---@param catalog pcsh.Catalog
---@return string[][]
local function helps_of(catalog)
  local rows = {}
  for index, name in ipairs(catalog.names) do
    rows[index] = { name, catalog:get(name).help or "" }
  end
  return rows
end

---@return string
function M.overview()
  local aliases, tiers = {}, {}
  for index, name in ipairs(registry.aliases.names) do
    aliases[index] = { name, text.command_line(registry.aliases:get(name)) }
  end
  for index, name in ipairs(registry.tiers.names) do
    local tier = registry.tiers:get(name)
    local cpus = tier.cpus and tier.cpus .. (tier.cpus == 1 and " CPU" or " CPUs")
    tiers[index] = { name, cpus or "", tostring(tier.memory or "") }
  end
  local parts = {
    "pcsh runs commands that you don't fully trust in a sandbox.",
    "Usage: pcsh COMMAND ...\n       pcsh run dev -- uname -a",
  }
  add_section(parts, "Commands", helps_of(registry.commands))
  add_section(parts, "Recipes, for `pcsh do`", helps_of(registry.recipes))
  add_section(parts, "Aliases", aliases)
  add_section(parts, "Tiers, for --size", tiers)
  parts[#parts + 1] = "`pcsh help COMMAND` says more, and `pcsh --version` gives the version."
  return table.concat(parts, "\n\n")
end

return M
