-- Asks for a yes or a no on the user's terminal. It takes a line.

local uv = require("luv")
local Keyboard = require("pcsh.cli.keyboard")
local signals = require("pcsh.exec.signals")

local POLL_MS = 100

local function is_needed()
  return not signals.is_cancelled()
end

---@param keyboard pcsh.Keyboard
---@return string? line nothing at the end of input, or after too long
local function read_line(keyboard)
  uv.update_time()
  local line, deadline = "", uv.now() + Keyboard.ANSWER_SECONDS * 1000
  while is_needed() and uv.now() < deadline do
    local bytes = keyboard:read(POLL_MS)
    if bytes == false then
      return nil
    end
    line = line .. (bytes or "")
    if line:find("[\r\n]") then
      return line
    end
  end
end

---@param question string
---@param is_expected? boolean whether the user may have typed the answer ahead
---@return boolean
return function(question, is_expected)
  io.stdout:flush()
  local keyboard <close> = Keyboard.open(is_needed, true)
  if not keyboard then
    return false
  elseif not is_expected then
    -- An earlier command may have shown a question of its own, and left the answer unread.
    keyboard:drop_typed()
  end
  keyboard:show("pcsh: " .. require("pcsh.text").escape(question) .. " [y/N] ")
  local line = read_line(keyboard)
  if not line then
    keyboard:show("\n")
  end
  local answer = (line or ""):lower():match("^[ \t]*([^\r\n]-)[ \t]*[\r\n]")
  return answer == "y" or answer == "yes"
end
