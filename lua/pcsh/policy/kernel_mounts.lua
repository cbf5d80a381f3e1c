-- The kernel's own file systems where a chroot has left them, as in a project's rootfs/proc. Root's
-- command could work the host's controls there.

local path = require("pcsh.path")

local USUAL_PLACES = { "/proc", "/sys", "/dev" }

-- stylua: ignore
local TYPES = {
  proc = true, sysfs = true, devtmpfs = true, cgroup = true, cgroup2 = true, debugfs = true,
  tracefs = true, configfs = true, securityfs = true, efivarfs = true, bpf = true,
  binfmt_misc = true, devpts = true,
}

---@param mounts string as in /proc/PID/mountinfo
---@return string[] folders
return function(mounts)
  local found = {}
  for point, type in mounts:gmatch("%S+ %S+ %S+ %S+ (%S+) [^\n]- %- (%S+)[^\n]*") do
    if TYPES[type] and not path.within_any(point, USUAL_PLACES) then
      found[#found + 1] = point:gsub("\\([0-3]%d%d)", function(octal)
        return string.char(tonumber(octal, 8))
      end)
    end
  end
  return found
end
