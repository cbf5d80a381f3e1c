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

---Without its redirections, or what leads up to the program.
---@class pcsh.SimpleCommand
---@field [integer] string
---@field output? string the first file that it is redirected to

---@param script string
---@return pcsh.SimpleCommand[]
return function(script)
  local commands, at, redirection = { {} }, 1, nil
  -- An escaped quote then ends no string.
  script = script:gsub('\\[\\"]', "_")
  while at <= #script and not script:find("^<<", at) do
    local words, mark = commands[#commands], script:sub(at, at)
    local word, after = read_word(script, at)
    if mark == "#" then
      after = script:match("^[^\n]*()", at)
    elseif word and not script:find("^%d+[<>]", at) then
      local leads = not words[1] and (LEADERS[word] or word:find("^[%w_]+="))
      words.output = words.output or redirection == ">" and word or nil
      words[#words + 1], redirection = not leads and not redirection and word or nil, nil
    else
      redirection, after = mark:match("[<>]") or mark ~= "\n" and redirection or nil, at + 1
      commands[#commands + 1] = not redirection and mark:find("[\n;&|()`]") and {} or nil
    end
    at = after
  end
  return commands
end
