-- From a view to the steps that mount it.

local defaults = require("pcsh.policy.defaults")
local home_layers = require("pcsh.backends.native.home_layers")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local leases = require("pcsh.backends.native.leases")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local places = require("pcsh.places")
local views = require("pcsh.policy.view")
local work_trees = require("pcsh.backends.native.work_trees")

local M = {}

---@class pcsh.Plan
---@field named_links? pcsh.Link[] the host's, on the way to what its command names

---A machine keeps links and files from earlier runs, which would send a mount elsewhere or stand
---in its way. Those at the top, on the way to home and in the system's folders are left: they are
---an image's layout.
---@param target string
---@return string folder beneath which they have to make way; the target itself for none
local function insisting_top(target)
  local top = places.real_home()
  if not path.within(target, top) then
    if
      path.within_any(target, defaults.system) or path.within_any(target, defaults.image_system)
    then
      return target
    end
    repeat
      top = path.split(top)
    until path.within(target, top)
    top = top == "/" and target:match("^/[^/]*") or top
  end
  return top
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param share pcsh.Share
local function add_share(steps, sandbox, share)
  local site, top = sandbox.site, insisting_top(share.path)
  if share.mode == "own" then
    steps[#steps + 1] = site.image and { "folder", share.path, "755", top }
      or { "bind", site.own .. "/home", share.path, top }
  elseif share.layer then
    home_layers.need(steps, site, share.layer)
    steps[#steps + 1] = { "bind", home_layers.folder(site.own, share.layer), share.path, top }
    if site.lasting then
      home_layers.follow_host(steps, sandbox, share)
    end
  else
    -- A keeper may have missed a mount, and the writes would then land beneath it.
    local check = site.lasting
      and share.mode == "rw"
      and { "same_place", share.path, host.place_of(share.path) }
    steps[#steps + 1] = check and check[3] and check or nil
    steps[#steps + 1] =
      { "bind", share.path, share.path, sandbox.guarded[share.path] and "ro" or share.mode, top }
  end
  if sandbox.plan.unbrokered and share.mode == "rw" then
    require("pcsh.backends.native.unbrokered").add_pins(steps, sandbox, share)
  end
  for _, target in ipairs(share.hidden) do
    local relative = path.relative(target, share.path)
    sandbox.roomy_covers[target] = views.holds_targets(sandbox.view, target)
    if views.is_project_file(sandbox.policy, target) then
      steps[#steps + 1] = { "disguise", relative, layout.STAGE }
    elseif sandbox.roomy_covers[target] then
      steps[#steps + 1] = { "hide", relative }
    else
      steps[#steps + 1] = { "hide", relative, layout.EMPTY_FOLDER, layout.EMPTY_FILE }
    end
  end
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param step "link"|"?link"
---@param link pcsh.Link
---@param top? string
local function add_link(steps, sandbox, step, link, top)
  local folder, name = path.split(link.path)
  local own = path.within_any(folder, { places.real_home(), table.unpack(places.TEMPORARY) })
    or sandbox.site.image and "/"
  if own and own ~= folder then
    -- A plain folder would be the sandbox's own, and keep what is written there for the host.
    steps[#steps + 1] = { "?folder", folder, layout.PLACEHOLDER_MODE, top }
  end
  steps[#steps + 1] = { step, link.text, folder, name, top }
end

---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param way pcsh.Link[]
local function offer_links(steps, sandbox, way)
  for _, link in ipairs(way) do
    add_link(steps, sandbox, "?link", link)
  end
end

---The user's shell keeps those in `$PWD`, and so in the paths that it makes of that.
---@param sandbox pcsh.Sandbox
---@return pcsh.Link[] links by which the current folder was entered
local function way_here(sandbox)
  local project, spelled = sandbox.policy.project, os.getenv("PWD") or ""
  if not project or spelled == project.current or not spelled:find("^/") then
    return {}
  end
  local real, way = require("pcsh.links").resolve(spelled, sandbox.view.untrusted)
  return real == project.current and way or {}
end

---@param sandbox pcsh.Sandbox
---@return pcsh.Step[]
function M.at_start(sandbox)
  local view, hidden = sandbox.view, sandbox.marked
  local way =
    views.missing_links(view, lists.join(way_here(sandbox), sandbox.plan.named_links or {}))
  local links, in_work_trees, image = views.missing_links(view, view.links), {}, sandbox.site.image
  local steps = { leases.take(sandbox, view.shares, hidden, links, way) }
  if sandbox.site.lasting and image and image.workdir and not sandbox.plan.workdir then
    -- A command may have removed it, or made it a link into a share.
    steps[#steps + 1] = { "?folder", image.workdir, "755", "plain" }
  end
  for _, share in ipairs(view.shares) do
    add_share(path.within_any(share.path, hidden) and in_work_trees or steps, sandbox, share)
  end
  steps[#steps + 1] = leases.sweep(sandbox.site)
  -- The mount point of what the host has removed would pass for it, and keep the writes to itself.
  for _, named in ipairs(sandbox.site.lasting and view.missing or {}) do
    local target = require("pcsh.links").follow(named)
    local share = views.share_around(view, target)
    local is_own = not share or share.mode == "own" or share.layer
    steps[#steps + 1] = is_own and { "clear", path.split(target) } or nil
  end
  work_trees.add_marks(steps, hidden)
  lists.extend(steps, in_work_trees)
  for _, link in ipairs(links) do
    add_link(steps, sandbox, "link", link, insisting_top(link.path))
  end
  offer_links(steps, sandbox, way)
  -- Where the host's /home is a link, the image most likely has a folder in its place.
  local spelled_home, home = places.home(), places.real_home()
  if image and spelled_home ~= home and host.file_kind(spelled_home) ~= "link" then
    steps[#steps + 1] = { "?link", home, path.split(spelled_home) }
  end
  local cache = home .. "/.cache"
  local is_own = assert(views.share_around(view, cache)).mode == "own" and not view.awaited[cache]
  steps[#steps + 1] = is_own and { "?folder", cache, "700", "plain" } or nil
  return steps
end

---@param sandbox pcsh.Sandbox
---@return pcsh.Step[]
function M.entering(sandbox)
  local image = sandbox.site.image
  local mode = not image and "ro" or nil
  -- ssh takes home from the account, which in an image is root's.
  local known = image
    and sandbox.policy.ssh_agent
    and host.real_path(places.home() .. "/.ssh/known_hosts")
  return {
    { "?folder", "/run", "755" },
    { "enter", mode },
    { "?system_file", layout.HOSTS, "/etc/hosts", mode },
    { "?system_file", layout.RESOLV_CONF, "/etc/resolv.conf", "ro" },
    sandbox.view.shown[known] and { "?system_file", known, "/etc/ssh/ssh_known_hosts2", "ro" }
      or nil,
  }
end

---Adds a share to a sandbox that runs. It is put together aside, and appears whole.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param top pcsh.Share|string the share, or the cover that it lies under
function M.add_graft(steps, sandbox, top)
  local folder = type(top) == "string" and top or top.path
  steps[#steps + 1] = leases.take(sandbox, { folder }, sandbox.view.shares)
  steps[#steps + 1] = { "root", layout.GRAFT }
  if type(top) == "string" then
    steps[#steps + 1] = { "filesystem", "tmpfs", folder, "mode=1555" }
    sandbox.roomy_covers[folder] = true
  else
    add_share(steps, sandbox, top)
  end
  for _, share in ipairs(sandbox.view.shares) do
    if share.path ~= folder and path.within(share.path, folder) then
      add_share(steps, sandbox, share)
    end
  end
  local skeleton = not sandbox.site.image and layout.ROOT or nil
  steps[#steps + 1] = { "graft", folder, insisting_top(folder), skeleton }
end

---Makes links in a sandbox that runs.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param way pcsh.Link[]
function M.add_late_links(steps, sandbox, way)
  for _, link in ipairs(way) do
    local _, cover = views.share_around(sandbox.view, link.path)
    if cover and not sandbox.roomy_covers[cover] then
      M.add_graft(steps, sandbox, cover)
    end
  end
  steps[#steps + 1] = leases.take(sandbox, way)
  steps[#steps + 1] = { "root" }
  offer_links(steps, sandbox, way)
  if not sandbox.site.image then
    steps[#steps + 1] = { "root", layout.ROOT }
    offer_links(steps, sandbox, way)
  end
end

return M
