-- Limits the processes and threads of one run in a sized sandbox. Each run has a cgroup of its own
-- beneath the sandbox's, so that one which reaches its limit takes nothing from the others.

local uv = require("luv")
local claims = require("pcsh.claims")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local signals = require("pcsh.exec.signals")

local M = {}

local VARIABLE, DEFAULT = "PCSH_MAX_PROCESSES", 4096
local FEWEST, MOST = 8, 1 << 22
local PREFIX = "run-"

---@class pcsh.ProcessLimit
---@field private members string the file that lists its threads
---@field private most integer
---@field private lock pcsh.Lock keeps it from being swept while it is still empty
---@field package events? integer a descriptor
---@field private poll? uv.uv_poll_t
local Limit = {}
Limit.__index = Limit

---@return integer? most 0 for no limit
---@return pcsh.Failure?
local function chosen()
  local text = os.getenv(VARIABLE) or ""
  local most = text == "" and DEFAULT or math.tointeger(tonumber(text:match("^%s*%d+%s*$") or ""))
  if most ~= 0 and not (most and most >= FEWEST and most <= MOST) then
    local message = "%s is %q; use a number from %d to %d, or 0 for no limit"
    return failure("bad_request", message, VARIABLE, text, FEWEST, MOST)
  end
  return most
end

---Reading also has the kernel signal the next change.
---@return boolean
function Limit:is_reached()
  return (uv.fs_read(assert(self.events), 64, 0) or ""):find("^max [1-9]") ~= nil
end

---@param worker pcsh.Worker
function Limit:watch(worker)
  local function check()
    if self:is_reached() then
      self.poll:stop()
      worker.job:cancel(signals.KILL)
    end
  end
  self.poll = assert(uv.new_poll(assert(self.events)))
  self.poll:start("p", check)
  check()
end

---Gives the reason, if the limit ended the run.
---@param result pcsh.RunResult
function Limit:explain(result)
  if not self:is_reached() then
    return
  end
  -- The command may have given up first, and left its children in the machine.
  for thread in (files.read(self.members) or ""):gmatch("[1-9]%d*") do
    uv.kill(math.tointeger(thread) --[[@as integer]], "sigkill")
  end
  local message = "too many processes: the limit is %d for each run, threads included; "
    .. "raise %s, where 0 turns it off"
  result.ok, result.exit_code, result.signal = false, signals.KILLED, signals.KILL
  result.too_many_processes, result.problem = true, message:format(self.most, VARIABLE)
end

function Limit:__close()
  if self.poll then
    self.poll:close()
  end
  if self.events then
    uv.fs_close(self.events)
  end
  self.lock:release()
end

---Puts a worker under the limit, before it leaves the host's tree. Hold the result in a `<close>`
---variable. Returns nothing at all if the user has turned the limit off.
---@param worker pcsh.Worker
---@param parent string the sandbox's cgroup
---@return pcsh.ProcessLimit?
---@return pcsh.Failure?
function M.start(worker, parent)
  local most, refusal = chosen()
  if not most or most == 0 then
    return nil, refusal
  end
  local message = "cannot limit the run's processes in %s: %s"
  -- A cgroup that still holds a background process refuses to go.
  claims.sweep(parent, PREFIX, uv.fs_rmdir)
  local folder, lock = claims.make(parent, PREFIX, function(path)
    return uv.fs_mkdir(path, tonumber("755", 8))
  end)
  if not folder then
    return failure("cannot_limit", message, parent, lock)
  end
  -- Version 2 allows a child of a cgroup that holds processes only in this form.
  local threaded = host.write_control(folder .. "/cgroup.type", "threaded")
  local members = folder .. (threaded and "/cgroup.threads" or "/tasks")
  local limit = setmetatable({ members = members, most = most, lock = lock }, Limit)
  local set, problem = host.write_control(folder .. "/pids.max", tostring(most))
  if set then
    limit.events, problem = uv.fs_open(folder .. "/pids.events", "r", 0)
  end
  if not limit.events then
    local _ <close> = limit
    return failure("cannot_limit", message, parent, problem)
  end
  -- Programs look for the limit on memory in the cgroup that /proc names, which must be the top.
  worker:send({ { "write", members, "0", "0" }, { "unshare", "cgroup" } })
  limit:watch(worker)
  return limit
end

return M
