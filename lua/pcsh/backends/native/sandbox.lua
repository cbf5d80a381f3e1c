-- One run's sandbox: its mounts, and what its broker is told about them.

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
---@return string? folder above the project, unless the host's own is shown there
local function stand_in_above_project(sandbox)
  local above = views.above_project(sandbox.policy.project)
  local share = above and views.share_around(sandbox.view, above)
  return (not share or share.mode == "own") and above or nil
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
  add("free", { "/proc", "/sys", "/dev" })
  add("free", on_image and defaults.system or {})
  add("free", on_image and defaults.image_system or {})
  add("hidden", { stand_in_above_project(sandbox) })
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
  local _, home = places.home()
  local outermost = {}
  for _, share in ipairs(view.shares) do
    outermost[#outermost + 1] = not path.within_any(share.path, outermost) and share.path or nil
  end
  return { "locate", home:match("^/[^/]*"), table.unpack(outermost) }
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@return pcsh.Step[] steps
local function add_zones(steps, sandbox)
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

---The project could be moved away from its rules, and a work tree's mark from where git looks.
---@param sandbox pcsh.Sandbox
---@return pcsh.Step
local function fixing_step(sandbox)
  local step, project = { "fix_in_place" }, sandbox.policy.project
  for _, folder in ipairs({ project and project.root, table.unpack(sandbox.marked) }) do
    step[#step + 1] = folder
    step[#step + 1] = layout.other_spelling(sandbox.site, folder)
  end
  return step
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@return pcsh.Step[] steps
local function add_guard(steps, sandbox)
  local patterns = require("pcsh.policy.patterns").of(sandbox.policy, sandbox.view)
  local words, configs = patterns.words, patterns.git_configs
  sandbox.guard_words = words
  steps[#steps + 1] = table.move(configs, 1, #configs, 2, { "git_configs" })
  steps[#steps + 1] = fixing_step(sandbox)
  -- All runs lock one folder. A read-only home may have no store for that.
  local lock = host.file_kind(places.data()) and places.data() or "/"
  steps[#steps + 1] = table.move(words, 1, #words, 3, { "guard", lock })
  return steps
end

---Tells the broker afresh about a view that has changed.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
function M.add_rules(steps, sandbox)
  add_zones(steps, sandbox)
  add_guard(steps, sandbox)
end

---A trial of letter case may have changed the words that the broker has.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
function M.renew_guard(steps, sandbox)
  local patterns = sandbox.policy.patterns
  if patterns and sandbox.guard_words and patterns.words ~= sandbox.guard_words then
    add_guard(steps, sandbox)
    sandbox.has_new_guard = true
  end
end

---The write rules take a while to compile, and many commands write nothing. So the broker asks for
---them at the first write.
---@param sandbox pcsh.Sandbox
---@param number integer of its question
function M.send_rules(sandbox, number)
  sandbox.job:answer(add_guard({}, sandbox), number, "again")
end

---Background children will have nobody to ask.
---@param sandbox pcsh.Sandbox
function M.leave_rules(sandbox)
  if sandbox.plan.unbrokered then
    return
  end
  local _, home = places.home()
  local above = stand_in_above_project(sandbox)
  local step = { "for_host", above and not path.within(home, above) and above or nil }
  for target in pairs(sandbox.view.awaited) do
    step[#step + 1] = target
  end
  -- By the listing alone, since a look at a dead mount would hang.
  local uv = require("luv")
  local listing = uv.fs_scandir(home)
  while listing do
    local name, kind = uv.fs_scandir_next(listing)
    if not name then
      break
    end
    local is_users = kind ~= "file" and not require("pcsh.policy.placement").is_tools_name(name)
    step[#step + 1] = is_users and path.join(home, name) or nil
  end
  local patterns = require("pcsh.policy.patterns").of(sandbox.policy, sandbox.view)
  require("pcsh.policy.letter_case").try_to_unfold(sandbox.policy, patterns)
  sandbox.job:answer(add_guard({ step }, sandbox), 0, "again")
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
  local looks = #host.failed_looks
  if not sandbox.plan.unbrokered then
    M.choose_guarded(sandbox)
  end
  sandbox.marked = require("pcsh.backends.native.work_trees").hidden(sandbox)
  local steps = mounts.at_start(sandbox)
  local refusal = sandbox.policy.patterns and sandbox.policy.patterns.unsure
  if host.failed_looks[looks + 1] then
    local shown = require("pcsh.lists").sorted_keys(sandbox.view.shown)
    refusal = refusal or require("pcsh.failed_looks").refusal(looks, shown)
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
  worker:send(not plan.unbrokered and add_zones({}, sandbox) or {})
  return sandbox
end

return M
