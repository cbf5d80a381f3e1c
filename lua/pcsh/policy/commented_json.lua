-- A JSON object that people edit: it may hold comments, and a mistake is named by its line.

local failure = require("pcsh.failure")
local json = require("pcsh.json")

local M = { MAX_BYTES = 1000 * 1000 }

---@param source string
---@param at integer of the opening quote
---@return integer? last
local function string_end(source, at)
  local last = source:find('["\\]', at + 1)
  while last and source:sub(last, last) == "\\" do
    last = source:find('["\\]', last + 2)
  end
  return last
end

---@param source string
---@param at integer of a slash
---@return integer? last none where no whole comment starts
local function comment_end(source, at)
  local opening = source:sub(at, at + 1)
  if opening == "//" then
    return (source:find("[\r\n]", at) or #source + 1) - 1
  elseif opening == "/*" then
    return (select(2, source:find("*/", at + 2, true)))
  end
end

---Puts spaces in place of comments, so that positions still hold.
---@param source string
---@return string
local function strip_comments(source)
  local parts, done = {}, 0
  local at = source:find('["/]')
  while at do
    local is_string = source:sub(at, at) == '"'
    local last = (is_string and string_end or comment_end)(source, at)
    if not last then
      break
    elseif not is_string then
      parts[#parts + 1] = source:sub(done + 1, at - 1) .. source:sub(at, last):gsub("[^\n]", " ")
      done = last
    end
    at = source:find('["/]', last + 1)
  end
  return table.concat(parts) .. source:sub(done + 1)
end

---@param plain string
---@param problem string as lua-cjson words it
---@return integer line
---@return string cause
local function explain(plain, problem)
  local cause, position = problem:match("^(.*) at character (%d+)$")
  local at = tonumber(position) or 1
  local before, rest = plain:sub(1, at - 1), plain:sub(at, at + 3)
  if rest:find("^[%]}]") and before:reverse():find("^%s*,") then
    cause = "a comma after the last item"
  elseif rest:find("^'") or rest:find("^\xE2\x80[\x98-\x9F]") then
    cause = 'a quote other than the straight one (")'
  elseif rest:find("^\u{A0}") then
    cause = "a no-break space"
  elseif rest:find("^/%*") then
    cause = "a comment that is never closed"
  elseif not plain:find("%S") then
    cause = "it is empty, and needs at least {}"
  end
  return select(2, before:gsub("\n", "")) + 1, cause or problem
end

---@param file string for messages
---@param source string
---@return table?
---@return pcsh.Failure?
function M.parse(file, source)
  if #source > M.MAX_BYTES then
    return failure("bad_config", "%s is over 1 MB, which no policy needs", file)
  elseif source:find("\0", 1, true) then
    return failure("bad_config", "%s is not UTF-8 (UTF-16, perhaps); save it as UTF-8", file)
  elseif not utf8.len(source) then
    return failure("bad_config", "%s is not UTF-8; save it as UTF-8", file)
  end
  local plain = strip_comments(source)
  local document, problem = json.decode(plain)
  if problem then
    local line, cause = explain(plain, problem)
    return failure("bad_config", "%s:%d: not valid JSON: %s; mend the file", file, line, cause)
  elseif type(document) ~= "table" or not plain:find("^[^%[{]*{") then
    return failure("bad_config", "%s:1: the file must hold one JSON object", file)
  end
  return document
end

return M
