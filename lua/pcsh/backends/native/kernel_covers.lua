-- Root's command owns the files in /proc and /sys. Even with no capabilities it could read the
-- private ones, work the controls, and change a mode in /proc for the whole host.

local uv = require("luv")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local lists = require("pcsh.lists")

local M = {}

---Named, since the host's own /proc may show only processes.
local CONTROLS = { "sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "asound" }
local SECRETS =
  { "kcore", "keys", "timer_list", "kpagecount", "kpageflags", "vmallocinfo", "tty/driver" }
local SYS_SECRETS = { "firmware", "devices/virtual/powercap" }
local OTHERS_READ = 4

---@param name string
---@return pcsh.Step
local function hide(name)
  return { "hide", name, layout.EMPTY_FOLDER, layout.EMPTY_FILE }
end

---Only a lack of memory makes this fail, and the sandbox must not start without a cover.
---@param target string
---@return table info empty if it is missing
local function look_at(target)
  local info, problem, errno = uv.fs_lstat(target)
  assert(errno ~= "ENOMEM", problem)
  return info or {}
end

---@param steps pcsh.Step[] that end with its mount
function M.add_for_proc(steps)
  local covers = {}
  local failed <close> = host.watch_looks()
  for _, name in ipairs(lists.join(CONTROLS, (host.list_folder("/proc")))) do
    local info = not name:find("^%d+$") and look_at("/proc/" .. name)
    if info and info.type ~= "link" then
      local is_private = info.type == "file" and info.mode & OTHERS_READ == 0
      covers[name] = is_private and hide(name) or { "pin", name, "ro" }
    end
  end
  assert(not failed[1], "cannot list /proc")
  for _, name in ipairs(SECRETS) do
    covers[name] = hide(name)
  end
  for _, name in ipairs(lists.sorted_keys(covers)) do
    steps[#steps + 1] = covers[name]
  end
end

---@param steps pcsh.Step[] that end with its mount
function M.add_for_sys(steps)
  for _, name in ipairs(SYS_SECRETS) do
    steps[#steps + 1] = hide(name)
  end
end

return M
