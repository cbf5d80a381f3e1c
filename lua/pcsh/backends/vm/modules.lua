-- The modules that a guest loads. It reads the kernel's own lists, since a package that was only
-- unpacked has no modules.dep.

local host = require("pcsh.host")
local text = require("pcsh.text")

local M = {}

local NEEDED = { "virtio_mmio", "virtio_console", "9pnet_virtio", "9p", "virtio_net" }
local ENDINGS = { "", ".xz", ".zst", ".gz" }
local SIGNED = "~Module signature appended~\n"
local LARGEST = 1 << 28

---@param folder string
---@param list string
---@return fun(name: string): string? find gives the module's path in the folder
local function lookup(folder, list)
  local lines = host.read_regular(folder .. "/" .. list, LARGEST) or ""
  return function(name)
    local at = lines:find("/" .. name .. ".ko\n", 1, true)
      or lines:find("/" .. name:gsub("_", "-") .. ".ko\n", 1, true)
    local start = at
    while start and start > 1 and lines:sub(start - 1, start - 1) ~= "\n" do
      start = start - 1
    end
    return start and lines:match("[^\n]+", start)
  end
end

---@param folder string
---@return string? name of the first that a guest needs and the kernel lacks
function M.lacking(folder)
  local loadable, built_in = lookup(folder, "modules.order"), lookup(folder, "modules.builtin")
  for _, name in ipairs(NEEDED) do
    if not loadable(name) and not built_in(name) then
      return name
    end
  end
end

---@param bytes string
---@return boolean
local function is_module(bytes)
  return bytes:find("^\127ELF") ~= nil and bytes:find("\0vermagic=", 1, true) ~= nil
end

---Checking a signature is slow under emulation, and protects nothing from the guest's own root.
---@param module string
local function unsigned(module)
  if module:sub(-#SIGNED) ~= SIGNED then
    return module
  end
  local INFO_BYTES = 12
  local size = string.unpack(">I4", module, #module - #SIGNED - 3)
  local rest = module:sub(1, -(#SIGNED + INFO_BYTES + size + 1))
  return is_module(rest) and rest or module
end

---Sections that serve only to trace the kernel, and take a third of the time that loading does.
local FOR_TRACING =
  { "\0%.BTF", "%.rela_ftrace_events", "%.rela_ftrace_eval_map", "%.rela__mcount_loc" }

---The kernel finds a section by its name, and passes over one that it doesn't know.
---@param module string
local function untraceable(module)
  for _, name in ipairs(FOR_TRACING) do
    module = module:gsub("(" .. name:sub(1, -2) .. ")" .. name:sub(-1) .. "\0", "%1-\0")
  end
  return module
end

---@param folder string
---@param unpack fun(bytes: string): string?, string?
---@param keep_signatures boolean
---@return string[]? modules their bytes, each after those that it needs
---@return string? problem
function M.read(folder, unpack, keep_signatures)
  local loadable, seen, ordered = lookup(folder, "modules.order"), {}, {}
  ---@return string? problem
  local function add(name)
    local file = not seen[name] and loadable(name)
    seen[name] = true
    if not file then
      return nil
    end
    local bytes, problem
    for _, ending in ipairs(ENDINGS) do
      bytes = bytes or host.read_regular(folder .. "/" .. file .. ending, LARGEST)
    end
    if bytes then
      bytes, problem = unpack(bytes)
    end
    if not bytes then
      return problem or ("its module %s can't be read"):format(text.escape(file))
    elseif not is_module(bytes) then
      -- The guest gets these bytes, and a sandbox may have left a link to a secret here.
      return ("its %s is no module"):format(text.escape(file))
    end
    for needed in (bytes:match("\0depends=([^\0]*)") or ""):gmatch("[^,]+") do
      problem = problem or add((needed:gsub("-", "_")))
    end
    ordered[#ordered + 1] = keep_signatures and bytes or untraceable(unsigned(bytes))
    return problem
  end
  for _, name in ipairs(NEEDED) do
    local problem = add(name)
    if problem then
      return nil, problem
    end
  end
  return ordered
end

return M
