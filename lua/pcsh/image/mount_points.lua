-- The mount points that most runs need, made once with an image, as a layer beneath its own.
-- Otherwise each ephemeral run would make them on the disk, and remove them again. That and
-- /etc/mtab are all that is lost where this layer is missing.

local uv = require("pcsh.late_uv")
local host = require("pcsh.host")
local places = require("pcsh.places")

local M = {}

---The sticky bit marks what stands in for a path of the host's.
local PLAIN, SHARED, PLACEHOLDER = tonumber("755", 8), tonumber("1777", 8), tonumber("1755", 8)
local IN_HOME = { ["/.config"] = PLACEHOLDER, ["/.local"] = PLACEHOLDER, ["/.cache"] = PLAIN }

---@param record string the folder of an image's record
---@return string layer one that is for this home alone
---@return string home
local function place_in(record)
  local home = places.real_home()
  return record .. "/mount-points" .. home .. "/files", home
end

---@param folder string
---@param mode integer
---@return boolean
local function add_folder(folder, mode)
  if host.file_kind(folder) then
    return true
  end
  return add_folder((require("pcsh.path").split(folder)), PLAIN)
      and uv.fs_mkdir(folder, mode)
      and uv.fs_chmod(folder, mode)
    or false
end

---@param record string the folder of an image's record, before it is published
function M.make(record)
  local top, home = place_in(record)
  local is_made = add_folder(top .. "/tmp", SHARED)
    and add_folder(top .. "/run/pcsh", PLAIN)
    and add_folder(top .. "/etc", PLAIN)
    and add_folder(top .. home, PLAIN)
  if is_made then
    local _ <close> = io.open(top .. "/etc/hosts", "w")
    -- Images leave this to the engine, and pacman needs it.
    uv.fs_symlink("../proc/self/mounts", top .. "/etc/mtab")
    for name, mode in pairs(IN_HOME) do
      if host.file_kind(home .. name) == "folder" then
        add_folder(top .. home .. name, mode)
      end
    end
  end
end

---@param record string the folder of an image's record
---@return string? layer unless it was made for another home
function M.find(record)
  local top, home = place_in(record)
  return host.file_kind(top .. home) and top or nil
end

return M
