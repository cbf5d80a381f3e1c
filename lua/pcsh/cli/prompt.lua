-- Asks on the user's terminal whether a command may go on. It takes one key.
--
-- A command can make a terminal type: its replies to queries look like keys. So input is dropped
-- until it falls silent, and afterwards a key counts only if it comes alone.

local uv = require("luv")
local host = require("pcsh.host")
local task = require("pcsh.task")
local text = require("pcsh.text")

local M = {}

local ANSWERS = { n = "no", s = "session", p = "project", a = "always" }
local VERBS = { read = "read", write = "write", net = "connect to" }
local KEYS = "  [n] no   [s] this session   [p] this project   [a] always: "
local SILENCE_MS, ANSWER_MS = 60, 10 * 60 * 1000
local ESCAPE, CTRL_C, CTRL_D, SIGINT = "\27", "\3", "\4", 2
local RAW, AS_IT_WAS = 1, 0

---Ends an escape sequence that the command left open, and undoes its colours and character set.
local PLAIN = "\24\27[0m\27(B\15"

---@class (private) pcsh.Keyboard
---@field tty uv.uv_tty_t
---@field fd integer
---@field timer uv.uv_timer_t
---@field wake? fun(bytes?: string|false)
local Keyboard = {}
Keyboard.__index = Keyboard

---@return pcsh.Keyboard?
local function open_keyboard()
  local fd = uv.fs_open("/dev/tty", "r+", 0)
    or uv.guess_handle(0) == "tty" and uv.fs_open("/dev/fd/0", "r+", 0)
  local tty = fd and uv.new_tty(fd, true)
  if not fd or not tty then
    return nil
  end
  host.pause_terminals(true)
  tty:set_mode(RAW)
  return setmetatable({ tty = tty, fd = fd, timer = assert(uv.new_timer()) }, Keyboard)
end

function Keyboard:close()
  if self.tty:is_closing() then
    return
  end
  self.tty:set_mode(AS_IT_WAS)
  -- libuv may have opened the terminal afresh.
  local _ = self.tty:fileno() ~= self.fd and uv.fs_close(self.fd)
  self.tty:close()
  self.timer:close()
  host.pause_terminals(false)
  _ = self.wake and self.wake(false)
end
Keyboard.__close = Keyboard.close

---@param milliseconds integer
---@return string|false|nil bytes false once the terminal is gone, nil if none came in time
function Keyboard:read(milliseconds)
  if self.tty:is_closing() then
    return false
  end
  uv.update_time()
  return task.await(function(wake)
    self.wake = function(bytes)
      self.wake = nil
      if not self.tty:is_closing() then
        self.tty:read_stop()
        self.timer:stop()
      end
      wake(bytes)
    end
    self.timer:start(milliseconds, 0, self.wake)
    self.tty:read_start(function(_, bytes)
      self.wake(bytes or false)
    end)
  end)
end

---@param first string
---@return string burst all that comes before the next silence
function Keyboard:read_burst(first)
  local burst, more = first, self:read(SILENCE_MS)
  while more do
    burst, more = (burst .. more):sub(1, 16), self:read(SILENCE_MS)
  end
  return burst
end

---@param keyboard pcsh.Keyboard
---@return string answer
---@return boolean? interrupted
local function read_answer(keyboard)
  local deadline = uv.now() + ANSWER_MS
  while true do
    local bytes = keyboard:read(math.max(0, deadline - uv.now()))
    if bytes and not bytes:find("^%a[\r\n]*$") then
      bytes = keyboard:read_burst(bytes)
    end
    if not bytes or bytes == ESCAPE or bytes == CTRL_C or bytes == CTRL_D then
      return "no", bytes == CTRL_C
    end
    local answer = ANSWERS[(bytes:match("^(%a)[\r\n]*$") or ""):lower()]
    if answer then
      return answer
    end
  end
end

---@param question pcsh.Question
---@return string
function M.describe(question)
  local program = question.program ~= "" and question.program or "the command"
  local words = {
    text.escape(program),
    VERBS[question.kind],
    text.escape(question.target),
    text.escape(question.rule),
  }
  return ("%s wants to %s %s (%s)"):format(table.unpack(words))
end

---@param question pcsh.Question
---@return "no"|pcsh.Scope
function M.ask(question)
  local keyboard <close> = open_keyboard()
  if not keyboard then
    return "no"
  end
  local shown = false
  local function finish(answer)
    local _ = shown and uv.fs_write(keyboard.fd, answer .. "\r\n")
    shown = false
    keyboard:close()
  end
  question.withdraw = function()
    finish("no longer needed")
  end
  if keyboard:read_burst(""):find(CTRL_C, 1, true) then
    uv.kill(uv.os_getpid(), SIGINT)
    return "no"
  elseif keyboard.tty:is_closing() then
    return "no"
  end
  local reset = os.getenv("TERM") ~= "dumb" and (os.getenv("NO_COLOR") or "") == "" and PLAIN or ""
  shown = true
  uv.fs_write(keyboard.fd, reset .. "\r\npcsh: " .. M.describe(question) .. "\r\n" .. KEYS)
  local answer, interrupted = read_answer(keyboard)
  finish(answer)
  local _ = interrupted and uv.kill(uv.os_getpid(), SIGINT)
  return answer
end

return M
