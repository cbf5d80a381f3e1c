-- Changes the steps that launch a native command into those that launch QEMU, in a root of its own.

local uv = require("luv")
local command = require("pcsh.exec.command")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local path = require("pcsh.path")
local qemu = require("pcsh.backends.vm.qemu")

local M = {}

local ROOT = layout.GRAFT .. "/vm"
local PROGRAMS = { "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store", "/etc/ld.so.cache" }

---@class pcsh.Shelter
---@field folder string the host's, for the hub's socket
---@field boot_files string
---@field devices string[] beyond the usual
---@field argv string[]

---@param shelter pcsh.Shelter
---@return pcsh.Step[]
local function trees(shelter)
  local steps = {
    -- The guest mounts its own there, also where the sandbox could get none.
    { "root", layout.ROOT },
    { "?folder", "/sys", "755" },
    { "vm_listen", shelter.folder },
    { "root", layout.GRAFT },
    { "filesystem", "tmpfs", "/vm", "mode=0755" },
    { "root", ROOT },
    { "filesystem", "proc", "/proc", "noexec", "subset=pid" },
    { "bind", shelter.boot_files, qemu.FILES, "ro" },
    { "?bind", layout.RESOLV_CONF, "/etc/resolv.conf", "ro" },
  }
  for _, target in ipairs(PROGRAMS) do
    local kind = host.file_kind(target)
    steps[#steps + 1] = kind == "link" and { "link", uv.fs_readlink(target), path.split(target) }
      or kind and { "bind", target, target, "ro" }
  end
  for _, device in ipairs({ "/dev/null", "/dev/urandom", table.unpack(shelter.devices) }) do
    steps[#steps + 1] = { "bind", device, device, "dev", "ro" }
  end
  steps[#steps + 1] = { "vm_trees", ROOT }
  return steps
end

---@param launch pcsh.Step[]
---@param shelter pcsh.Shelter
---@return pcsh.Step[]
function M.steps(launch, shelter)
  local replacements = {
    -- The guest has applied the command's own.
    umask = { { "umask", "0" } },
    keep_capabilities = { { "vm_enter" }, false },
    landlock = { { "landlock", "/proc/self/cwd" } },
    close = { { "vm_close" } },
    chdir = { { "chdir", "/" } },
    env = { command.env_step({}) },
    exit = { command.exec_step(shelter.argv) },
  }
  local steps = trees(shelter)
  for _, step in ipairs(launch) do
    for _, replacement in ipairs(replacements[step[1]] or { step }) do
      steps[#steps + 1] = replacement or step
    end
    replacements[step[1]] = nil
  end
  -- Without one of them, QEMU would run on the image's own libraries, or not confined.
  assert(not next(replacements), "a native launch lacks a step that a VM's replaces")
  return steps
end

return M
