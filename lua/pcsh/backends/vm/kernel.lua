-- Finds a distribution's kernel: the one that the user names, or the newest that will do.

local uv = require("luv")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local modules = require("pcsh.backends.vm.modules")
local path = require("pcsh.path")

local M = {}

---@param candidates string[]
---@return string?
local function first_present(candidates)
  for _, candidate in ipairs(candidates) do
    if uv.fs_stat(candidate) then
      return candidate
    end
  end
end

---A package has ROOT/boot/vmlinuz-VERSION, or its kernel among its modules.
---@param named string
---@return pcsh.Kernel?
---@return string? problem
local function describe(named)
  local file = host.real_path(named)
  if not file or host.file_kind(file) ~= "file" then
    return nil, "is not a file"
  elseif not uv.fs_access(file, "R") then
    return nil, "can't be read by you; `sudo chmod a+r` it"
  end
  local folder, name = path.split(file)
  local version = name:match("^vmlinu[xz]%-(.+)$") or select(2, path.split(folder))
  local root = path.split(folder)
  local order = first_present({
    folder .. "/modules.order",
    path.join(root, "lib/modules/" .. version .. "/modules.order"),
    path.join(root, "usr/lib/modules/" .. version .. "/modules.order"),
  })
  if not order then
    return nil, "has no modules; keep it as its package does, in boot/ beside lib/modules/"
  end
  local config = first_present({ folder .. "/config-" .. version, folder .. "/config" })
  local kernel = { file = file, version = version, modules = path.split(order), config = config }
  local lacking = modules.lacking(kernel.modules)
  if lacking then
    return nil, ("lacks the module %s, as cloud kernels do"):format(lacking)
  end
  return kernel
end

---@param file string
local function sort_key(file)
  return (file:match("%d.*") or ""):gsub("%d+", function(number)
    return ("0"):rep(12 - #number) .. number
  end)
end

---@param root string
---@return string[] files the newest first
local function installed(root)
  local found = {}
  for _, name in ipairs(files.list(root .. "/boot")) do
    found[#found + 1] = name:find("^vmlinuz%-%d") and "/boot/" .. name or nil
  end
  for _, name in ipairs(files.list(root .. "/usr/lib/modules")) do
    local file = "/usr/lib/modules/" .. name .. "/vmlinuz"
    found[#found + 1] = host.file_kind(root .. file) and file or nil
  end
  table.sort(found, function(one, other)
    return sort_key(one) > sort_key(other)
  end)
  return found
end

---@param named? string
---@param package string the one to suggest
---@param root? string where to look, in place of /
---@return pcsh.Kernel?
---@return pcsh.Failure?
function M.find(named, package, root)
  if named then
    local kernel, problem = describe(named)
    if not kernel then
      return failure("no_kernel", "the kernel %q %s", named, problem)
    end
    return kernel
  end
  local first_problem
  for _, file in ipairs(installed(root or "")) do
    local kernel, problem = describe((root or "") .. file)
    if kernel then
      return kernel
    end
    first_problem = first_problem or (" (%s %s)"):format(file, problem)
  end
  local message = "there is no kernel for a guest%s; install %s, or name one with"
    .. " `pcsh.vm({ kernel = PATH })` in init.lua"
  return failure("no_kernel", message, first_problem or "", package)
end

return M
