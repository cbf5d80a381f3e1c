-- What the last word of a command line can become, from the commands' tables.

local grammar = require("pcsh.cli.grammar")
local registry = require("pcsh.registry")

local FILES = ":files"

---@alias pcsh.Offer fun(word: string, help?: string)

---@param item? pcsh.Flag|pcsh.Argument
---@param offer pcsh.Offer
---@param before string[] the words that are typed already
---@param prefix? string
local function offer_choices(item, offer, before, prefix)
  local choices = item and grammar.choices(item, before)
  for _, choice in ipairs(choices or {}) do
    offer((prefix or "") .. tostring(choice))
  end
  if not choices then
    offer(FILES)
  end
end

---@param catalog pcsh.Catalog
---@param offer pcsh.Offer
local function offer_entries(catalog, offer)
  for _, name in ipairs(catalog.names) do
    local entry = catalog:get(name)
    offer(name, entry.help or table.concat(entry, " "))
  end
end

---@param command pcsh.Command
---@param words string[] the last is being typed
---@param offer pcsh.Offer
local function complete_command(command, words, offer)
  local position, index, current = 1, 1, words[#words]
  local before = table.move(words, 1, #words - 1, 1, {})
  while index < #words do
    local word = words[index]
    local flag_name, equals = grammar.split_flag(word)
    local flag = flag_name and equals == "" and grammar.find_flag(command, flag_name)
    if word == "--" then
      return offer(FILES)
    elseif flag and flag.value and index + 1 == #words then
      return offer_choices(flag, offer, before)
    elseif command.passes_on and word:sub(1, 1) ~= "-" then
      local recipe = registry.recipes:get(word) or {}
      return complete_command(recipe, table.move(words, index + 1, #words, 1, {}), offer)
    end
    position = position + (word:sub(1, 1) == "-" and 0 or 1)
    index = index + (flag and flag.value and 2 or 1)
  end
  local prefix, name = current:match("^(%-%-([^=]+)=)")
  local arguments = command.arguments or { { name = "arg", repeatable = true } }
  local last = arguments[#arguments]
  local argument = arguments[position] or last and last.repeatable and last
  if prefix then
    offer_choices(grammar.find_flag(command, name), offer, before, prefix)
  elseif current:sub(1, 1) == "-" or not argument then
    for _, flag in ipairs(command.flags or {}) do
      for _, spelling in ipairs(grammar.spellings(flag)) do
        offer(spelling, flag.help)
      end
    end
    offer("--help", "explain this command")
  elseif command.passes_on then
    offer_entries(registry.recipes, offer)
    offer(FILES)
  else
    offer_choices(argument, offer, before)
  end
end

---@param words string[] those after `pcsh`, up to the one being typed
---@return string lines
return function(words)
  local current, lines, seen = table.remove(words) or "", {}, {}
  local function offer(word, help)
    -- bash puts a word on the command line as it is, so it must mean nothing to a shell.
    local fits = word:sub(1, #current) == current
      and word:find("^[%w\128-\255_./:=@%%+,-]+$")
      and require("pcsh.text").escape(word) == word
    if not seen[word] and (fits or word == FILES) then
      local line = word == FILES and word or word .. "\t" .. require("pcsh.text").escape(help or "")
      seen[word], lines[#lines + 1] = true, line .. "\n"
    end
  end
  if #words == 0 and current:sub(1, 1) == "-" then
    offer("--help", "list the commands")
    offer("--version", "print the version")
  elseif #words == 0 then
    offer_entries(registry.commands, offer)
    offer_entries(registry.aliases, offer)
  else
    words = grammar.expand_aliases(words, registry.aliases)
    local command = registry.commands:get(table.remove(words, 1))
    words[#words + 1] = current
    complete_command(command or {}, words, offer)
  end
  return table.concat(lines)
end
