-- Reads the manual's Markdown.
local files = require("support.files")

local manual = {}

function manual.pages()
  local paths = { "README.md" }
  for _, name in ipairs(files.list("docs")) do
    paths[#paths + 1] = name:find("%.md$") and "docs/" .. name or nil
  end
  return paths
end

-- The lines of a shell block, with continued ones joined and without those that only comment.
local function commands(text)
  local found = {}
  for line in text:gsub("\\\n", ""):gmatch("[^\n]+") do
    found[#found + 1] = line:match("^%s*([^%s#].*)")
  end
  return found
end

-- A page's fenced blocks. Each has `line`, `language`, `text`, and `steps`: the commands of a
-- shell block, or the whole text of any other.
function manual.blocks(page)
  local blocks, open, number = {}, nil, 0
  for line in io.lines(page) do
    number = number + 1
    local language = line:match("^%s*```+%s*(%S*)") or line:match("^%s*~~~+%s*(%S*)")
    if open and language then
      open.steps = open.language == "sh" and commands(open.text) or { open.text }
      blocks[#blocks + 1], open = open, nil
    elseif open then
      open.text = open.text .. line .. "\n"
    elseif language then
      open = { line = number, language = language, text = "" }
    end
  end
  assert(not open, page .. " has a block that never ends")
  return blocks
end

return manual
