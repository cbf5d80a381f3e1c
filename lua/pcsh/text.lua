-- Makes text from outside safe to show.

local M = {}

local MAX_QUOTED = 200

---@param text string
---@return string
function M.valid_utf8(text)
  local parts, from = {}, 1
  while true do
    local _, bad = utf8.len(text, from)
    if not bad then
      return from == 1 and text or table.concat(parts) .. text:sub(from)
    end
    parts[#parts + 1] = text:sub(from, bad - 1) .. "\u{FFFD}"
    from = bad + 1
  end
end

---Drops a character that a cut left incomplete.
---@param text string
---@return string
function M.trim_partial_character(text)
  local start = text:find("[\xC2-\xF4][\x80-\xBF]*$", math.max(#text - 2, 1))
  if start and not utf8.len(text, start) then
    return text:sub(1, start - 1)
  end
  return text
end

---@param character string
local function escape_character(character)
  local code = utf8.codepoint(character)
  return code < 0x80 and ("\\x%02x"):format(code) or ("\\u{%x}"):format(code)
end

---Spells out control characters, and those that reorder or break a line or take no room.
---@param text string
---@return string
function M.escape(text)
  local escaped = M.valid_utf8(text)
    :gsub("[\0-\31\127]", escape_character)
    :gsub("\xC2[\x80-\x9F\xAD]", escape_character)
    :gsub("\u{61C}", escape_character)
    :gsub("\xE2\x80[\x8B\x8E\x8F\xA8-\xAE]", escape_character)
    :gsub("\xE2\x81[\xA0-\xA9]", escape_character)
    :gsub("\u{FEFF}", escape_character)
    :gsub("\xF3\xA0[\x80\x81].", escape_character)
  return escaped
end

---@param value any
---@return string
function M.quote(value)
  local text = tostring(value)
  if #text > MAX_QUOTED then
    text = M.trim_partial_character(text:sub(1, MAX_QUOTED)) .. "..."
  end
  return '"' .. M.escape(text) .. '"'
end

---As string.format, but `%q` is M.quote.
---@param format string
---@param ... any
---@return string
function M.format(format, ...)
  local values, index = table.pack(...), 0
  local filled = format:gsub("%%[-.%d]*[%a%%]", function(spec)
    if spec == "%%" then
      return "%"
    end
    index = index + 1
    return spec == "%q" and M.quote(values[index]) or spec:format(values[index])
  end)
  return filled
end

---@param byte string
local function escape_byte(byte)
  return ("\\x%02x"):format(byte:byte())
end

---@param word string
---@return string
local function shell_word(word)
  if word:find("^[%w_./:@%%+,-][%w_./:=@%%+,-]*$") then
    return word
  elseif M.escape(word) == word then
    return "'" .. word:gsub("'", "'\\''") .. "'"
  end
  return "$'" .. word:gsub("[%c'\\\x80-\xFF]", escape_byte) .. "'"
end

---A command as a person would type it. Only ever shown, never run.
---@param words string[]
---@return string
function M.command_line(words)
  local shown = {}
  for index, word in ipairs(words) do
    shown[index] = shell_word(word)
  end
  return table.concat(shown, " ")
end

---Lines up cells in columns.
---@param rows string[][]
---@param indent? string
---@return string
function M.columns(rows, indent)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, utf8.len(cell) or #cell)
    end
  end
  for index, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      cells[column] = cell .. (" "):rep(widths[column] - (utf8.len(cell) or #cell))
    end
    lines[index] = (indent or "") .. table.concat(cells, "  "):gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

return M
