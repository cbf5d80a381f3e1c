-- Pi's `read`, `write`, `edit` and `ls`.

local Session = require("pcsh.agent.pi.session")
local path = require("pcsh.path")
local paths = require("pcsh.agent.pi.paths")

local M = {}

local MAX_FILE = 100 * 1000 * 1000
local MAX_LISTING = 16 << 20

local READ = [[
if [ -d "$1" ]; then problem="EISDIR: $1 is a folder"
elif [ ! -e "$1" ]; then problem="ENOENT: no such file or directory: $1"
elif [ ! -f "$1" ]; then problem="$1 is not a regular file"
elif [ "$(stat -Lc %s -- "$1")" -gt "$2" ]; then problem="$1 is over 100 MB; use bash for a part"
else exec cat -- "$1"
fi
printf '%s\n' "$problem" >&2; exit 1]]

local WRITE = '{ [ -d "$2" ] || mkdir -p -- "$2"; } && cat >"$1"'

local LIST = [[
[ -e "$1" ] || { printf 'Path not found: %s\n' "$1" >&2; exit 1; }
[ -d "$1" ] || { printf 'Not a directory: %s\n' "$1" >&2; exit 1; }
[ -r "$1" ] && cd -- "$1" || { printf 'Cannot read directory: %s\n' "$1" >&2; exit 1; }
for name in * .[!.]* ..?*; do
  if [ -d "$name" ]; then printf '%s/\0' "$name"
  elif [ -e "$name" ]; then printf '%s\0' "$name"
  fi
done]]

M.read = paths.operation("read", function(session, target, _, bridge)
  local errors = {}
  local function on_output(chunk, stream)
    if stream == "stdout" then
      bridge:send_output(chunk)
    else
      errors[#errors + 1] = chunk
    end
  end
  local io = { on_output = on_output, max_output = 0 }
  local result, refusal = session:script(READ, { target, tostring(MAX_FILE) }, io)
  if result and result.ok then
    return {}
  elseif result then
    result.stderr = table.concat(errors)
  end
  return Session.failed(result, refusal)
end)

---JSON carries only UTF-8, so other bytes come as one character each.
---@param text string
---@return string
local function from_latin1(text)
  local bytes = {}
  for byte = 0x80, 0xFF do
    bytes[utf8.char(byte)] = string.char(byte)
  end
  return (text:gsub("[\xC2\xC3].", bytes))
end

---@param session pcsh.PiSession
---@param target string
---@param call { machine: string, content?: string, latin1: string }
---@param bridge pcsh.Bridge
local function write(session, target, call, bridge)
  -- A write that is cut short would lose the file's text, so the machine has to wait for it too.
  bridge.steady = true
  local _ <close> = require("pcsh.temporaries").share(call.machine)
  local arguments = { target, (path.split(target)) }
  local content = call.content or from_latin1(call.latin1)
  local result, refusal = session:script(WRITE, arguments, { stdin = content })
  if not result or not result.ok then
    return Session.failed(result, refusal)
  end
  return {}
end

M.write = paths.operation("write", write)

---Puts a file that Pi has saved at the same path inside. It is never meant for the host, so it is
---written as by a command, which makes a missing folder in /tmp its own.
---@param call { machine: string, path: string, latin1: string }
---@param context pcsh.Context
---@param bridge pcsh.Bridge
---@return table?
---@return pcsh.Failure?
function M.copy(call, context, bridge)
  local session, refusal = Session.open(call, context)
  if not session then
    return nil, refusal
  end
  return write(session, call.path, call, bridge)
end

---A folder's name ends in a slash.
M.list = paths.operation("read", function(session, target)
  local result, refusal = session:script(LIST, { target }, { max_output = MAX_LISTING })
  if not result or not result.ok then
    return Session.failed(result, refusal)
  end
  local names = {}
  for name in result.stdout:gmatch("([^\0]+)\0") do
    names[#names + 1] = paths.is_shown(session, path.absolute(name, target)) and name or nil
  end
  return { names = names }
end)

return M
