-- What the relay and the publisher share. Each is this program again, started outside the sandbox,
-- and lives as long as its links (src/net/link.h).

local uv = require("luv")
local net = require("pcsh.net.host")
local task = require("pcsh.task")

local M = {}

---The first descriptor that a helper is given, which is a link.
M.FIRST = 3

local WIND_DOWN_STEP_MS, STALLED_MS = 10, 10 * 1000

---@param words string[] the helper's module in pcsh.net, then its arguments
---@param descriptors integer[] for it to have after its link
---@return integer? link
---@return string? problem
function M.start(words, descriptors)
  local ends, problem = uv.socketpair()
  if not ends then
    return nil, problem
  end
  local stdio = table.move(descriptors, 1, #descriptors, M.FIRST + 2, { [M.FIRST + 1] = ends[2] })
  local nothing = assert(uv.fs_open("/dev/null", "r+", 0))
  stdio[1], stdio[2], stdio[3] = nothing, nothing, nothing
  local args = { "--net", tostring(#stdio), table.unpack(words) }
  local options = { args = args, stdio = stdio, cwd = "/", detached = true }
  local process, pid
  process, pid = uv.spawn("/proc/self/exe", options, function()
    process:close()
  end)
  uv.fs_close(nothing)
  uv.fs_close(ends[2])
  if not process then
    uv.fs_close(ends[1])
    return nil, tostring(pid)
  end
  process:unref()
  return ends[1]
end

---Calls `on_message` with what `net.receive` gives, and `on_end` once the link is closed.
---@param link integer
---@param on_message fun(kind: pcsh.LinkKind, payload: string, value: integer, ...: integer)
---@param on_end fun()
function M.serve(link, on_message, on_end)
  local poll = assert(uv.new_poll(link))
  net.set_blocking(link)
  local function take(kind, ...)
    if kind then
      return on_message(kind, ...)
    end
    poll:close()
    on_end()
  end
  local function on_ready(problem)
    -- libuv stops at an error, such as a close with a message unread, though more may be queued.
    if problem then
      poll:start("r", on_ready)
    end
    take(net.receive(link))
  end
  poll:start("r", on_ready)
end

---What a command wrote just before it ended is still passed on, unless the other end stalls.
---@param is_dialling fun(): boolean
local function wind_down(is_dialling)
  local idle_ms, before = 0, nil
  while idle_ms < STALLED_MS do
    local left, progress = net.wind_down()
    if left == 0 and not is_dialling() then
      return
    end
    idle_ms, before = progress == before and idle_ms + WIND_DOWN_STEP_MS or 0, progress
    task.sleep(WIND_DOWN_STEP_MS)
  end
end

---The helper's side. Its module serves until it returns.
---@param words string[] `--net`, how many descriptors it is given, then those of `start`
---@return integer status
function M.main(words)
  local given, name = math.tointeger(words[2]), words[3]
  if not given or name ~= "relay" and name ~= "publisher" or uv.guess_handle(M.FIRST) ~= "pipe" then
    require("pcsh.console").say("--net is for pcsh's own use; see `pcsh help`")
    return 125
  end
  local pairs_have_work = assert(uv.new_poll(assert(net.become_helper("pcsh-" .. name, given))))
  pairs_have_work:start("r", net.advance_pairs)
  require("pcsh.net." .. name)(table.unpack(words, 4))
  wind_down(require("pcsh.net.dial").is_busy)
  return 0
end

return M
