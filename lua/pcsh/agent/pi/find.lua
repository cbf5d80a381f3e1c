-- Pi's `find`: fd, inside the sandbox.

local Session = require("pcsh.agent.pi.session")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local paths = require("pcsh.agent.pi.paths")

local M = {}

local MAX_LISTING = 16 << 20
-- So that leaving out hidden names doesn't make a full answer look complete.
local SPARE_RESULTS = 100

-- Outside a repository fd has to be told to honour .gitignore, which only newer ones can be.
local FIND = [[
[ -d "$1" ] || { printf 'Path not found: %s\n' "$1" >&2; exit 1; }
[ -r "$1" ] || { printf '%s: Permission denied\n' "$1" >&2; exit 1; }
fd=$(command -v fd || command -v fdfind) ||
  { echo 'find needs the program fd; install it (Debian: fd-find)' >&2; exit 1; }
cd -- "$1" && shift || exit
if ! git rev-parse 2>/dev/null && "$fd" --no-require-git --version >/dev/null 2>&1; then
  set -- --no-require-git "$@"
fi
exec "$fd" --color=never --hidden --print0 --glob "$@"]]

---A pattern with a slash is anchored at the folder. One in lower case matches any case.
---@param pattern string
---@param folder string
---@param limit integer
---@return string[]
local function arguments_for(pattern, folder, limit)
  while pattern:sub(1, 2) == "./" do
    pattern = pattern:sub(3)
  end
  local case = pattern == pattern:lower() and "--ignore-case" or "--case-sensitive"
  local words = { folder, case, "--max-results=" .. limit }
  if pattern:find("/", 1, true) then
    words[#words + 1] = "--full-path"
    local literal_folder = folder:gsub("[\\*?[%]{}]", "\\%0")
    pattern = pattern:sub(1, 1) == "/" and pattern or path.join(literal_folder, pattern)
  end
  return lists.extend(words, { "--", pattern, folder })
end

M.find = paths.operation("read", function(session, target, call)
  local limit = require("pcsh.agent.pi.whole_number")(call.limit, 1)
  local arguments = arguments_for(call.pattern, target, limit + SPARE_RESULTS)
  local result, refusal = session:script(FIND, arguments, { max_output = MAX_LISTING })
  if not result or not result.ok then
    return Session.failed(result, refusal)
  end
  local names = {}
  for found in result.stdout:gmatch("([^\0]+)\0") do
    local shown = #names < limit and paths.is_shown(session, path.absolute(found, target))
    names[#names + 1] = shown and path.relative(found, target) or nil
  end
  return { names = names }
end)

return M
