-- A folder with `kernel`, `initrd` and `pcsh-guest`, made once for each kernel and build of pcsh.

local uv = require("luv")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local formats = require("pcsh.backends.vm.formats")
local host = require("pcsh.host")
local places = require("pcsh.places")
local scratch = require("pcsh.scratch")
local turns = require("pcsh.turns")

local M = {}

local TURN_WAIT_MS, UNUSED_SECONDS = 120 * 1000, 24 * 60 * 60
local LARGEST = 1 << 30

---@param file string
local function stamp(file)
  local info = uv.fs_stat(file) or { size = 0, mtime = { sec = 0, nsec = 0 } }
  return ("%x.%x.%x"):format(info.size, info.mtime.sec, info.mtime.nsec)
end

---A kernel that can start unpacked is spared the slowest part of its boot.
---@param kernel pcsh.Kernel
---@param config string
---@return string? bytes
---@return string? problem
local function kernel_bytes(kernel, config)
  local image, problem = host.read_regular(kernel.file, LARGEST)
  local payload = image and config:find("\nCONFIG_PVH=y\n", 1, true) and formats.payload(image)
  if payload then
    return formats.unpack(payload)
  end
  return image, problem
end

---@param kernel pcsh.Kernel
---@param folder string
---@return string? problem
local function fill(kernel, folder)
  local config = kernel.config and host.read_regular(kernel.config, LARGEST)
  local program = host.vm().program()
  local needs_signatures = not config
    or config:find("\nCONFIG_MODULE_SIG_FORCE=y\n", 1, true) ~= nil
  local modules, problem =
    require("pcsh.backends.vm.modules").read(kernel.modules, formats.unpack, needs_signatures)
  local image
  if modules then
    image, problem = kernel_bytes(kernel, config or "")
  end
  if not modules or not image then
    return problem
  end
  local entries = { { name = "init", bytes = program } }
  for index, bytes in ipairs(modules) do
    entries[index + 1] = { name = ("%02d.ko"):format(index), bytes = bytes }
  end
  local contents = { kernel = image, initrd = formats.archive(entries), ["pcsh-guest"] = program }
  for name, bytes in pairs(contents) do
    problem = problem or select(2, files.write_atomically(folder .. "/" .. name, bytes))
  end
  return problem or select(2, uv.fs_chmod(folder .. "/pcsh-guest", tonumber("700", 8)))
end

---@param parent string
local function discard_unused(parent)
  for _, name in ipairs(files.list(parent)) do
    local info = uv.fs_stat(parent .. "/" .. name)
    if info and info.mtime.sec < os.time() - UNUSED_SECONDS then
      scratch.discard(parent .. "/" .. name)
    end
  end
end

---@param kernel pcsh.Kernel
---@return string? folder
---@return pcsh.Failure?
function M.open(kernel)
  local parent = places.data() .. "/kernels"
  local folder = ("%s/%s-%s"):format(parent, stamp(kernel.file), stamp("/proc/self/exe"))
  local _ <close> = not host.file_kind(folder) and turns.take("kernel", TURN_WAIT_MS) or nil
  if uv.fs_utime(folder, os.time(), os.time()) then
    return folder
  end
  discard_unused(parent)
  local draft <close>, refusal = scratch.make()
  if not draft then
    return nil, refusal
  end
  files.make_folder(parent)
  local problem = fill(kernel, draft.folder) or select(2, uv.fs_rename(draft.folder, folder))
  if not host.file_kind(folder) then
    return failure("no_kernel", "cannot make the kernel %q ready to boot: %s", kernel.file, problem)
  end
  return folder
end

return M
