-- Counts what a spec's commands hold on the host: processes, mounts, cgroups and files.
--
-- Its processes are told from all others by a mark that they inherit: a limit on file locks, which
-- the kernel ignores. It shows in /proc whatever a process does to its name, parent or environment.
local assert = require("luassert")
local expect = require("support.expect")
local files = require("support.files")
local hierarchy = require("pcsh.backends.native.cgroup_hierarchy")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

local Census = {}
Census.__index = Census

local OWN_PID = math.tointeger(uv.os_getpid())
local KINDS = { "processes", "mounts", "cgroups", "files" }

local function mark_of(pid)
  return (files.read(("/proc/%d/limits"):format(pid)) or ""):match("Max file locks +(%w+)")
end

function Census:set_mark(mark)
  expect.success(self.world:host({ "prlimit", "--pid=" .. OWN_PID, "--locks=" .. mark .. ":" }))
end

function Census.start(world)
  local self = setmetatable({ world = world, unmarked = mark_of(OWN_PID) }, Census)
  self.mark = ("%d%07d"):format(os.time(), OWN_PID)
  self:set_mark(self.mark)
  return world:own(self)
end

function Census:close()
  self:set_mark(self.unmarked)
end

-- Whether it is alive, and descends from this spec.
function Census:owns(pid)
  return pid ~= OWN_PID and mark_of(pid) == self.mark and procfs.is_alive(pid)
end

function Census:processes()
  local found = {}
  for _, name in ipairs(files.list("/proc")) do
    if name:find("^%d+$") and self:owns(tonumber(name)) then
      found[#found + 1] = name
    end
  end
  return found
end

-- Only root could leave one in the host's table. A keeper has a table that lasts from run to run,
-- so its length is an item, and any other length is a new one.
function Census:mounts()
  local found = {}
  for line in files.read("/proc/self/mountinfo"):gmatch("[^\n]+") do
    found[#found + 1] = line:find(self.world.root, 1, true) and line or nil
  end
  for _, pid in ipairs(self:processes()) do
    if files.read("/proc/" .. pid .. "/comm") == "pcsh-keeper\n" then
      local _, count = (files.read("/proc/" .. pid .. "/mountinfo") or ""):gsub("\n", "")
      found[#found + 1] = ("%d in the keeper %s"):format(count, pid)
    end
  end
  return found
end

-- In version 2 they may be anywhere that systemd likes, among those of other specs.
function Census:cgroups()
  local own = hierarchy.find("self")
  local argv = own.memory and { "find", own.memory, own.cpu, own.pids }
    or { "find", "/sys/fs/cgroup" }
  table.move({ "-type", "d", "-name", "pcsh-*" }, 1, 4, #argv + 1, argv)
  local found = {}
  for line in self.world:host(argv).stdout:gmatch("[^\n]+") do
    local member = (files.read(line .. "/cgroup.procs") or ""):match("%d+")
    found[#found + 1] = (not member or self:owns(tonumber(member))) and line or nil
  end
  return found
end

function Census:files()
  return files.tree(self.world.root)
end

-- From now on, only what is new counts as left over.
function Census:settle()
  self.known = {}
  for _, kind in ipairs(KINDS) do
    for _, item in ipairs(self[kind](self)) do
      self.known[kind .. item] = true
    end
  end
end

function Census:leftovers(kinds)
  local found = {}
  for _, kind in ipairs(kinds or KINDS) do
    for _, item in ipairs(self[kind](self)) do
      if not self.known[kind .. item] then
        local name = kind == "processes" and files.read("/proc/" .. item .. "/cmdline") or ""
        found[#found + 1] = ("%s: %s %s"):format(kind, item, name:gsub("\0", " "))
      end
    end
  end
  return found
end

-- The kernel takes a sandbox apart after pcsh has returned, so this allows a moment.
function Census:expect_no_leftovers(kinds)
  local found
  poll.within(poll.DEADLINE, function()
    found = self:leftovers(kinds)
    return #found == 0
  end)
  assert.equal("", table.concat(found, "\n"))
end

function Census.children(pid)
  local found = {}
  for child in (files.read(("/proc/%d/task/%d/children"):format(pid, pid)) or ""):gmatch("%d+") do
    found[#found + 1] = tonumber(child)
  end
  return found
end

function Census.descriptors(pid)
  local count = #files.list(("/proc/%d/fd"):format(pid))
  assert(count > 0, "its descriptors can't be listed")
  return count
end

return Census
