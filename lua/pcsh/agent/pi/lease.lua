-- The machine that lasts as long as one Pi. A bridge holds a lock for it, and removes it when Pi's
-- end of the bridge closes. A lock that nobody holds marks a machine that was left behind.

local failure = require("pcsh.failure")
local store = require("pcsh.store")
local temporaries = require("pcsh.temporaries")

local M = {}

---@return table
function M.sweep()
  temporaries.sweep()
  return {}
end

---@param call { machine: string }
---@param _context pcsh.Context
---@param bridge pcsh.Bridge
---@return table?
---@return pcsh.Failure?
function M.hold(call, _context, bridge)
  bridge.steady = true
  local lock, refusal = temporaries.share(call.machine)
  if not lock then
    return nil, refusal
  end
  bridge:send({ progress = "held" })
  M.sweep()
  bridge:receive()
  lock:release()
  temporaries.reclaim(call.machine, true)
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
    local lock <close>, refusal = temporaries.share(name)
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
