-- A path that may be written is made on the host when a command makes it. If the machine has a
-- folder there already, none does, and what was meant for the host stays inside.

local path = require("pcsh.path")

local STICKY = 1 << 9
local NOTE = "the machine has its own %q, so writes there don't reach the host; move that away"
  .. " inside, or make the folder on the host, which then covers it"

---@param site pcsh.Site a machine's
---@param target string
---@param share? pcsh.Share the one around it
---@return string? place where the machine would keep it
local function stored_at(site, target, share)
  local _, home = require("pcsh.places").home()
  if share and share.layer then
    local layer = require("pcsh.backends.native.home_layers").folder(site.own, share.layer)
    return path.join(layer, path.relative(target, share.path))
  elseif share and share.mode ~= "own" then
    return nil
  elseif site.image then
    return site.upper .. "/upper" .. target
  elseif path.within(target, home) then
    return site.own .. "/home/" .. path.relative(target, home)
  end
  return path.within(target, "/tmp") and site.own .. target or nil
end

---@param sandbox pcsh.Sandbox
return function(sandbox)
  for _, target in ipairs(require("pcsh.lists").sorted_keys(sandbox.view.awaited)) do
    local share = require("pcsh.policy.view").share_around(sandbox.view, target)
    local place = stored_at(sandbox.site, target, share)
    local info = place
      and require("pcsh.host").file_kind(place) == "folder"
      and require("luv").fs_lstat(place)
    if info and info.mode & STICKY == 0 then
      sandbox.context.note(require("pcsh.text").format(NOTE, target))
    end
  end
end
