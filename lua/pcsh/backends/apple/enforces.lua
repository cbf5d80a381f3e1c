-- The rules that Apple's CLI can keep. It can share a folder or not, and give a guest the whole
-- network or none. A rule that asks for no more than that holds.

local uv = require("luv")
local host = require("pcsh.host")
local path = require("pcsh.path")
local shares = require("pcsh.backends.apple.shares")

local WILDCARD = "[*?[]"
local FIXED = "a machine has only its home mount, so use --image"

---@param all pcsh.AppleShare[]
---@param file string
---@return pcsh.AppleShare? share the one that the guest ends in by that path
local function share_reached(all, file)
  local share = shares.holding(all, file)
  if not share then
    return nil
  end
  local real = require("pcsh.links").follow(file)
  if path.within(real, share.source) then
    return share
  end
  -- A link leads out of the share. In the guest its text counts, and /tmp is no link.
  local by_text = shares.holding(all, uv.fs_readlink(file) or "")
  return by_text and path.within(real, by_text.source) and by_text or shares.holding(all, real)
end

---@param writing boolean
local function allows(writing)
  ---@param rule string
  ---@param plan pcsh.Plan
  return function(rule, plan)
    if rule == require("pcsh.backends.enforcement").NO_PROJECT then
      local home = shares.in_machine(plan) and shares.of(plan)[1]
      return not home or writing and not home.writable, FIXED
    end
    local file = shares.absolute(rule, plan)
    local share = file and share_reached(shares.of(plan), file)
    if not file or share and (share.writable or not writing) then
      return true
    elseif uv.fs_stat(file) then
      local only = "only a folder beneath / can be shared, and by no link that a command could make"
      return false, shares.in_machine(plan) and FIXED or only
    elseif rule:find(WILDCARD) then
      return false, "it takes no wildcards"
    end
    return true
  end
end

---@param fixed_part string of a rule
---@param writing boolean
---@param plan pcsh.Plan
---@return string[] paths that the rule keeps a command from
local function denied_paths(fixed_part, writing, plan)
  local named = shares.absolute(fixed_part, plan)
  if not named then
    return {}
  end
  local way, real = require("pcsh.links").trace(named)
  local paths = { real }
  for _, link in ipairs(writing and way or {}) do
    paths[#paths + 1] = link.path
  end
  -- Such a pattern may match at any depth of the project.
  paths[#paths + 1] = writing and not fixed_part:find("^[/~]") and shares.absolute(".", plan) or nil
  return paths
end

---A Mac's disk takes many spellings of one name, so folders are told by their inodes.
---@param file string
---@param folder string
---@return boolean
local function lies_in(file, folder)
  local device, inode = host.place_of(folder)
  local function is_under(start)
    local own_device, own_inode = host.place_of(start)
    return own_inode == inode and own_device == device
      or start ~= "/" and is_under((path.split(start)))
  end
  return path.within(file, folder) or inode ~= nil and is_under(file)
end

---@param share pcsh.AppleShare
---@param file string
---@param writing boolean
---@param is_pattern boolean whether the rule goes on past `file` with a wildcard
---@return boolean
local function gives(share, file, writing, is_pattern)
  if writing and not share.writable then
    return false
  end
  -- For reads the more specific rule wins, so a hidden folder may hold a share that was asked for.
  local counts_above = writing or is_pattern or share.is_usual
  return lies_in(file, share.source)
    or counts_above and lies_in(share.source, file)
    or is_pattern and path.within(share.target, file)
end

---@param writing boolean
local function denies(writing)
  ---@param rule string
  ---@param plan pcsh.Plan
  return function(rule, plan)
    if writing and rule:sub(1, 1) == "!" then
      return true
    end
    local fixed_part = rule:find(WILDCARD) and rule:gsub("[^/]*[*?[].*$", "") or rule
    local shared = shares.of(plan)
    for _, file in ipairs(denied_paths(fixed_part, writing, plan)) do
      for _, share in ipairs(shared) do
        if gives(share, file, writing, fixed_part ~= rule) then
          return false, require("pcsh.text").format("%q is shared whole", share.target)
        end
      end
    end
    return true
  end
end

---@param plan pcsh.Plan
local function only_offline(_, plan)
  if shares.in_machine(plan) then
    return false, "a machine always has the whole network, unlike a run with --image"
  end
  return shares.is_offline(plan), "a run has the whole network, or with no allowed domains, none"
end

---@type pcsh.Enforces
return {
  allow_read = allows(false),
  allow_write = allows(true),
  deny_read = denies(false),
  deny_write = denies(true),
  require_limits = true,
  allowed_domains = only_offline,
  denied_domains = only_offline,
  parent_proxy = only_offline,
  publish = function(_, plan)
    if shares.in_machine(plan) then
      return false, "a machine has an address of its own, which `pcsh list --json` shows"
    end
    return not shares.is_offline(plan), "with no allowed domains, a run has no network at all"
  end,
  ssh_agent = function(_, plan)
    return not shares.in_machine(plan),
      "every later run in the machine would have it too, so use --image"
  end,
}
