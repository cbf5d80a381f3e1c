-- pcsh's own words, and the selector's questions.

local host = require("pcsh.host")

local M = {}

---@param fd integer
---@return boolean
function M.is_terminal(fd)
  return host.is_terminal(fd)
end

---@param message string
function M.say(message)
  local plain = (os.getenv("NO_COLOR") or "") ~= "" or os.getenv("TERM") == "dumb"
  local prefix = not plain and M.is_terminal(2) and "\27[1mpcsh:\27[0m " or "pcsh: "
  require("pcsh.screen").when_free(function()
    io.stdout:flush()
    io.stderr:write(prefix .. require("pcsh.text").escape(message) .. "\n")
  end)
end

---Asks on the terminal itself, since stderr may go to a log. Nothing else runs meanwhile.
---@param prompt string
---@return string? line nothing at the end of input
function M.ask(prompt)
  io.stdout:flush()
  local opened <close> = not M.is_terminal(2) and io.open("/dev/tty", "w") or nil
  local screen = opened or io.stderr
  screen:write(prompt)
  screen:flush()
  local terminal <close> = io.open("/dev/tty", "r")
  local keyboard = terminal or M.is_terminal(0) and io.stdin
  local line = keyboard and keyboard:setvbuf("no") and keyboard:read("l")
  if not line then
    screen:write("\n")
  end
  return line and line:match("^%s*(.-)%s*$") or nil
end

return M
