-- main.lua PCSH SCRATCH [GROUP...]: runs each group in folders of its own, whose paths start with
-- SCRATCH. Fails on a missed target.
local Bench = require("lib.bench")
local system = require("lib.system")

local pcsh, scratch = arg[1], arg[2]

local known = {}
for _, file in ipairs(system.list(".")) do
  known[#known + 1] = file:match("^(.+)%.lua$")
end

local misses = 0
for _, group in ipairs(#arg > 2 and { table.unpack(arg, 3) } or known) do
  if not system.read(group .. ".lua") then
    io.stderr:write(
      ("bench: no group %q; there are: %s\n"):format(group, table.concat(known, ", "))
    )
    os.exit(2)
  end
  print(group)
  local bench <close> = Bench.new(pcsh, scratch .. "-" .. group)
  dofile(group .. ".lua")(bench)
  misses = misses + bench.misses
end

print(misses == 0 and "every target met" or ("targets missed: %d"):format(misses))
os.exit(misses == 0)
