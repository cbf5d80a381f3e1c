-- Finds the ids that the system has set aside for this user, and the programs that map them.

local files = require("pcsh.files")
local host = require("pcsh.host")
local programs = require("pcsh.programs")

local M = {}

---The kernel keeps the next for "no id".
local LAST_ID = 0xfffffffe

---@param text string as in /etc/subuid
---@param names table<string, true> the user's name and number
---@param most integer
---@return { first: integer, count: integer }? range the longest
function M.parse(text, names, most)
  local best
  for line in text:gmatch("[^\n]+") do
    local name, digits, count = (line:gsub("\r$", "") .. ":"):match("^([^:]+):(%d+):(%d+):")
    local first, size = tonumber(digits), math.min(tonumber(count) or 0, most)
    if names[name] and size > (best and best.count or 0) and first <= LAST_ID - size + 1 then
      best = { first = first, count = size }
    end
  end
  return best
end

---Inside a container, the ids in /etc/subuid need not exist.
---@param map string as in /proc/self/uid_map
---@param range { first: integer, count: integer }
---@return boolean
function M.is_mapped(map, range)
  local covered = 0
  for first, count in map:gmatch("(%d+) +%d+ +(%d+)") do
    local from = tonumber(first, 10)
    local to = math.min(from + tonumber(count, 10), range.first + range.count)
    covered = covered + math.max(to - math.max(from, range.first), 0)
  end
  return covered == range.count
end

---@param why string
---@return pcsh.Ids
local function single(why)
  return { kind = "single", key = "single", missing = why }
end

---@param most integer how many ids are of use
---@return pcsh.Ids
function M.find(most)
  local number = ("%d"):format(host.uid)
  local user = host.user_name() or number
  local found = {}
  for _, id in ipairs({ "uid", "gid" }) do
    local text = files.read("/etc/sub" .. id) or ""
    local range = M.parse(text, { [user] = true, [number] = true }, most)
    local program = programs.find("new" .. id .. "map")
    if not range then
      local fix = "`sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 %s`"
      local why = "%s has no subordinate ids; give them a free range, as with " .. fix
      return single(why:format(user, user))
    elseif not program then
      return single("newuidmap is missing; run `sudo apt install uidmap`")
    elseif not M.is_mapped(files.read("/proc/self/" .. id .. "_map") or "", range) then
      return single("this container lacks the ids in /etc/sub" .. id .. "; choose ids that it has")
    end
    found[id] = { first = range.first, count = range.count, program = program }
  end
  if (files.read("/proc/self/status") or ""):find("NoNewPrivs:%s*1") then
    return single("newuidmap can't work under no_new_privs; start pcsh from an ordinary shell")
  end
  local uids, gids = found.uid, found.gid
  local key = ("%d-%d-%d-%d"):format(uids.first, uids.count, gids.first, gids.count)
  return { kind = "subordinate", key = key, uids = uids, gids = gids }
end

return M
