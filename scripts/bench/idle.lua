-- What a running machine costs while nothing runs in it.
local system = require("lib.system")
local uv = require("luv")

local IDLE_SECONDS = 3

---@param pid string
---@param file string
---@param field string
---@return number?
local function proc_field(pid, file, field)
  local text = system.read(("/proc/%s/%s"):format(pid, file)) or ""
  return tonumber(text:match("\n" .. field .. ":%s*(%d+)"))
end

---The keeper, its children, and whatever else runs this copy of pcsh.
---@param bench Bench
---@return string[] pids
local function machine_processes(bench)
  local keeper, pids = assert(bench:machines()[1].pid), {}
  for _, pid in ipairs(system.list("/proc")) do
    local command_line = tonumber(pid) and system.read("/proc/" .. pid .. "/cmdline")
    if command_line then
      local is_keepers = tonumber(pid) == keeper or proc_field(pid, "status", "PPid") == keeper
      if is_keepers or command_line:match("^[^\0]*") == bench.pcsh then
        pids[#pids + 1] = pid
      end
    end
  end
  return pids
end

---Any use of the CPU, however short, ends in a context switch.
---@param pids string[]
---@return number
local function context_switches(pids)
  local total = 0
  for _, pid in ipairs(pids) do
    total = total + assert(proc_field(pid, "status", "voluntary_ctxt_switches"))
    total = total + assert(proc_field(pid, "status", "nonvoluntary_ctxt_switches"))
  end
  return total
end

---@param bench Bench
return function(bench)
  bench:run({ bench.pcsh, "run", "dev", "--", "true" })
  local pids = machine_processes(bench)
  uv.sleep(200)

  local before = context_switches(pids)
  uv.sleep(IDLE_SECONDS * 1000)
  local wakeups = context_switches(pids) - before

  local kibibytes, unit = 0, "MiB of PSS"
  for _, pid in ipairs(pids) do
    local pss = proc_field(pid, "smaps_rollup", "Pss")
    if not pss then
      unit = "MiB of RSS, an upper bound: an undumpable process hides its PSS"
    end
    kibibytes = kibibytes + assert(pss or proc_field(pid, "status", "VmRSS"))
  end
  bench:report("idle machine, memory", kibibytes / 1024, 2, unit)
  bench:report("idle machine, CPU", wakeups, 0, ("wake-ups in %d s"):format(IDLE_SECONDS))
end
