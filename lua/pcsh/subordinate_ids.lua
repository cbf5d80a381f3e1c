-- Finds the ids that the system has set aside for this user, and the programs that map them.

local uv = require("luv")
local files = require("pcsh.files")
local host = require("pcsh.host")

local M = {}

-- Never PATH: a sandbox may have written to one of its folders.
local PROGRAM_FOLDERS = { "/usr/bin/", "/run/wrappers/bin/", "/usr/local/bin/", "/bin/" }

---@param text string as in /etc/subuid
---@param names table<string, true> the user's name and number
---@param most integer
---@return { first: integer, count: integer }? range the longest
function M.parse(text, names, most)
  local best
  for name, first, count in text:gmatch("([^\n:]+):(%d+):(%d+)") do
    local size = math.min(math.tointeger(tonumber(count)) or 0, most)
    if names[name] and size > (best and best.count or 0) then
      best = { first = math.tointeger(tonumber(first)), count = size }
    end
  end
  return best
end

---@param name string
---@return string?
local function find_program(name)
  for _, folder in ipairs(PROGRAM_FOLDERS) do
    if host.file_kind(folder .. name) then
      return folder .. name
    end
  end
end

---@param most integer how many ids are of use
---@return pcsh.Ids
function M.find(most)
  local number = ("%d"):format(uv.getuid())
  local user = (uv.os_get_passwd() or {}).username or number
  local ids = { kind = "subordinate" }
  for field, id in pairs({ uids = "uid", gids = "gid" }) do
    local text = files.read("/etc/sub" .. id) or ""
    local range = M.parse(text, { [user] = true, [number] = true }, most)
    local program = find_program("new" .. id .. "map")
    if not range then
      local fix = "`sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 %s`"
      local why = "%s has no subordinate ids; give them a free range, as with " .. fix
      return { kind = "single", missing = why:format(user, user) }
    elseif not program then
      return { kind = "single", missing = "newuidmap is missing; run `sudo apt install uidmap`" }
    end
    ids[field] = { first = range.first, count = range.count, program = program }
  end
  if (files.read("/proc/self/status") or ""):find("NoNewPrivs:%s*1") then
    local why = "newuidmap can't work under no_new_privs; start pcsh from an ordinary shell"
    return { kind = "single", missing = why }
  end
  return ids
end

return M
