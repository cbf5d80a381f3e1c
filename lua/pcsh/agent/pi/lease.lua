-- The machine that lasts as long as one Pi. A bridge holds a lock for it, and removes it when Pi's
-- end of the bridge closes. A lock that nobody holds marks a machine that was left behind.

local uv = require("luv")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local locks = require("pcsh.lock")
local places = require("pcsh.places")
local store = require("pcsh.store")

local M = {}

local LOCK_WAIT_MS = 5000

---@param name? string
local function lease_of(name)
  return places.data() .. "/leases" .. (name and "/" .. name or "")
end

---@param name string
---@return pcsh.Lock?
---@return pcsh.Failure?
local function share(name)
  files.make_folder(lease_of())
  while true do
    local lock, problem = locks.acquire(lease_of(name), { shared = true, wait_ms = LOCK_WAIT_MS })
    if not lock then
      return failure("host_error", "cannot lock %s: %s", lease_of(name), problem)
    elseif uv.fs_stat(lease_of(name)) then
      return lock
    end
    -- A sweep took the file before it was locked.
    lock:release()
  end
end

---@param name string
---@param wait_ms? integer
local function reclaim(name, wait_ms)
  local lock <close> = locks.acquire(lease_of(name), { wait_ms = wait_ms })
  local machine = lock and store.load(name)
  if lock and (not machine or require("pcsh.lifecycle").destroy(machine)) then
    uv.fs_unlink(lease_of(name))
  end
end

---@return table
function M.sweep()
  for _, name in ipairs(files.list(lease_of())) do
    reclaim(name)
  end
  return {}
end

---@param call { machine: string }
---@param _context pcsh.Context
---@param bridge pcsh.Bridge
---@return table?
---@return pcsh.Failure?
function M.hold(call, _context, bridge)
  bridge.steady = true
  local lock, refusal = share(call.machine)
  if not lock then
    return nil, refusal
  end
  bridge:send({ progress = "held" })
  M.sweep()
  bridge:receive()
  lock:release()
  reclaim(call.machine, LOCK_WAIT_MS)
  return {}
end

---Makes the machine on first use, and again if somebody has removed it.
---@param name string
---@param context pcsh.Context
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.machine(name, context)
  local machine = store.load(name)
  if not machine then
    local lock <close>, refusal = share(name)
    if lock then
      local request = { action = "create", image = "host", name = name }
      refusal = select(2, require("pcsh.dispatch")(request, context))
    end
    -- A call beside this one may have been first.
    machine = store.load(name)
    if not machine then
      return nil, refusal
    end
  end
  if machine.record and machine.record.image ~= "host" then
    return failure("bad_state", "machine %q is not Pi's own; run `pcsh remove %s`", name, name)
  end
  return machine
end

return M
