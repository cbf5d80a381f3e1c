-- Reads a command line by its command's table.

local M = { HELP = "--help" }

local MAX_ALIAS_DEPTH = 16

---@class pcsh.Flag
---@field name string without the dashes; in `args`, with `_` for `-`
---@field help? string
---@field value? string what to call its value; without one the flag is a switch
---@field alias? string
---@field repeatable? boolean whether its values are gathered in an array
---@field default? string
---@field choices? string[]|fun(): string[] for completion

---@class pcsh.Argument
---@field name string
---@field help? string
---@field optional? boolean
---@field repeatable? boolean whether it takes all the words that are left
---@field default? string
---@field choices? string[]|fun(): string[] for completion
---@field choices_after? fun(words: string[]): string[]? for completion, by the words before it

---@class pcsh.Command
---@field help? string one line
---@field details? string
---@field arguments? pcsh.Argument[] without them, any number of words is taken
---@field flags? pcsh.Flag[]
---@field takes_command? boolean whether what follows `--` is a command, in `args.command`
---@field passes_on? boolean whether all after the first argument is left as it is, flags too
---@field is_users? boolean whether config declared it
---@field run fun(args: pcsh.Args): any

---The words, and the declared arguments and flags by name.
---@alias pcsh.Args table<integer|string, any>

---@param command pcsh.Command
---@param name string
---@return pcsh.Flag?
function M.find_flag(command, name)
  for _, flag in ipairs(command.flags or {}) do
    if flag.name == name or flag.alias == name then
      return flag
    end
  end
end

---A flag of one letter needs only one dash.
---@param word string
---@return string? name
---@return string equals
---@return string value
function M.split_flag(word)
  return word:match(word:find("^%-%-") and "^%-%-([^=]*)(=?)(.*)$" or "^%-(%w)%f[=\0](=?)(.*)$")
end

---@param flag pcsh.Flag
---@return string[] spellings with their dashes
function M.spellings(flag)
  local spellings = { flag.name, flag.alias }
  for index, name in ipairs(spellings) do
    spellings[index] = (#name == 1 and "-" or "--") .. name
  end
  return spellings
end

---@param item pcsh.Flag|pcsh.Argument
---@param before string[] the words that are typed already
---@return any[]? choices none if it takes any word
function M.choices(item, before)
  local choices = item.choices_after and item.choices_after(before) or item.choices
  if type(choices) == "function" then
    choices = select(2, pcall(choices))
  end
  return choices and (type(choices) == "table" and choices or {}) or nil
end

---@param words string[]
---@param aliases pcsh.Catalog
---@return string[]
function M.expand_aliases(words, aliases)
  local used = {}
  for _ = 1, MAX_ALIAS_DEPTH do
    local alias = not used[words[1]] and aliases:get(words[1])
    if not alias then
      break
    end
    used[words[1]] = true
    words = table.move(words, 2, #words, #alias + 1, { table.unpack(alias) })
  end
  return words
end

---@class pcsh.Mistake
---@field kind "unknown_flag"|"needs_value"|"takes_no_value"|"missing"|"extra"|"no_separator"
---@field word? string
---@field flag? pcsh.Flag

---@param command pcsh.Command
---@param words string[]
---@param index integer
---@param args pcsh.Args
---@return integer? last the index of the last word that it took
---@return pcsh.Mistake?
local function read_flag(command, words, index, args)
  local word = words[index]
  local name, equals, value = M.split_flag(word)
  local flag = name and M.find_flag(command, name)
  if not flag then
    return nil, { kind = "unknown_flag", word = word:match("^[^=]*") }
  elseif not flag.value and equals ~= "" then
    return nil, { kind = "takes_no_value", flag = flag }
  elseif flag.value and equals == "" then
    index, value = index + 1, words[index + 1]
    if not value or value:sub(1, 2) == "--" then
      return nil, { kind = "needs_value", flag = flag }
    end
  end
  local key = flag.name:gsub("-", "_")
  if flag.repeatable then
    args[key] = args[key] or {}
    table.insert(args[key], value)
  else
    args[key] = not flag.value or value
  end
  return index
end

---@param command pcsh.Command
---@param args pcsh.Args
---@return pcsh.Mistake?
local function name_arguments(command, args)
  for position, argument in ipairs(command.arguments) do
    if not args[position] and not argument.optional and not argument.default then
      return { kind = "missing", word = argument.name:upper() }
    end
    local key = argument.name:gsub("-", "_")
    if argument.repeatable then
      args[key] = table.move(args, position, #args, 1, {})
      return nil
    end
    args[key] = args[position]
  end
  local extra = args[#command.arguments + 1]
  return extra and { kind = "extra", word = extra }
end

---@param command pcsh.Command
---@param words string[] those after the command's name
---@return pcsh.Args? args with the key `HELP`, and nothing else, if help was asked for
---@return pcsh.Mistake?
function M.parse(command, words)
  local args, index, declared = {}, 1, command.arguments or {}
  local is_bounded = command.takes_command and not (declared[#declared] or {}).repeatable
  while index <= #words and words[index] ~= "--" do
    local word = words[index]
    local letter = word:match("^%-(%w)%f[=\0]")
    local is_own_letter = letter and M.find_flag(command, letter)
    if is_bounded and #args > #declared then
      return nil, { kind = "no_separator" }
    elseif word == "--help" or word == "-h" and not is_own_letter then
      return { [M.HELP] = true }
    elseif word:find("^%-[^%d]") or is_own_letter then
      local last, mistake = read_flag(command, words, index, args)
      if not last then
        return nil, mistake
      end
      index = last
    else
      args[#args + 1] = word
      if command.passes_on then
        break
      end
    end
    index = index + 1
  end
  if not command.takes_command then
    table.move(words, index + 1, #words, #args + 1, args)
  elseif index >= #words then
    return nil, { kind = "no_separator" }
  else
    args.command = table.move(words, index + 1, #words, 1, {})
  end
  local mistake = command.arguments and name_arguments(command, args)
  return not mistake and args or nil, mistake
end

return M
