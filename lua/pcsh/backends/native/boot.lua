-- Gives a sandbox its limits and its first mounts, for an ephemeral run or for a keeper.

local foundation = require("pcsh.backends.native.foundation")
local host = require("pcsh.host")
local namespaces = require("pcsh.backends.native.namespaces")
local owners = require("pcsh.owners")

local M = {}

---@param worker pcsh.Worker
---@param limits pcsh.Limits
---@param required? boolean
---@param context pcsh.Context
---@return pcsh.Cgroup?
---@return pcsh.Failure?
local function apply_limits(worker, limits, required, context)
  local pid = worker.job:pid()
  if limits.cpus then
    worker:send({ { "cpus", limits.cpus, pid } })
  end
  local cgroup, problem = require("pcsh.backends.native.cgroup").confine(pid, limits)
  if problem and require("pcsh.exec.signals").is_cancelled() then
    -- The call to systemd was ended, and a machine would go on without its limits.
    return cgroup, require("pcsh.failure").new("interrupted", "interrupted during the start")
  elseif problem and required then
    local message = "the policy requires limits, but %s"
    return cgroup, require("pcsh.failure").new("cannot_limit", message, problem)
  elseif problem then
    context.note("warning: " .. problem)
  end
  return cgroup
end

---A keeper would hand its soft limits down to every later run, and the kernel makes some of them
---the ceiling of a new user namespace.
---@param site pcsh.Site
---@return pcsh.Worker?
---@return pcsh.Failure?
local function make_worker(site)
  local ids = site.image and site.image.ids or owners.for_host()
  if not site.lasting then
    return namespaces.make(ids)
  end
  host.lift_soft_limits(true)
  local worker, refusal = namespaces.make(ids)
  host.lift_soft_limits(false)
  return worker, refusal
end

---Closing it ends the sandbox, unless a keeper has taken over.
---@class pcsh.Booted
---@field worker pcsh.Worker
---@field cgroup? pcsh.Cgroup
local Booted = {}

function Booted:__close()
  self.worker:close(self.cgroup ~= nil)
  if self.cgroup then
    require("pcsh.backends.native.cgroup").release(self.cgroup)
  end
end

---@param site pcsh.Site
---@param limits pcsh.Limits
---@param options { first?: pcsh.Step, require_limits?: boolean }
---@param context pcsh.Context
---@return pcsh.Booted?
---@return pcsh.Failure?
function M.start(site, limits, options, context)
  local worker, refusal
  if not site.lasting then
    worker, refusal = require("pcsh.backends.native.head_start").take(site)
  end
  local is_begun = worker ~= nil
  if not worker and not refusal then
    worker, refusal = make_worker(site)
  end
  if not worker then
    return nil, refusal
  end
  local booted = setmetatable({ worker = worker }, Booted)
  if limits.cpus or limits.memory then
    booted.cgroup, refusal = apply_limits(worker, limits, options.require_limits, context)
  end
  if refusal then
    local _ <close> = booted
    return nil, refusal
  end
  worker:send({ { "unshare", "cgroup" }, options.first or site.scratch_step })
  if not is_begun then
    worker:send(foundation.stage(site, limits))
  end
  if not is_begun or site.image then
    worker:send(foundation.root(site, limits))
  end
  if booted.cgroup then
    worker:send(require("pcsh.backends.native.cgroup").mounts(booted.cgroup))
  end
  return booted
end

return M
