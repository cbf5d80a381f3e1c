-- Where the user's home and pcsh's own files are, by the XDG base directories.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")
local path = require("pcsh.path")

local M = { DATA_IN_HOME = "/.local/share/pcsh" }

---@param variable string
---@return string?
local function folder_in(variable)
  local value = os.getenv(variable)
  return value and value:sub(1, 1) == "/" and path.absolute(value, "/") or nil
end

local home, real_home

---@return string home as the user spells it
function M.home()
  if not home then
    home = folder_in("HOME") or (uv.os_get_passwd() or {}).homedir or "/"
    -- An account with no home of its own gets one inside.
    home = (home == "/" or home == "/dev/null") and "/home/sandbox" or home
    real_home = host.real_path(home) or home
  end
  return home
end

---@return string home without links
function M.real_home()
  return M.home() and real_home
end

---@type string[]?
local homes

---Under `sudo`, HOME is root's or the user's, and the other is as private.
---@return string[] without links
function M.homes()
  if not homes then
    homes = { M.real_home() }
    local user = host.uid == 0 and math.tointeger(tonumber(os.getenv("SUDO_UID") or ""))
    for _, uid in ipairs(host.uid == 0 and { 0, user or nil } or {}) do
      homes[#homes + 1] = host.real_path(host.home_of(uid) or "/")
    end
  end
  return homes
end

---@param name string such as ".config"
---@return string path where it leads, if it is a link
---@return string? kind of what is there
function M.in_home(name)
  local entry = M.real_home() .. "/" .. name
  local kind = host.file_kind(entry)
  local real = kind == "link" and host.real_path(entry)
  if real then
    return real, host.file_kind(real)
  end
  return entry, kind
end

---@return string
function M.config()
  return (folder_in("XDG_CONFIG_HOME") or M.home() .. "/.config") .. "/pcsh"
end

---Its parent may hand down a group and ACLs, which name ids that no sandbox has.
---@param folder string
---@return string? real
local function make_own(folder)
  if require("pcsh.files").make_folder(folder) then
    if host.remove_acls then
      host.remove_acls(folder)
    end
    uv.fs_chown(folder, host.uid, host.gid)
    uv.fs_chmod(folder, tonumber("700", 8))
    return host.real_path(folder)
  end
end

---@param store string
---@return boolean
local function holds_roots_things(store)
  local things = { store .. "/grants.json" }
  for _, folder in ipairs({ "/machines/", "/trust/", "/images/records/" }) do
    for _, name in ipairs((host.list_folder(store .. folder))) do
      things[#things + 1] = store .. folder .. name
    end
  end
  for _, thing in ipairs(things) do
    if select(2, host.file_kind(thing)) == 0 then
      return true
    end
  end
  return false
end

---Under `sudo -E` root has another user's home, and its files there would lock that user out.
---Earlier versions kept them there all the same.
---@return string
local function usual_data()
  local folder = M.home() .. M.DATA_IN_HOME
  local holder = host.uid == 0 and (uv.fs_stat(folder) or uv.fs_stat(M.home()))
  local is_others = holder and holder.uid ~= 0 and not holds_roots_things(folder)
  local account = is_others and uv.os_get_passwd()
  return account and account.homedir .. M.DATA_IN_HOME or folder
end

---@return string
local function named_data()
  local chosen = folder_in("XDG_DATA_HOME")
  local is_usual = not chosen or chosen .. "/pcsh" == M.home() .. M.DATA_IN_HOME
  return is_usual and usual_data() or chosen .. "/pcsh"
end

local data

---@return boolean
function M.has_data()
  data = data or host.real_path(named_data())
  return data ~= nil
end

---Machines, images and all else that pcsh stores. It is made if missing, because a sandbox can
---only be kept out of a folder that exists when it starts.
---@return string folder without links
function M.data()
  if not M.has_data() then
    local folder = named_data()
    data = make_own(folder) or folder
  end
  return data
end

---@param key? string absent for the folder that holds them all
---@return string folder
function M.machine(key)
  return M.data() .. "/machines" .. (key and "/" .. key or "")
end

---@return string what to do when no overlay can be laid there
function M.data_advice()
  if (uv.fs_stat(M.data()) or host).gid ~= host.gid then
    return "that folder has another group than yours; run pcsh under that group, or set"
      .. " XDG_DATA_HOME to a folder in which pcsh can make its own"
  end
  return "set XDG_DATA_HOME to a folder on a local file system, such as ext4, XFS or Btrfs"
end

---A sandbox has its own of each.
M.TEMPORARY = { "/tmp", "/var/tmp" }

---Whether the host's folder would cover the /tmp or the home that a sandbox has of its own.
---@param folder string
---@return boolean
function M.is_own_inside(folder)
  return path.within_any(folder, M.TEMPORARY) == folder or path.within(M.real_home(), folder)
end

return M
