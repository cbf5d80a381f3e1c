-- The kernel's own file systems where a chroot has left them, as in a project's rootfs/proc. Root's
-- command could work the host's controls there.

local defaults = require("pcsh.policy.defaults")
local mount_table = require("pcsh.mount_table")
local path = require("pcsh.path")

-- stylua: ignore
local TYPES = {
  proc = true, sysfs = true, devtmpfs = true, cgroup = true, cgroup2 = true, debugfs = true,
  tracefs = true, configfs = true, securityfs = true, efivarfs = true, bpf = true,
  binfmt_misc = true, devpts = true,
}

---@return string[] folders
return function()
  local found = {}
  for _, mount in ipairs(mount_table.parse(mount_table.read_own(), TYPES)) do
    found[#found + 1] = not path.within_any(mount.point, defaults.kernel_folders) and mount.point
      or nil
  end
  return found
end
