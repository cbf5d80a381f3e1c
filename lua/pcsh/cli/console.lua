-- pcsh's own words, and its questions.

local host = require("pcsh.host")

local M = {}

local NO_KEYBOARD, POLL_MS = -1, 30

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

---Waits until no other question of this job is up. The terminal goes on taking whole lines.
---@return table turn to be closed
local function take_turn()
  local task = require("pcsh.task")
  -- One that is due may have a question of its own.
  task.sleep(0)
  while require("pcsh.screen").is_reserved() or not host.begin_question(NO_KEYBOARD) do
    task.sleep(POLL_MS)
  end
  return setmetatable({}, {
    __close = function()
      host.end_question(NO_KEYBOARD)
    end,
  })
end

---Asks on the terminal itself, since stdin may hold a request or a command's input, and stderr may
---go to a log.
---@param prompt string
---@return string? line nothing at the end of input
function M.ask(prompt)
  -- Reading blocks, so the tasks that are due get their turn first.
  require("pcsh.task").sleep(0)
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

---@param question string
---@return boolean
function M.confirm(question)
  local prompt = "pcsh: " .. require("pcsh.text").escape(question) .. " [y/N] "
  local _ <close> = take_turn()
  local answer = (M.ask(prompt) or ""):lower()
  return answer == "y" or answer == "yes"
end

return M
