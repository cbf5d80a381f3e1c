-- What a sandbox sees of the host: which folders are shared, and what is covered up inside each.

local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local lists = require("pcsh.lists")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@class pcsh.Share
---@field path string without links; the same inside
---@field mode "ro"|"rw"|"layered"|"own" the last two are the sandbox's to write, not the host's
---@field layer? string which of the layered folders it is
---@field hidden string[] paths beneath it that are not there inside

---@class pcsh.View: pcsh.Reach
---@field shares pcsh.Share[] parents first
---@field respelled string[] hidden paths that another spelling may reach, past their covers

---@param folder string
---@param hidden string[] sorted
---@return string[]
local function outermost_beneath(folder, hidden)
  local found = {}
  for _, target in ipairs(hidden) do
    if #target > #folder and path.within(target, folder) then
      found[#found + 1] = not path.within_any(target, found) and target or nil
    end
  end
  return found
end

---The innermost share around a path, and the cover in it that hides the path, if one does.
---@param view pcsh.View
---@param target string
---@return pcsh.Share?
---@return string? cover
function M.share_around(view, target)
  for index = #view.shares, 1, -1 do
    local share = view.shares[index]
    if path.within(target, share.path) then
      return share, path.within_any(target, share.hidden)
    end
  end
end

---@param view pcsh.View
---@param target string
---@param mode? "ro"|"rw"
---@return boolean whether the host's path is shown, and writable if that is the mode
function M.opens(view, target, mode)
  local share, cover = M.share_around(view, target)
  local given = share and not cover and share.mode or "own"
  return given == "rw" or given ~= "own" and mode == "ro"
end

---@param view pcsh.View
---@param target string
---@param mode "ro"|"rw"
---@return pcsh.Share
function M.share_for(view, target, mode)
  local hidden = outermost_beneath(target, lists.sorted_keys(view.hidden))
  return { path = target, mode = mode, hidden = hidden }
end

---The sandbox's own home, and the folders in it that lie over the host's.
---@param modes table<string, string>
---@return table<string, string> layers by path
local function add_own_home(modes)
  local layers = {}
  local home = places.real_home()
  for _, name in ipairs(defaults.layered) do
    local folder, kind = places.in_home(name)
    if kind == "folder" and (modes[folder] or modes[home]) == "ro" then
      modes[folder], layers[folder] = "layered", name
    end
  end
  modes[home] = modes[home] or "own"
  return layers
end

---@param parent pcsh.Share the innermost around the target
---@param view pcsh.View
---@param target string
---@param mode string
local function is_shown_by(parent, view, target, mode)
  if parent.mode == "own" or mode == "own" or path.within_any(target, parent.hidden) then
    return false
  elseif parent.mode == "layered" then
    -- An overlay would show a socket, and not connect to it.
    return mode == "ro" and not path.within_any(target, view.sockets)
  end
  return parent.mode == "rw" or mode == "ro"
end

---@param policy pcsh.Policy
---@param shares pcsh.Share[]
---@return string[]
local function find_respelled(policy, shares)
  local found = {}
  for _, share in ipairs(shares) do
    local is_plain_mount = share.hidden[1] and not share.layer
    if is_plain_mount and require("pcsh.policy.letter_case").may_be_ignored(policy, share.path) then
      found = lists.join(found, share.hidden)
    end
  end
  return found
end

---@param policy pcsh.Policy
---@return pcsh.View?
---@return pcsh.Failure?
function M.of(policy)
  if policy.view then
    return policy.view
  end
  -- A later view hides all that the first did, whatever it fails to see.
  local is_first = not policy.once_hidden
  local failed <close> = host.watch_looks()
  local view, refusal = require("pcsh.policy.reach").find(policy)
  if view and is_first and failed[1] then
    -- No file's text decides what is hidden, so a lease can only make it show less.
    refusal = require("pcsh.failed_looks").refusal(failed, lists.sorted_keys(view.shown), true)
  end
  if not view or refusal then
    policy.once_hidden = not is_first and policy.once_hidden or nil
    return nil, refusal
  end
  ---@cast view pcsh.View
  local modes, hidden = {}, lists.sorted_keys(view.hidden)
  for target, reason in pairs(view.shown) do
    modes[target] = reason.mode
  end
  local layers = add_own_home(modes)
  view.shares = {}
  local innermost_first, by_path = {}, {}
  for _, target in ipairs(lists.sorted_keys(modes)) do
    local mode, parent = modes[target], by_path[path.within_any(target, innermost_first)]
    if not (parent and is_shown_by(parent, view, target, mode)) then
      local covers = mode ~= "own" and outermost_beneath(target, hidden) or {}
      by_path[target] = { path = target, mode = mode, layer = layers[target], hidden = covers }
      table.insert(view.shares, by_path[target])
      table.insert(innermost_first, 1, target)
    end
  end
  view.respelled = find_respelled(policy, view.shares)
  policy.view = view
  return view
end

---@param view pcsh.View
---@param folder string without links
---@return boolean whether it is hidden, or anything in it is
function M.hides_any_of(view, folder)
  for hidden in pairs(view.hidden) do
    if path.within(hidden, folder) then
      return true
    end
  end
  return false
end

---@param view pcsh.View
---@param folder string
---@return boolean whether a share or a link lies beneath it
function M.holds_targets(view, folder)
  for _, list in ipairs({ view.shares, view.links }) do
    for _, entry in ipairs(list) do
      if entry.path ~= folder and path.within(entry.path, folder) then
        return true
      end
    end
  end
  return false
end

---@param policy pcsh.Policy
---@param target string
---@return boolean
function M.is_project_file(policy, target)
  local project = policy.project
  return project ~= nil and path.within(target, project.root) and host.file_kind(target) == "file"
end

---Of links on the way to what is shown, those that no share brings along.
---@param view pcsh.View
---@param way pcsh.Link[]
---@return pcsh.Link[]
function M.missing_links(view, way)
  local missing = {}
  for _, link in ipairs(way) do
    local share, cover = M.share_around(view, link.path)
    missing[#missing + 1] = (not share or cover or share.mode == "own") and link or nil
  end
  return missing
end

---The outermost folder above the project that is in the sandbox's own home or /tmp. What is written
---there is meant for the host, so it is asked for.
---@param project? pcsh.Project
---@return string?
function M.above_project(project)
  local home = places.real_home()
  local top = project
    and path.within_any(project.root, { home, "/dev/shm", table.unpack(places.TEMPORARY) })
  local first = top and project and project.root:match("^/[^/]+", #top + 1)
  return first and project and top .. first ~= project.root and top .. first or nil
end

---@param view pcsh.View
---@param project? pcsh.Project
---@return string? folder `above_project`, unless the host's own is shown there
function M.stand_in_above(view, project)
  local above = M.above_project(project)
  local share = above and M.share_around(view, above)
  return (not share or share.mode == "own") and above or nil
end

---@param policy pcsh.Policy
---@param view pcsh.View
---@return string[] sockets the host's that may be reached, and folders of them
function M.open_sockets(policy, view)
  return policy.allow_all_sockets and { "/" } or view.sockets
end

return M
