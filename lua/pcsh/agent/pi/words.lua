-- Splits what a user typed after a slash command. Quotes group words, and nothing is expanded.

local failure = require("pcsh.failure")

---@param line string
---@return string[]?
---@return pcsh.Failure?
return function(line)
  local words, word, at = {}, nil, 1
  while at <= #line do
    local character, piece, after = line:sub(at, at), nil, at + 1
    if character == "'" or character == '"' then
      piece, after = line:match("^([^" .. character .. "]*)" .. character .. "()", at + 1)
      if not piece then
        return failure(
          "bad_request",
          "a %s is not closed; put it inside the other kind of quotes",
          character
        )
      end
    elseif not character:find("%s") then
      piece, after = line:match("^([^%s'\"]+)()", at)
    end
    if piece then
      word = (word or "") .. piece
    else
      words[#words + 1], word = word, nil
    end
    at = after
  end
  words[#words + 1] = word
  return words
end
