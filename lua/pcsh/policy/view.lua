-- From rules to what a sandbox sees of the host: which folders are shared, and what is covered up
-- inside each.

local uv = require("luv")
local defaults = require("pcsh.policy.defaults")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local links = require("pcsh.policy.links")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local NEVER_SHARED = { ["/"] = true, ["/proc"] = true, ["/sys"] = true, ["/dev"] = true }

---@class pcsh.Share
---@field path string without links; the same inside
---@field mode "ro"|"rw"|"layered"|"own" the last two are the sandbox's to write, not the host's
---@field layer? string which of the layered folders it is
---@field hidden string[] paths beneath it that are not there inside
---@field protected string[] paths beneath it that stay read-only

---@class pcsh.View
---@field shares pcsh.Share[] parents first
---@field links pcsh.Link[] on the way to shares, and in none

---@param rules string[]
---@param found string[]
local function add_existing(rules, found)
  local home = places.home()
  for _, rule in ipairs(rules) do
    local target = rule:byte() == 126 and home .. rule:sub(2) or rule
    found[#found + 1] = host.file_kind(target) and uv.fs_realpath(target) or nil
  end
  return found
end

---@param project? pcsh.Project
---@param policy pcsh.Policy
---@return string[]
local function writable_folders(project, policy)
  local writable = { project and project.root }
  if project and host.file_kind(project.root .. "/.git") == "file" then
    writable[2] = require("pcsh.policy.git").outside_repository(project.root)
  end
  for _, rule in ipairs(policy.allow_write) do
    writable[#writable + 1] = links.resolve(rule, writable)
  end
  return writable
end

---@class (private) pcsh.Wish
---@field target string
---@field mode "ro"|"rw"
---@field implied? boolean whether no user named it, so that it yields to every secret

---@param plan pcsh.Plan
---@param writable string[]
---@return pcsh.Wish[]
local function wishes(plan, writable)
  local list, home = {}, places.home()
  local function add(targets, mode, implied)
    for _, target in ipairs(targets) do
      target = target:byte() == 126 and home .. target:sub(2) or target
      list[#list + 1] = { target = target, mode = mode, implied = implied }
    end
  end
  add(writable, "rw")
  add(plan.policy.allow_write, "rw")
  add(plan.policy.allow_read, "ro")
  add(defaults.allow_read, "ro", true)
  if plan.image == "host" then
    add(defaults.system, "ro")
    local toolchains = require("pcsh.policy.toolchains")
    add(toolchains.find(os.getenv("PATH") or "", defaults.system, writable), "ro", true)
  end
  return list
end

---@param share pcsh.Share
---@param folders string[] sorted
---@return string[]
local function outermost_within(share, folders)
  local found = {}
  for _, folder in ipairs(folders) do
    if #folder > #share.path and path.within(folder, share.path) then
      found[#found + 1] = not path.within_any(folder, found) and folder or nil
    end
  end
  return found
end

---The share that shows a path, if any does.
---@param shares pcsh.Share[] parents first
---@param target string
---@return pcsh.Share?
function M.share_of(shares, target)
  for index = #shares, 1, -1 do
    local share = shares[index]
    if path.within(target, share.path) then
      return not path.within_any(target, share.hidden) and share or nil
    end
  end
end

---The sandbox's own home, and the folders in it that lie over the host's.
---@param modes table<string, string>
---@return table<string, string> layers by path
local function add_own_home(modes)
  local layers = {}
  local _, home = places.home()
  for _, name in ipairs(defaults.layered) do
    local folder = home .. "/" .. name
    local kind = host.file_kind(folder)
    local real = kind == "link" and uv.fs_realpath(folder) or kind == "folder" and folder
    if real and (modes[real] or modes[home]) == "ro" then
      modes[real], layers[real] = "ro", name
    end
  end
  modes[home] = modes[home] or "own"
  return layers
end

---@param plan pcsh.Plan
---@return pcsh.View?
---@return pcsh.Failure?
function M.build(plan)
  local spelled_home, home = places.home()
  local state = add_existing({ places.data(), "~/.local/share/pcsh" }, {})
  local secrets = add_existing(defaults.credentials, { table.unpack(state) })
  if uv.getuid() == 0 then
    add_existing(defaults.system_secrets, secrets)
  end

  local writable = writable_folders(plan.project, plan.policy)
  local modes, ways = {}, spelled_home ~= home and select(2, links.resolve(spelled_home, {})) or {}
  for _, wish in ipairs(wishes(plan, writable)) do
    local real, way = links.resolve(wish.target, writable)
    if real and wish.implied then
      local too_wide = NEVER_SHARED[real] or real == "/tmp" or path.within(home, real)
      local unwanted = not plan.policy.show_home and path.within(real, home)
      real = not (too_wide or unwanted or path.within_any(real, secrets)) and real or nil
    elseif real and (NEVER_SHARED[real] or path.within_any(real, state)) then
      return failure("refused", "%q is never shared with a sandbox; choose another folder", real)
    end
    if real then
      modes[real] = modes[real] or wish.mode
      table.move(way or {}, 1, #(way or {}), #ways + 1, ways)
    end
  end
  local layers = add_own_home(modes)

  local hidden = add_existing(defaults.homes, secrets)
  local protected = {}
  if path.within_any(places.config(), writable) or path.within_any(home, writable) then
    require("pcsh.files").make_folder(places.config())
  end
  local config = places.config()
  add_existing(
    { config, config .. "/init.lua", config .. "/lua", "~/.pi/agent/sandbox.json" },
    protected
  )
  local targets = {}
  for target in pairs(modes) do
    targets[#targets + 1] = target
  end
  table.sort(targets)
  table.sort(hidden)
  table.sort(protected)

  local view = { shares = {}, links = {} }
  for _, target in ipairs(targets) do
    local mode = modes[target] == "rw" and path.within_any(target, protected) and "ro"
      or modes[target]
    local parent = M.share_of(view.shares, target)
    local shown = parent and parent.mode ~= "own" and parent.mode
    mode = layers[target] and "layered" or mode
    if not (shown == "rw" and mode ~= "own" or shown and mode == "ro") then
      local share =
        { path = target, mode = mode, layer = layers[target], hidden = {}, protected = {} }
      share.hidden = mode ~= "own" and outermost_within(share, hidden) or {}
      share.protected = mode == "rw" and outermost_within(share, protected) or {}
      view.shares[#view.shares + 1] = share
    end
  end
  for _, link in ipairs(ways) do
    local share = M.share_of(view.shares, link.path)
    view.links[#view.links + 1] = (not share or share.mode == "own") and link or nil
  end
  return view
end

return M
