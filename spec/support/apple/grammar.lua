-- The CLI's arguments, read as Swift's argument parser reads them.
local state = require("support.apple.state")

-- An option is written "name|x" with its short form. A final = takes a value, * takes many, and #
-- takes an integer.
local PROCESS = "env|e* workdir|w= cwd= user|u= interactive|i tty|t "
local PROGRESS = "progress= "

-- stylua: ignore
local COMMANDS = {
  ["run"] = {
    PROCESS .. PROGRESS .. "rm name= init entrypoint= cpus|c# memory|m= mount* volume|v* network* "
      .. "publish|p* ssh",
    needs = "image", passes_on = true,
  },
  ["delete"] = { "force|f", needs = "container-ids" },
  ["list"] = { "all|a format=", most = 0 },
  ["machine create"] = {
    PROGRESS .. "name|n= cpus# memory= home-mount= set-default no-boot", needs = "image", most = 1,
  },
  ["machine run"] = { PROCESS .. "name|n= root", passes_on = true },
  ["machine set"] = { "name|n=", needs = "setting" },
  ["machine list"] = { "format=", most = 0 },
  ["machine stop"] = { PROGRESS, most = 1 },
  ["machine delete"] = { PROGRESS, needs = "id", most = 1 },
  ["image pull"] = { PROGRESS .. "platform=", needs = "reference", most = 1 },
  ["image list"] = { "format=", most = 0 },
  ["image inspect"] = { "", needs = "images" },
  ["image delete"] = { "", needs = "images" },
  ["image prune"] = { "all|a", most = 0 },
  ["system status"] = { "format=", most = 0 },
}

local CHOICES = { progress = " auto none ansi plain color ", format = " json table " }

local function options_of(command)
  local known = {}
  for word in command[1]:gmatch("%S+") do
    local name, short, kind = word:match("^([%w-]+)|?(%a?)([=*#]?)$")
    known["--" .. name] = { name = name, kind = kind }
    known["-" .. short] = short ~= "" and known["--" .. name] or nil
  end
  return known
end

local function read_option(known, words, options)
  local word = table.remove(words, 1)
  local flag, value = word:match("^([^=]*)=(.*)$")
  local option = known[flag or word] or state.usage_error("Unknown option '%s'", flag or word)
  if option.kind == "" then
    options[option.name] = not value or state.usage_error("The option '%s' takes no value", flag)
    return
  end
  value = value or (words[1] or "-"):sub(1, 1) ~= "-" and table.remove(words, 1)
  local choices = CHOICES[option.name]
  if not value or value == "" then
    state.usage_error("Missing value for '%s'", flag or word)
  elseif
    option.kind == "#" and not value:find("^%-?%d+$")
    or choices and not choices:find(" " .. value .. " ", 1, true)
  then
    state.usage_error("The value '%s' is invalid for '--%s'", value, option.name)
  elseif option.kind == "*" then
    options[option.name] = options[option.name] or {}
    table.insert(options[option.name], value)
  else
    options[option.name] = option.kind == "#" and tonumber(value) or value
  end
end

-- Returns the command's name, its options, and its other words.
return function(words)
  local name = table.remove(words, 1) or ""
  name = COMMANDS[name] and name or name .. " " .. (table.remove(words, 1) or "")
  local command = COMMANDS[name] or state.usage_error("Unexpected argument '%s'", name)
  local known, options, rest, ended = options_of(command), {}, {}, false
  while words[1] do
    local passing = command.passes_on and #rest > 0
    if words[1]:find("^%-%-%-") and not ended then
      state.usage_error("Invalid option '%s'", words[1])
    elseif ended or passing or words[1]:sub(1, 1) ~= "-" then
      rest[#rest + 1] = table.remove(words, 1)
    elseif words[1] == "--" then
      ended = table.remove(words, 1)
    else
      read_option(known, words, options)
    end
  end
  if command.needs and #rest == 0 then
    state.usage_error("Missing expected argument '<%s>'", command.needs)
  elseif #rest > (command.most or #rest) then
    state.usage_error("Unexpected argument '%s'", rest[#rest])
  end
  return name, options, rest
end
