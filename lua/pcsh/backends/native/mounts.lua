-- From a view to the steps that mount it, for one run.

local layout = require("pcsh.backends.native.layout")
local path = require("pcsh.path")

local M = {}

---Keeps the folders above a covered path from being renamed, which would leave the path bare in
---the next run.
---@param steps pcsh.Step[]
---@param relative string
---@param pinned table<string, true>
local function pin_parents(steps, relative, pinned)
  for slash in relative:gmatch("()/") do
    local parent = relative:sub(1, slash - 1)
    steps[#steps + 1] = not pinned[parent] and { "pin", parent } or nil
    pinned[parent] = true
  end
end

---@param view pcsh.View
---@param folder string
local function holds_targets(view, folder)
  for _, list in ipairs({ view.shares, view.links }) do
    for _, entry in ipairs(list) do
      if entry.path ~= folder and path.within(entry.path, folder) then
        return true
      end
    end
  end
  return false
end

---@param steps pcsh.Step[]
---@param view pcsh.View
---@param share pcsh.Share
local function add_covers(steps, view, share)
  local pinned = {}
  for _, target in ipairs(share.protected) do
    local relative = path.relative(target, share.path)
    pin_parents(steps, relative, pinned)
    steps[#steps + 1] = { "pin", relative, "ro" }
  end
  for _, target in ipairs(share.hidden) do
    local relative = path.relative(target, share.path)
    if share.mode == "rw" and not path.within_any(target, share.protected) then
      pin_parents(steps, relative, pinned)
    end
    steps[#steps + 1] = holds_targets(view, target) and { "hide", relative }
      or { "hide", relative, layout.EMPTY_FOLDER, layout.EMPTY_FILE }
  end
end

---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param share pcsh.Share
local function add_share(steps, site, share)
  if share.mode == "own" then
    steps[#steps + 1] = site.image and { "folder", share.path, "755" }
      or { "bind", site.own .. "/home", share.path }
  elseif share.layer then
    local folder = layout.layer(site, share.layer)
    if site.lasting then
      steps[#steps + 1] = { "?mkdir", "700", folder }
      steps[#steps + 1] = { "?refresh", folder }
    else
      layout.add_layer(steps, site, share.layer)
    end
    steps[#steps + 1] = { "bind", folder, share.path }
  else
    steps[#steps + 1] = { "bind", share.path, share.path, share.mode }
  end
end

---@param site pcsh.Site
---@param view pcsh.View
---@return pcsh.Step[]
function M.steps(site, view)
  local steps = {}
  for _, share in ipairs(view.shares) do
    add_share(steps, site, share)
    add_covers(steps, view, share)
  end
  for _, link in ipairs(view.links) do
    steps[#steps + 1] = { "link", link.text, path.split(link.path) }
  end
  steps[#steps + 1] = { "?bind", layout.HOSTS, "/etc/hosts", "ro" }
  steps[#steps + 1] = { "folder", "/run", "755" }
  steps[#steps + 1] = { "pivot", not site.image and "ro" or nil }
  return steps
end

return M
