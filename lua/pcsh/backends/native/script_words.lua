-- Splits a shell script into the words of its simple commands, well enough to guess what it names.
-- Nothing is expanded, and it ends at a here-document, after which may come mere text.

-- stylua: ignore
local LEADERS = {
  ["!"] = true, ["{"] = true, ["do"] = true, elif = true, ["else"] = true, exec = true,
  ["if"] = true, ["then"] = true, ["until"] = true, ["while"] = true,
}

local PIECES = { "^'([^']*)'()", '^"([^"]*)"()', "^\\(.)()", "^([^%s;&|()`<>'\"\\]+)()" }

---@param script string
---@param at integer
---@return string? word
---@return integer next
local function read_word(script, at)
  local word
  repeat
    local piece, after
    for _, pattern in ipairs(PIECES) do
      if not piece then
        piece, after = script:match(pattern, at)
      end
    end
    word, at = piece and (word or "") .. piece or word, after or at
  until not piece
  return word, at
end

---@param script string
---@return string[][] commands without their redirections, or what leads up to the program
return function(script)
  local commands, at, is_redirected = { {} }, 1, false
  -- An escaped quote then ends no string.
  script = script:gsub('\\[\\"]', "_")
  while at <= #script and not script:find("^<<", at) do
    local words, mark = commands[#commands], script:sub(at, at)
    local word, after = read_word(script, at)
    if mark == "#" then
      after = script:match("^[^\n]*()", at)
    elseif word then
      local leads = not words[1] and (LEADERS[word] or word:find("^[%w_]+="))
      words[#words + 1], is_redirected = not leads and not is_redirected and word or nil, false
    else
      is_redirected, after = is_redirected and mark ~= "\n" or mark == "<" or mark == ">", at + 1
      commands[#commands + 1] = not is_redirected and mark:find("[\n;&|()`]") and {} or nil
    end
    at = after
  end
  return commands
end
