-- A sandbox's own layers over the host's ~/.config, ~/.local and ~/.cache.

local defaults = require("pcsh.policy.defaults")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

---@param own string the folder of the sandbox's own files
---@param name string such as ".config"
---@return string folder where the sandbox's version of it is mounted
function M.folder(own, name)
  return own .. "/own" .. name
end

---@param own string
---@param name string
local function work_folder(own, name)
  return own .. "/work" .. name
end

---For every layer: a grant may call for one after `enter`, when `mkdir` can't reach the stage.
---@param own string
---@return pcsh.Step
function M.folders(own)
  local step = { "?mkdir", "700" }
  for _, name in ipairs(defaults.layered) do
    step[#step + 1] = M.folder(own, name)
    step[#step + 1] = work_folder(own, name)
  end
  return step
end

---A machine's layers are laid only when it starts, and only over folders that exist.
function M.prepare_home()
  for _, name in ipairs(defaults.layered) do
    local folder = places.home() .. "/" .. name
    if not host.file_kind(folder) and require("pcsh.files").make_folder(folder) then
      -- Root may have another user's home, as under `sudo -E`.
      local home = host.uid == 0 and require("luv").fs_stat(places.home())
      if home then
        require("luv").fs_lchown(folder, home.uid, home.gid)
      end
    end
  end
end

---@param name string
local function notes_folder(name)
  return layout.STAGE .. "/notes" .. name
end

---Covers are chosen by what the host has now. On a folder that it has since replaced, they would
---miss what is to be hidden.
---@param name string
---@param lower string the host's folder, without links
---@param own? string the machine's folder, if the layer has just been refreshed
---@return pcsh.Step
function M.check(name, lower, own)
  return { "same_folder", notes_folder(name), lower, own and M.folder(own, name) }
end

---The overlay may go on showing a path that the host has moved, or put a link in the place of. One
---that this run is allowed counts too, since the next may not be.
---@param sandbox pcsh.Sandbox
---@return string[]
local function paths_to_watch(sandbox)
  local targets = require("pcsh.lists").sorted_keys(sandbox.policy.once_hidden)
  for _, target in ipairs(sandbox.view.linked) do
    for _, link in ipairs(select(2, require("pcsh.links").resolve(target, {})) or {}) do
      targets[#targets + 1] = link.path
    end
  end
  return targets
end

---For a machine's layer, just after it has been mounted at the share.
---@param steps pcsh.Step[]
---@param sandbox pcsh.Sandbox
---@param share pcsh.Share
function M.follow_host(steps, sandbox, share)
  local own, notes, layer = sandbox.site.own, notes_folder(share.layer), M.folder(".", share.layer)
  local hide =
    { "hide_gone", notes, share.path, own, layer, layout.EMPTY_FOLDER, layout.EMPTY_FILE }
  for _, target in ipairs(paths_to_watch(sandbox)) do
    local is_beneath = target ~= share.path and path.within(target, share.path)
    hide[#hide + 1] = is_beneath and path.relative(target, share.path) or nil
  end
  steps[#steps + 1] = M.check(share.layer, share.path, own)
  steps[#steps + 1] = hide
end

---Whether the image may have files where a layer goes, as root's tools are in /root/.local. A home
---that belongs to one of its other users can't be looked into from here.
---@param image? pcsh.Image
---@return boolean
function M.has_home_files(image)
  local home = places.real_home()
  for _, layer in ipairs(image and image.layers or {}) do
    local _, owner = host.file_kind(layer .. home)
    for _, name in ipairs(owner and defaults.layered or {}) do
      if owner ~= host.uid or host.file_kind(layer .. home .. "/" .. name) then
        return true
      end
    end
  end
  return false
end

---@param site pcsh.Site a machine's
---@return string folder where the host has the files of the machine's own home
function M.stored_home(site)
  return site.own .. (site.image and "/upper" .. places.real_home() or "/home")
end

---Earlier versions laid no layer while the host had no ~/.local, so a machine may have files
---beneath where it goes.
---@param site pcsh.Site a machine's
---@return string? folder
function M.covered_files(site)
  local folder = M.stored_home(site) .. "/.local"
  return host.real_path(folder) == folder and host.list_folder(folder)[1] and folder or nil
end

---Such a machine on `host` goes on without that layer.
---@param site pcsh.Site
---@param name string
---@return string? folder
local function in_place_of_layer(site, name)
  local has_had_none = name == ".local"
    and site.lasting
    and not site.image
    and not host.file_kind(work_folder(site.own, name) .. "/work")
    and not host.list_folder(M.folder(site.own, name))[1]
  return has_had_none and M.covered_files(site) or nil
end

---Lays the sandbox's own folder over the host's, and that over the image's. Where the file system
---can't do that, the sandbox has its own folder alone.
---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param name string
function M.add(steps, site, name)
  local upper, work = M.folder(site.own, name), work_folder(site.own, name)
  local lower = places.in_home(name)
  if site.lasting then
    steps[#steps + 1] = { "mkdir", "700", notes_folder(name) }
    steps[#steps + 1] = M.check(name, lower)
  end
  local instead = in_place_of_layer(site, name)
  if instead then
    steps[#steps + 1] = { "root" }
    steps[#steps + 1] = { "bind", instead, upper }
    return
  end
  local images = site.has_home_files and "?" .. layout.ROOT .. lower or nil
  steps[#steps + 1] = { "?overlay", "userxattr", upper, upper, work, lower, images }
end

---A machine has the layer already, and only has to see what the host has changed beneath it.
---@param steps pcsh.Step[]
---@param site pcsh.Site
---@param name string
function M.need(steps, site, name)
  if site.laid[name] then
    return
  elseif site.lasting then
    steps[#steps + 1] = { "?refresh", M.folder(site.own, name) }
  else
    M.add(steps, site, name)
  end
  site.laid[name] = true
end

---Those that the rules name outright, for the worker to ready while Lua works out the rest.
---@param site pcsh.Site
---@param policy { allow_read: string[] }
---@return pcsh.Step[]
function M.likely(site, policy)
  local steps = {}
  for _, name in ipairs(defaults.layered) do
    for _, rule in ipairs(policy.allow_read) do
      if rule == "~/" .. name and host.file_kind(places.home() .. "/" .. name) then
        M.need(steps, site, name)
      end
    end
  end
  return steps
end

return M
