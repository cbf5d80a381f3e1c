-- The user's terminal, for a question. While it is open, no command gets its keys or its screen.

local uv = require("luv")
local host = require("pcsh.host")
local screen = require("pcsh.screen")
local signals = require("pcsh.exec.signals")
local task = require("pcsh.task")

local POLL_MS, SETTLE_MS = 30, 100
local STDIN, MODES_AS_THEY_ARE = 0, -1

---@class pcsh.Keyboard
---@field tty uv.uv_tty_t
---@field fd integer
---@field timer uv.uv_timer_t
---@field wake? fun(bytes?: string|false)
local Keyboard = { ANSWER_SECONDS = 10 * 60 }
Keyboard.__index = Keyboard

---Stops this job until `fg` or `bg`. The kernel would stop it again before it had seen a TERM.
---@return boolean was_stopped false where no shell could resume it
local function stop_for_terminal()
  local continued, was_stopped = assert(uv.new_signal()), false
  continued:start("sigcont", function()
    was_stopped = true
  end)
  uv.kill(0, "sigttou")
  task.sleep(SETTLE_MS)
  continued:close()
  return was_stopped
end

---@param fd integer
---@param is_needed fun(): boolean
---@param by_lines? boolean
---@return boolean
local function wait_for_turn(fd, is_needed, by_lines)
  while is_needed() and not signals.received do
    if screen.is_reserved() then
      task.sleep(POLL_MS)
    elseif not host.in_foreground(fd) then
      host.end_question(fd)
      if not stop_for_terminal() then
        break
      end
    elseif host.begin_question(by_lines and MODES_AS_THEY_ARE or fd) then
      return true
    else
      task.sleep(POLL_MS)
    end
  end
  return false
end

---After `su -c`, that is the only way to the terminal.
---@return integer?
local function stdin_if_writable()
  return uv.fs_write(STDIN, "") and STDIN
end

---@param fd integer
local function close_unless_stdin(fd)
  if fd ~= STDIN then
    uv.fs_close(fd)
  end
end

---Waits until this job has the terminal, and no other question of the job's is up.
---@param is_needed fun(): boolean
---@param by_lines? boolean whether the terminal goes on editing lines; else it gives each key
---@return pcsh.Keyboard?
function Keyboard.open(is_needed, by_lines)
  local fd = uv.fs_open("/dev/tty", "r+", 0)
    or uv.guess_handle(0) == "tty" and (uv.fs_open("/dev/fd/0", "r+", 0) or stdin_if_writable())
  if not fd then
    return nil
  end
  local tty = wait_for_turn(fd, is_needed, by_lines) and uv.new_tty(fd, true)
  if not tty then
    if not screen.is_reserved() then
      host.end_question(fd)
    end
    close_unless_stdin(fd)
    return nil
  end
  screen.reserve()
  return setmetatable({ tty = tty, fd = fd, timer = assert(uv.new_timer()) }, Keyboard)
end

---@return boolean
function Keyboard:is_closed()
  return self.tty:is_closing() == true
end

function Keyboard:close()
  if self:is_closed() then
    return
  end
  host.end_question(self.fd)
  -- libuv may have opened the terminal afresh.
  if self.tty:fileno() ~= self.fd then
    close_unless_stdin(self.fd)
  end
  self.tty:close()
  self.timer:close()
  if self.wake then
    self.wake(false)
  end
  screen.release()
end
Keyboard.__close = Keyboard.close

---@param milliseconds integer
---@return string|false|nil bytes false once the terminal is gone, nil if none came in time
function Keyboard:read(milliseconds)
  if self:is_closed() then
    return false
  end
  uv.update_time()
  return task.await(function(wake)
    self.wake = function(bytes)
      self.wake = nil
      if not self:is_closed() then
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

---@param silence_ms integer
---@return string burst all that comes before a silence that long
function Keyboard:read_burst(silence_ms)
  local burst, more = "", self:read(silence_ms)
  while more do
    burst, more = burst .. more, self:read(silence_ms)
  end
  return burst
end

function Keyboard:drop_typed()
  host.drop_typed(self.fd)
end

---@param words string
function Keyboard:show(words)
  self.tty:write(words)
end

---@return boolean whether the terminal has taken all that was to be shown
function Keyboard:has_shown()
  return self.tty:get_write_queue_size() == 0
end

return Keyboard
