-- The host's paths that the read and write rules come to, without links.

local defaults = require("pcsh.policy.defaults")
local failure = require("pcsh.failure")
local host = require("pcsh.host")
local links = require("pcsh.links")
local lists = require("pcsh.lists")
local named_paths = require("pcsh.policy.named_paths")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local BUILT_IN, FINAL = named_paths.BUILT_IN, named_paths.FINAL
local NONE = {}

---Why a path is shown or hidden.
---@class pcsh.Reason
---@field list string
---@field rule string
---@field origin pcsh.Origin
---@field mode? "ro"|"rw"
---@field glob? string if a wildcard came upon the path
---@field usual? string for a credential store that has been moved, the rule for its usual place
---@field store? string for a secret that is a link out of its store, the folder that it opens with

---@class pcsh.Reach
---@field shown table<string, pcsh.Reason>
---@field hidden table<string, pcsh.Reason>
---@field linked string[] what deny_read names by way of a link
---@field unlisted table<string, string> other users' folders that a rule's wildcard can't search
---@field closed string[] the user's own folders that are hidden in place of what they may hold
---@field awaited table<string, pcsh.Reason> may be written, and doesn't exist yet
---@field missing string[] what a user allowed, and is not there to be shown; with its links
---@field unfollowed { reason: pcsh.Reason, real: string }[] rules left out for a link on their way
---@field stores? pcsh.Store[] of credentials; found when a rule first leads through a link
---@field sockets string[]
---@field state string[] pcsh's own, which nothing opens
---@field untrusted string[] folders in which a sandbox may have planted anything
---@field links pcsh.Link[] on the way to what is shown
---@field named_by_git string[] what git's config names, whether or not it is shown
---@field repository? string that of a linked worktree or a submodule

---Few runs need it.
local function overreach()
  return require("pcsh.policy.overreach")
end

---What no user named never shows much more than it seems to, wherever its links lead.
---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param real string
local function may_show_unasked(reach, policy, real)
  local home = places.real_home()
  if defaults.never_shared[real] or places.is_own_inside(real) then
    return false
  end
  for hidden in pairs(reach.hidden) do
    local is_homebrew = hidden == "/home" and path.within(real, "/home/linuxbrew")
    if path.within(real, hidden) and not path.within(home, hidden) and not is_homebrew then
      return false
    end
  end
  return policy.show_home or not path.within(real, home)
end

---Of two rules for one path the later layer's wins, and within a layer the one that hides.
---@param reach pcsh.Reach
---@param real string
---@param origin pcsh.Origin
local function is_overruled(reach, real, origin)
  local rank = reach.hidden[real] and reach.hidden[real].origin.rank or 0
  return rank > 0 and rank >= origin.rank and rank ~= FINAL.rank
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param target string
---@param reason pcsh.Reason
---@param implied? boolean whether no user named it
---@return string? real
local function show(reach, policy, target, reason, implied)
  ---@type string?, pcsh.Link[]?
  local real, way = target, nil
  if target ~= (policy.project and policy.project.root) then
    real, way = links.resolve(target, reason.origin.literal and { "/" } or reach.untrusted)
    if real and implied then
      real = may_show_unasked(reach, policy, real) and real or nil
    elseif real and real ~= target and reason.origin ~= BUILT_IN then
      real = not overreach().is_led_astray(reach, target, real) and real or nil
    end
  end
  if not real and not implied then
    reach.missing[#reach.missing + 1] = target
    local beyond = reason.origin ~= BUILT_IN and not reason.glob and host.real_path(target)
    reach.unfollowed[#reach.unfollowed + 1] = beyond and { reason = reason, real = beyond } or nil
  end
  local awaited = not real
    and reason.mode == "rw"
    and overreach().place_to_make(reach, target, reason.origin)
  if awaited then
    reach.awaited[awaited] = reason
  end
  if not real or is_overruled(reach, real, reason.origin) then
    return nil
  end
  local before = reach.shown[real]
  reach.shown[real], reach.hidden[real] = before and before.mode == "rw" and before or reason, nil
  if way then
    lists.extend(reach.links, way)
  end
  return real
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param list string
---@param mode "ro"|"rw"
---@param found string[] gets the paths
local function show_list(reach, policy, list, mode, found)
  named_paths.each(
    policy,
    policy[list],
    policy.origins[list] or NONE,
    function(target, rule, origin, glob)
      -- The host's would be mounted without their devices, and break them.
      if
        named_paths.is_own_device(target)
        or glob and overreach().is_passed_over(reach, glob, target)
      then
        return
      end
      local reason = { list = list, rule = rule, origin = origin, mode = mode, glob = glob }
      for _, named in
        ipairs(list == "allow_sockets" and overreach().for_sockets(reach, target) or { target })
      do
        found[#found + 1] = show(reach, policy, named, reason, origin == BUILT_IN and mode == "ro")
      end
    end
  )
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param targets string[]
---@param rule string what to call them
---@param implied? boolean
local function show_built_in(reach, policy, targets, rule, implied)
  local reason = { list = "allow_read", rule = rule, origin = BUILT_IN, mode = "ro" }
  named_paths.each(policy, targets, NONE, function(target)
    show(reach, policy, target, reason, implied)
  end)
end

---Some keep their dotfiles as one link for each file, so a folder that is shown brings those along.
---@param reach pcsh.Reach
---@param policy pcsh.Policy
---@param folder string
---@param names? string[] all that it holds, if absent
local function show_linked_files(reach, policy, folder, names)
  local found = {}
  if reach.shown[host.real_path(folder)] then
    for _, name in ipairs(names or require("pcsh.files").list(folder)) do
      local file = folder .. "/" .. name
      local real = host.file_kind(file) == "link" and host.real_path(file)
      found[#found + 1] = real and host.file_kind(real) == "file" and file or nil
    end
  end
  show_built_in(reach, policy, found, defaults.GIT_CONFIG, true)
end

---A config that is hidden, or that a sandbox can write, opens nothing.
---@param reach pcsh.Reach
---@param policy pcsh.Policy
local function show_git_config(reach, policy)
  local rule, home, seen = defaults.GIT_CONFIG, places.home(), {}
  show_built_in(reach, policy, defaults.git_config, rule, true)
  show_linked_files(reach, policy, home .. "/.config/git", { "config", "ignore", "attributes" })
  local configs, is_closed = require("pcsh.policy.base").git_configs(), {}
  for _, config in ipairs(configs) do
    local real = host.real_path(config)
    local text = real
        and not seen[real]
        and require("pcsh.files").read_plain(real, defaults.MAX_GIT_CONFIG_BYTES)
      or ""
    -- Few name any file.
    if real and (text:find("/", 1, true) or text:find("[Ii]nclude")) then
      seen[real] = true
      local named, included = require("pcsh.policy.git_named_files")(text, config)
      local opens = not is_closed[config]
        and links.resolve(config, reach.untrusted)
        and not path.within_any(real, reach.untrusted)
        and may_show_unasked(reach, policy, real)
      show_built_in(reach, policy, opens and named or {}, rule, true)
      for _, target in ipairs(opens and named or {}) do
        show_linked_files(reach, policy, target)
      end
      lists.extend(reach.named_by_git, named)
      for _, file in ipairs(included) do
        configs[#configs + 1], is_closed[file] = file, is_closed[file] or not opens
      end
    end
  end
end

---Before any is shown, since an earlier rule may lead through a later one's folder.
---@param reach pcsh.Reach
---@param policy pcsh.Policy
local function distrust_writable(reach, policy)
  local found = {}
  named_paths.each(
    policy,
    policy.allow_write,
    policy.origins.allow_write,
    function(target, _, origin)
      local real = links.resolve(target, origin.literal and { "/" } or reach.untrusted)
      local is_lured = real and real ~= target and overreach().is_led_astray(reach, target, real)
      found[#found + 1] = not is_lured and real or nil
    end
  )
  lists.extend(reach.untrusted, found)
end

---@param reach pcsh.Reach
---@param policy pcsh.Policy
local function add_shown(reach, policy)
  if policy.origins.allow_write then
    distrust_writable(reach, policy)
  end
  show_list(reach, policy, "allow_write", "rw", reach.untrusted)
  show_list(reach, policy, "allow_read", "ro", {})
  show_list(reach, policy, "allow_sockets", "ro", reach.sockets)
  if reach.repository and reach.shown[policy.project.root] then
    show(reach, policy, reach.repository, reach.shown[policy.project.root])
  end
  if policy.conveniences then
    show_git_config(reach, policy)
  end
  if policy.on_host then
    show_built_in(reach, policy, defaults.system, defaults.SYSTEM)
  end
  local search_path = policy.on_host and policy.conveniences and os.getenv("PATH") or ""
  local entries = {}
  for entry in search_path:gmatch("%f[^:%z]/[^:]*") do
    local is_system = entry:find("^/usr/") or path.within_any(entry, defaults.system)
    entries[#entries + 1] = not is_system and entry or nil
  end
  if entries[1] then
    local found = require("pcsh.policy.toolchains").find(entries, reach.untrusted, reach.shown)
    show_built_in(reach, policy, found, defaults.TOOLCHAINS, true)
  end
end

---@param policy pcsh.Policy
---@return pcsh.Reach?
---@return pcsh.Failure?
function M.find(policy)
  local spelled_home, home = places.home(), places.real_home()
  local root, usual = policy.project and policy.project.root, home .. places.DATA_IN_HOME
  local reach = { shown = {}, hidden = {}, awaited = {}, sockets = {}, untrusted = { root } }
  reach.named_by_git, reach.missing, reach.unfollowed = {}, {}, {}
  reach.closed, reach.unlisted, reach.linked = {}, {}, {}
  reach.state = { places.data(), usual ~= places.data() and host.real_path(usual) or nil }
  reach.links = spelled_home ~= home and select(2, links.resolve(spelled_home, NONE)) or {}
  if root and host.file_kind(root .. "/.git") == "file" then
    reach.repository = require("pcsh.policy.git").outside_repository(root)
    reach.untrusted[2] = reach.repository
  end
  named_paths.add_hidden(reach, policy)
  add_shown(reach, policy)
  for real, reason in pairs(reach.hidden) do
    reach.hidden[real] = not reach.shown[reason.store] and reason or nil
  end
  for real, reason in pairs(reach.shown) do
    if defaults.never_shared[real] or path.within_any(real, reach.state) then
      return failure("refused", "%q is never shared with a sandbox; choose another folder", real)
    end
    local _, refusal = named_paths.refuse_unseen(reach, real, reason.mode == "rw")
    if refusal then
      return nil, refusal
    end
  end
  return reach
end

return M
