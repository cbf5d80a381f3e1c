-- One command in a guest of its own, which ends with its sandbox, and so with pcsh.

local attach = require("pcsh.backends.vm.attach")
local boots = require("pcsh.backends.vm.boot")
local signals = require("pcsh.exec.signals")
local task = require("pcsh.task")

---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.RunResult?
---@return pcsh.Failure?
return function(plan, context)
  local scratch <close>, refusal = require("pcsh.scratch").make()
  local boot
  if scratch then
    boot, refusal = boots.prepare(plan, scratch.folder, context)
  end
  if not scratch or not boot then
    return nil, refusal
  end
  ---@type boolean?, boolean?, pcsh.RunResult?, pcsh.RunResult?
  local booted, ended, hub, result
  local wake_runner = function() end
  task.all({
    function()
      local problem
      hub, problem = boots.run(boot, context, function()
        booted = true
        wake_runner()
      end)
      ended, refusal = true, refusal or problem
      wake_runner()
    end,
    function()
      if not ended and not booted then
        task.await(function(wake)
          wake_runner = wake
        end)
      end
      if booted and not ended then
        -- From here on, the timeout and signals are the command's.
        boot.worker.job:hold(true)
        signals.forget(boot.worker.job)
        local guest = { folder = scratch.folder, site = boot.sandbox.site, env = boot.plan.env }
        result, refusal = attach(guest, plan, context)
        boot.worker:cancel()
      end
    end,
  })
  if refusal and refusal.details and hub then
    refusal.details.blocked = hub.blocked
  end
  if refusal or not hub then
    return nil, refusal
  elseif not result then
    return boots.explain(boot, hub)
  end
  result.blocked = hub.blocked
  result.problem = result.problem or not result.ok and boot.sandbox.unreachable or nil
  return result
end
