-- Processes as the host sees them, which includes those in every sandbox.
local files = require("support.files")

local procfs = {}

-- The state letter ("S", "T", "Z"...), or nil when there is no such process.
function procfs.state(pid)
  return (files.read(("/proc/%d/stat"):format(pid)) or ""):match("^.*%) (%a)")
end

function procfs.is_alive(pid)
  local state = procfs.state(pid)
  return state ~= nil and state ~= "Z" and state ~= "X"
end

-- The live processes with exactly this argv.
function procfs.find(argv)
  local wanted, pids = table.concat(argv, "\0") .. "\0", {}
  for _, name in ipairs(files.list("/proc")) do
    if name:find("^%d+$") and files.read("/proc/" .. name .. "/cmdline") == wanted then
      pids[#pids + 1] = tonumber(name)
    end
  end
  return pids
end

return procfs
