-- Prints the given files under lua/ as C arrays of bytecode, for src/embedded.h.
-- Usage: lua5.4 scripts/embed.lua strip|debug FILE...

local strip = arg[1] == "strip"

---@type { name: string, code: string }[]
local modules = {}
for _, path in ipairs({ table.unpack(arg, 2) }) do
  local name = path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local file <close> = assert(io.open(path, "rb"))
  -- A chunk whose name starts with @ would be taken for a user's.
  local chunk = assert(load(file:read("a"), "=" .. path))
  modules[#modules + 1] = { name = name, code = string.dump(chunk, strip) }
end
table.sort(modules, function(a, b)
  return a.name < b.name
end)

print('#include "embedded.h"')
for index, module in ipairs(modules) do
  local bytes = module.code:gsub(".", function(byte)
    return byte:byte() .. ","
  end)
  print(("static const unsigned char module_%d[] = {%s};"):format(index, bytes))
end
print("const struct embedded_module embedded_modules[] = {")
for index, module in ipairs(modules) do
  print(('    {"%s", module_%d, %d},'):format(module.name, index, #module.code))
end
print("};")
print(("const size_t embedded_module_count = %d;"):format(#modules))
