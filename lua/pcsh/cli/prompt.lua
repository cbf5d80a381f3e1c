-- Asks on the user's terminal whether a command may go on. It takes one key.
--
-- A command can make a terminal type: its replies to queries look like keys. It can also time a
-- question for when the user is typing. So input is dropped until it falls silent, and afterwards a
-- yes counts only if it comes alone, and not amid other keys.

local uv = require("luv")
local Keyboard = require("pcsh.cli.keyboard")
local host = require("pcsh.host")
local prompts = require("pcsh.policy.prompts")
local signals = require("pcsh.exec.signals")
local text = require("pcsh.text")

local M = {}

local ANSWERS = { n = "no", s = "session", p = "project", a = "always" }
local KEYS = "  [n] no   [s] this session   [p] this project   [a] always: "
local HIDDEN = "; it exists, but the command may take it for missing; a yes lets it read there too"
local LETTER, REPEAT_OR_RELEASE = "^(%a)[\r\n]*$", "\27%[[%d:]+;%d+:[23][%d:;]*[%a~]"
local ENTER, ESCAPE, CTRL_C, CTRL_D = "^[\r\n]+$", "\27", "\3", "\4"
local CONTROL_KEYS, CONTROL_BIT = { ["99"] = CTRL_C, ["100"] = CTRL_D }, 4
local ENTER_CODE, SHIFT_AND_LOCK_BITS = 13, 1 | 64 | 128

---Longer than the gaps within a terminal's reply, and than those in typing.
local REPLY_GAP_MS, TYPING_GAP_MS = 60, 500
---A pager may never read what is left in its pipe.
local MAX_DRAIN_MS = 1000
local LONGEST_SECONDS = 365 * 24 * 60 * 60

---Undoes what the command may have left, by which a question could be hidden or cut.
local PLAIN = table.concat({
  "\24", -- an open escape sequence
  "\0277\27[?69l\27[r\0278", -- margins; the cursor stays
  "\27[?7h\27[4l\27[?2026l", -- no wrapping, insertion, held frames
  "\27[0m\27(B\15", -- colours and the character set
  "\27[J", -- text below the cursor
})

---A full-screen program may have had the terminal spell its keys as kitty or xterm can. A key's
---repeat or release is no key.
---@param bytes string
---@return string
local function plain_key(bytes)
  bytes = bytes:gsub(REPEAT_OR_RELEASE, "")
  local code, modifiers, rest = bytes:match("^\27%[(%d+)[%d:]*;?(%d*)[%d:;]*u(.*)")
  if not code then
    modifiers, code = bytes:match("^\27%[27;(%d+);(%d+)~")
  end
  local bits = (math.tointeger(tonumber(modifiers or "")) or 1) - 1
  local pressed = rest == "" and math.tointeger(tonumber(code)) or 0
  if
    (pressed >= 32 and pressed < 127 or pressed == ENTER_CODE)
    and bits & ~SHIFT_AND_LOCK_BITS == 0
  then
    return string.char(pressed)
  end
  return code == "27" and ESCAPE or bits & CONTROL_BIT ~= 0 and CONTROL_KEYS[code] or bytes
end

---Waits until no key has come for a while, and the command's last output has been read.
---@param keyboard pcsh.Keyboard
---@return boolean interrupted
local function wait_for_silence(keyboard)
  local deadline = uv.now() + MAX_DRAIN_MS
  while true do
    local dropped = keyboard:read(TYPING_GAP_MS)
    local is_draining = uv.now() < deadline and host.unread_bytes(1) + host.unread_bytes(2) > 0
    if dropped and plain_key(dropped):find(CTRL_C, 1, true) then
      return true
    elseif dropped == false or not dropped and not is_draining then
      return false
    end
  end
end

---The Enter of someone who types `no` must not answer the command's next question. A second
---`n` is from someone who can't wait.
---@param keyboard pcsh.Keyboard
---@return boolean interrupted
local function drop_rest_of_line(keyboard)
  local rest = ""
  repeat
    local bytes = keyboard:read(TYPING_GAP_MS)
    rest = rest .. plain_key(bytes or "")
  until not bytes or rest:find("^[nN]") or rest:find("[\r\n" .. CTRL_C .. "]")
  return rest:find(CTRL_C, 1, true) ~= nil
end

---@param keyboard pcsh.Keyboard
---@param seconds number
---@return string answer
---@return boolean? interrupted
local function read_answer(keyboard, seconds)
  seconds = seconds > 0 and math.min(seconds, LONGEST_SECONDS) or LONGEST_SECONDS
  local deadline = uv.now() + math.ceil(seconds * 1000)
  -- A yes is held for a moment, since it may be the first letter of a word.
  local typing_until, last, held, held_until = 0, nil, nil, 0
  while true do
    local bytes = keyboard:read(math.max(0, (held and held_until or deadline) - uv.now()))
    if bytes and not bytes:find(LETTER) and not bytes:find(ENTER) then
      bytes = plain_key(bytes .. keyboard:read_burst(REPLY_GAP_MS))
    end
    if held and (bytes == nil or bytes and bytes:find(ENTER)) then
      return held
    elseif bytes and bytes:find(CTRL_C, 1, true) then
      return "no", true
    elseif not bytes or bytes == ESCAPE or bytes == CTRL_D then
      return "no", false
    end
    local answer = ANSWERS[(bytes:match(LETTER) or ""):lower()]
    local counts = answer and not held and uv.now() >= typing_until and keyboard:has_shown()
    if answer == "no" then
      return answer, #bytes == 1 and drop_rest_of_line(keyboard)
    elseif counts and #bytes > 1 then
      return answer
    elseif counts then
      held, held_until = answer, uv.now() + TYPING_GAP_MS
    elseif bytes == "" then
      answer = last
    elseif not answer or answer ~= last then
      -- Pressing the same key again must get through in the end.
      held, typing_until = nil, uv.now() + TYPING_GAP_MS
    end
    last = answer
  end
end

---@param question pcsh.Question
---@return string
function M.describe(question)
  -- The command chooses its program's name, which must not pass for the question.
  local program = question.program or ""
  program = program == "" and "the command"
    or program:find("^[!-~]+$") and program
    or text.quote(program)
  local words = "%s wants to %s %s (%s%s)"
  local verb = prompts.VERBS[question.kind]
  local more = (question.is_folder and "; a yes opens all in it" or "")
    .. (question.is_hidden and HIDDEN or "")
  local target = question.target .. prompts.whereabouts(question)
  return text.escape(words:format(program, verb, target, question.rule, more))
end

---@param keyboard pcsh.Keyboard
---@param question pcsh.Question
---@return string answer
---@return boolean? interrupted
local function put(keyboard, question)
  local shown = false
  local function finish(words)
    if shown and not keyboard:is_closed() then
      keyboard:show(words .. "\r\n")
    end
    keyboard:close()
  end
  question.withdraw = function()
    finish("no longer needed")
  end
  if wait_for_silence(keyboard) then
    return "no", true
  elseif keyboard:is_closed() or question.is_settled and question.is_settled() then
    return "no"
  end
  local takes_codes = os.getenv("TERM") ~= "dumb"
  keyboard:show(
    ("%s\r\npcsh: %s\r\n%s"):format(takes_codes and PLAIN or "", M.describe(question), KEYS)
  )
  shown = true
  local answer, interrupted =
    read_answer(keyboard, question.timeout_seconds or Keyboard.ANSWER_SECONDS)
  finish(answer)
  return answer, interrupted
end

---@param question pcsh.Question
---@return "no"|pcsh.Scope
function M.ask(question)
  local is_needed = true
  question.withdraw = function()
    is_needed = false
  end
  local keyboard <close> = Keyboard.open(function()
    return is_needed
  end)
  if not keyboard then
    return "no"
  end
  local answer, interrupted = put(keyboard, question)
  if interrupted then
    question.is_interrupted = true
    signals.interrupt()
  end
  return answer
end

return M
