-- Pi's `grep`: ripgrep, inside the sandbox. Pi's own would search on the host.

local Session = require("pcsh.agent.pi.session")
local json = require("pcsh.json")
local lines = require("pcsh.agent.lines")
local lists = require("pcsh.lists")
local paths = require("pcsh.agent.pi.paths")
local whole = require("pcsh.agent.pi.whole_number")

local M = {}

local DEFAULT_LIMIT = 100
-- Both are well past what Pi shows.
local MAX_LINE, MAX_BYTES = 4000, 1000 * 1000
local ERROR = 2

local GREP = [[
[ -e "$1" ] || { printf 'Path not found: %s\n' "$1" >&2; exit 2; }
[ -r "$1" ] || { printf '%s: Permission denied\n' "$1" >&2; exit 2; }
command -v rg >/dev/null || { echo 'grep needs the program rg; install ripgrep' >&2; exit 2; }
where=$1; shift
if [ -d "$where" ]; then cd -- "$where" || exit 2; where=.; fi
exec rg --no-config --no-messages --json --hidden "$@" "$where"]]

---@param call table
---@param target string
---@return string[]
local function arguments_for(call, target)
  local words = { target, "--context=" .. whole(call.context, 0) }
  words[#words + 1] = call.ignoreCase and "--ignore-case" or nil
  words[#words + 1] = call.literal and "--fixed-strings" or nil
  if call.glob and call.glob ~= "" then
    words[#words + 1] = "--glob=" .. call.glob:gsub("^(!?)%./", "%1")
  end
  -- ripgrep 13 drops every `=` that begins the value of `--regexp=`.
  return lists.extend(words, { "--", call.pattern })
end

---@class pcsh.GrepRow
---@field file { text?: string, bytes?: string } as ripgrep gives it: base64 unless it is UTF-8
---@field line { text?: string, bytes?: string }
---@field number integer
---@field match boolean

---@class pcsh.GrepResult
---@field rows pcsh.GrepRow[]
---@field limit integer
---@field more? boolean whether the limit left matches out

---Gathers ripgrep's events, and calls `stop` once it has enough.
---@param found pcsh.GrepResult
---@param context_lines integer
---@param stop fun()
---@return fun(line: string)
local function gather(found, context_lines, stop)
  local matches, size, last = 0, 0, {}
  return function(line)
    local event = json.decode(line)
    if found.more or size > MAX_BYTES or not event or not (event.data or {}).lines then
      return
    end
    local data, match = event.data, event.type == "match"
    local file, full = data.path.text or data.path.bytes, matches >= found.limit
    found.more = full and match or nil
    if not full or not match and file == last.file and data.line_number <= last.context_end then
      local key = next(data.lines)
      local kept = { [key] = data.lines[key]:sub(1, MAX_LINE) }
      table.insert(
        found.rows,
        { file = data.path, line = kept, number = data.line_number, match = match }
      )
      size = size + #file + #kept[key]
    end
    if match then
      matches, last = matches + 1, { file = file, context_end = data.line_number + context_lines }
    end
    if found.more or size > MAX_BYTES then
      stop()
    end
  end
end

M.grep = paths.operation("read", function(session, target, call)
  local found = { rows = {}, limit = whole(call.limit or DEFAULT_LIMIT, 1) }
  local cancel, stopped
  local on_line = gather(found, whole(call.context, 0), function()
    stopped = true
    cancel()
  end)
  local feed = lines.splitter({ on_line = on_line, on_end = function() end })
  local result, refusal = session:script(GREP, arguments_for(call, target), {
    on_start = function(given)
      cancel = given
    end,
    on_output = function(chunk, stream)
      if stream == "stdout" then
        feed(chunk)
      end
    end,
  })
  -- A masked file makes ripgrep end with an error too, but silently.
  local searched = result
    and (result.exit_code < ERROR or result.exit_code == ERROR and result.stderr == "")
  if not searched and not stopped then
    return Session.failed(result, refusal)
  end
  return found
end)

return M
