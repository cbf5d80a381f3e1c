-- What a sandbox has of its own where the host's might have been.

local home_layers = require("pcsh.backends.native.home_layers")
local host = require("pcsh.host")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local STICKY = 1 << 9
local NOTE = "the machine has its own %q, so writes there don't reach the host; move that away"
  .. " inside, or make the folder on the host, which then covers it"

---@param site pcsh.Site a machine's
---@param target string
---@param share? pcsh.Share the one around it
---@return string? place where the machine would keep it
local function stored_at(site, target, share)
  local home = places.real_home()
  if share and share.layer then
    local layer = home_layers.folder(site.own, share.layer)
    return path.join(layer, path.relative(target, share.path))
  elseif share and share.mode ~= "own" then
    return nil
  elseif path.within(target, home) then
    return home_layers.stored_home(site) .. "/" .. path.relative(target, home)
  elseif site.image then
    return site.upper .. "/upper" .. target
  end
  local temporary = path.within_any(target, places.TEMPORARY)
  return temporary and site.own .. "/tmp/" .. path.relative(target, temporary)
end

---@param site pcsh.Site
---@param view pcsh.View
---@param target string
---@return string? kind of what a machine's commands have made there
---@return string? place where that is stored
local function made_at(site, view, target)
  local share = require("pcsh.policy.view").share_around(view, target)
  local place = site.lasting and stored_at(site, target, share)
  local kind = place and host.file_kind(place)
  local info = place and kind and require("luv").fs_lstat(place)
  -- An overlay marks what was removed with a device.
  return info and info.mode & STICKY == 0 and info.type ~= "char" and kind or nil, place or nil
end

---@param site pcsh.Site
---@param view pcsh.View
---@param target string
---@param text? string of the host's link there, a copy of which doesn't count
---@return boolean whether a machine's commands have made it, or the image has it
function M.has(site, view, target, text)
  local is_shared = require("pcsh.policy.view").share_around(view, target)
  for _, layer in ipairs(not is_shared and site.image and site.image.layers or {}) do
    if host.file_kind(layer .. target) then
      return true
    end
  end
  local kind, place = made_at(site, view, target)
  return kind ~= nil and not (text and host.read_link(assert(place)) == text)
end

---A path that may be written is made on the host when a command makes it. If the machine has a
---folder there already, none does, and what was meant for the host stays inside.
---@param sandbox pcsh.Sandbox
function M.note_shadowed_grants(sandbox)
  for _, target in ipairs(require("pcsh.lists").sorted_keys(sandbox.view.awaited)) do
    if made_at(sandbox.site, sandbox.view, target) == "folder" then
      sandbox.context.note(require("pcsh.text").format(NOTE, target))
    end
  end
end

return M
