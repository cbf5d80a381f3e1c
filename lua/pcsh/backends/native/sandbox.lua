-- One run's sandbox: its mounts, and the zones that they are to its broker.

local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local mounts = require("pcsh.backends.native.mounts")
local network = require("pcsh.backends.native.network")
local path = require("pcsh.path")
local places = require("pcsh.places")
local views = require("pcsh.policy.view")

local M = {}

local ZONES = { own = "own", layered = "free", ro = "shown", rw = "free" }

---@class pcsh.Sandbox: pcsh.Asker
---@field job pcsh.Job
---@field site pcsh.Site
---@field plan pcsh.Plan
---@field view pcsh.View what is mounted now
---@field guarded table<string, true> the writable shares that are mounted read-only
---@field guard_words? string[] the write rules that the broker has
---@field has_new_guard? true once those have changed, since calls may wait that the old ones held
---@field just_made? pcsh.TrappedCall the last mkdir of a folder that stands in for the host's
---@field granted string[] what was added while it ran
---@field leased table the targets in its lease, as a list and as a set
---@field marked string[] the hidden work trees, each of which has a mark
---@field roomy_covers table<string, boolean> whether a cover can take links and mounts
local Sandbox = {}

function Sandbox:__close()
  self.ended = true
  if self.asking and self.asking.withdraw then
    self.asking.withdraw()
  end
end

---A share that any rule reaches into is written only through the broker.
---@param sandbox pcsh.Sandbox
function M.choose_guarded(sandbox)
  local project = sandbox.policy.project
  for _, share in ipairs(sandbox.view.shares) do
    local target = share.path
    if share.mode == "rw" and (project and project.root == target or share.hidden[1]) then
      sandbox.guarded[target] = true
    elseif share.mode == "rw" then
      local patterns = require("pcsh.policy.patterns")
      local compiled = patterns.of(sandbox.policy, sandbox.view)
      local is_file = (host.file_kind(target) or "folder") ~= "folder"
      local reached = is_file and host.match_rules(compiled.words, target)
        or not is_file and patterns.may_match_in(compiled, target)
      sandbox.guarded[target] = reached and true or sandbox.guarded[target]
    end
  end
end

---@param sandbox pcsh.Sandbox
---@return pcsh.Step
local function zones_step(sandbox)
  local on_image, view = sandbox.site.image ~= nil, sandbox.view
  local step = { "zones", on_image and "own" or "hidden", "/" }
  local function add(kind, folders)
    for _, folder in ipairs(folders) do
      step[#step + 1] = kind
      step[#step + 1] = folder
    end
  end
  add("own", places.TEMPORARY)
  add("free", defaults.kernel_folders)
  add("free", on_image and defaults.system or {})
  add("free", on_image and defaults.image_system or {})
  add("hidden", { views.stand_in_above(view, sandbox.policy.project) })
  for _, share in ipairs(view.shares) do
    -- The broker writes only in folders.
    local is_closed = sandbox.guarded[share.path] and host.file_kind(share.path) == "file"
    add(is_closed and "shown" or ZONES[share.mode], { share.path })
    add("hidden", share.hidden)
  end
  for target in pairs(view.awaited) do
    local share = views.share_around(view, target)
    add("awaited", { not (share and share.mode == "rw") and target or nil })
  end
  return step
end

---An image may have links on the way to a share, as /home is one to /var/home in Fedora's.
---@param view pcsh.View
---@return pcsh.Step
local function locate_step(view)
  local home = places.real_home()
  local outermost = {}
  for _, share in ipairs(view.shares) do
    outermost[#outermost + 1] = not path.within_any(share.path, outermost) and share.path or nil
  end
  return { "locate", home:match("^/[^/]*"), table.unpack(outermost) }
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@return pcsh.Step[] steps
function M.add_zones(steps, sandbox)
  local view = sandbox.view
  steps[#steps + 1] = zones_step(sandbox)
  steps[#steps + 1] = sandbox.site.image and locate_step(view) or nil
  for _, share in ipairs(view.shares) do
    local brokered = sandbox.guarded[share.path] and host.file_kind(share.path) == "folder"
    steps[#steps + 1] = brokered and { "brokered", share.path } or nil
    -- There nothing would keep a race from making a setuid file.
    local is_open = host.uid == 0 and share.mode == "rw" and not sandbox.guarded[share.path]
    steps[#steps + 1] = is_open and host.file_kind(share.path) ~= "file" and { "no_open_how" }
      or nil
  end
  local sockets = views.open_sockets(sandbox.policy, view)
  steps[#steps + 1] = { "sockets", layout.SOCKETS, table.unpack(sockets) }
  return steps
end

---For the questions before there is a sandbox, or a timeout to hold.
---@param plan pcsh.Plan
---@param context pcsh.Context
---@return pcsh.Asker
function M.new_asker(plan, context)
  return {
    policy = plan.policy,
    context = context,
    blocked = {},
    refused = {},
    hold = function() end,
  }
end

---@param view pcsh.View
---@param before? pcsh.View whose writable shares have passed
---@return pcsh.Failure?
function M.check_mounts(view, before)
  for _, share in ipairs(view.shares) do
    local is_new = share.mode == "rw" and not (before and views.opens(before, share.path, "rw"))
    if is_new and host.may_be_on_fuse(share.path) then
      local _, refusal = require("pcsh.backends.native.sshfs").refuse(share.path)
      if refusal then
        return refusal
      end
    end
  end
end

---@param sandbox pcsh.Sandbox
---@return pcsh.Step[]?
---@return pcsh.Failure? refusal if a guard may be missing from them
local function plan_mounts(sandbox)
  local failed <close> = host.watch_looks()
  if not sandbox.plan.unbrokered then
    M.choose_guarded(sandbox)
  end
  sandbox.marked = require("pcsh.backends.native.work_trees").hidden(sandbox)
  local steps = mounts.at_start(sandbox)
  local refusal = sandbox.policy.patterns and sandbox.policy.patterns.unsure
  if not refusal and failed[1] then
    local shown = require("pcsh.lists").sorted_keys(sandbox.view.shown)
    refusal = require("pcsh.failed_looks").refusal(failed, shown)
  end
  return not refusal and steps or nil, refusal
end

---Has the worker mount the plan's view and enter it. Hold the result in a `<close>` variable.
---@param worker pcsh.Worker
---@param site pcsh.Site
---@param plan pcsh.Plan
---@param asker pcsh.Asker whose answers it keeps
---@return pcsh.Sandbox?
---@return pcsh.Failure?
function M.set_up(worker, site, plan, asker)
  local view, refusal = views.of(plan.policy)
  refusal = view and M.check_mounts(view) or refusal
  if not view or refusal then
    return nil, refusal
  elseif view.unfollowed[1] or view.respelled[1] then
    local warnings = require("pcsh.policy.warnings")
    warnings.give_once(warnings.of_view(view), asker.context.note)
  end
  ---@type pcsh.Sandbox
  local sandbox = setmetatable({
    job = worker.job,
    site = site,
    plan = plan,
    view = view,
    guarded = {},
    granted = {},
    leased = {},
    roomy_covers = {},
    policy = plan.policy,
    context = asker.context,
    no_ask = plan.no_ask,
    blocked = asker.blocked,
    refused = asker.refused,
    written = asker.written,
    hold = function(held)
      worker.job:hold(held)
    end,
  }, Sandbox)
  local steps
  steps, refusal = plan_mounts(sandbox)
  if not steps then
    return nil, refusal
  end
  worker:send(steps)
  network.share_certificates(worker, sandbox)
  worker:send(mounts.entering(sandbox))
  worker:send(not plan.unbrokered and M.add_zones({}, sandbox) or {})
  return sandbox
end

return M
