-- The menu that `pcsh` alone shows on a terminal. It only puts a command line together.

local backends = require("pcsh.backends")
local console = require("pcsh.console")
local machines = require("pcsh.machines")
local registry = require("pcsh.registry")
local text = require("pcsh.text")

local M = {}

local ACTIONS = { "status", "list", "create", "run", "shell", "stop", "remove" }

---@param title string
---@param choices string[]
---@param describe? fun(choice: string): string
---@return string? choice nothing if the user leaves
local function pick(title, choices, describe)
  local rows = {}
  for index, choice in ipairs(choices) do
    rows[index] = { tostring(index), choice, describe and describe(choice) }
  end
  print(title .. "\n" .. text.columns(rows, "  "))
  while true do
    local answer = console.ask(("Choose 1-%d, or q to leave: "):format(#choices))
    if not answer or answer == "q" then
      return nil
    end
    for index, choice in ipairs(choices) do
      if answer == choice or answer == tostring(index) then
        return choice
      end
    end
  end
end

---@param prompt string
---@param default string
---@return string?
local function ask(prompt, default)
  local answer = console.ask(("%s [%s]: "):format(prompt, default))
  return answer == "" and default or answer ~= "q" and answer or nil
end

---How the questions are put.
---@class pcsh.Dialogs
---@field pick fun(title: string, choices: string[], describe?: function): string?
---@field ask fun(prompt: string, default: string): string?

---@param ui pcsh.Dialogs
---@return string[]?
local function create(ui)
  local image = ui.ask("Image", backends.DEFAULT_IMAGE)
  local name = image and ui.ask("Name", "automatic")
  local size = name and ui.ask("Size", "unlimited")
  if not size then
    return nil
  end
  local words = { "create", image }
  words[#words + 1] = name ~= "automatic" and name or nil
  words[#words + 1] = size ~= "unlimited" and "--size=" .. size or nil
  return words
end

---@param action string
---@param ui pcsh.Dialogs
---@return string[]?
local function on_machine(action, ui)
  -- A user's command may have taken the name.
  local argument = (registry.commands:get(action).arguments or {})[1] or {}
  local names = require("pcsh.cli.grammar").choices(argument, {}) or {}
  local name = ui.pick("Which machine?", names[1] and names or machines.names())
  if not name or action ~= "run" then
    return name and { action, name }
  end
  -- The user types a line for a shell, and the sandbox's own shell reads it.
  local line = ui.ask("Command", "uname -a")
  return line and { "run", name, "--", "sh", "-c", line }
end

---@param ui? pcsh.Dialogs the terminal's, if absent
---@param actions? string[]
---@return string[]? words
function M.choose(ui, actions)
  ui = ui or { pick = pick, ask = ask }
  local action = ui.pick("What would you like to do?", actions or ACTIONS, function(name)
    return registry.commands:get(name).help or ""
  end)
  if not action or action == "status" or action == "list" then
    return action and { action }
  end
  local words
  if action == "create" then
    words = create(ui)
  else
    words = on_machine(action, ui)
  end
  if words then
    print("$ pcsh " .. text.command_line(words))
    io.stdout:flush()
  end
  return words
end

return M
