local World = require("support.world")
local cgroups = require("pcsh.backends.native.cgroup")
local files = require("support.files")
local hierarchy = require("pcsh.backends.native.cgroup_hierarchy")
local poll = require("support.poll")

local LIMITS = { cpus = 1, memory = 256 << 20 }

describe("a cgroup", function()
  local world = World.per_spec()

  -- Returns a process that it holds, the cgroup, and the folder that limits its memory.
  local function confined()
    local process = world:spawn(world:sleeper().argv)
    local cgroup, problem = cgroups.confine(process.pid, LIMITS)
    assert.is_nil(problem)
    local own = hierarchy.find(process.pid)
    return process, cgroup, own.memory or own.unified
  end

  local function await_removal(folder)
    poll.until_true("the cgroup's removal", function()
      return not files.exists(folder)
    end)
  end

  it("holds a process to its limits, and is gone once released #cgroup #root", function()
    local process, cgroup, folder = confined()
    local own = hierarchy.find(process.pid)
    local memory = files.read(folder .. (own.memory and "/memory.limit_in_bytes" or "/memory.max"))
    local quota = files.read(own.cpu and own.cpu .. "/cpu.cfs_quota_us" or folder .. "/cpu.max")
    assert.equal(LIMITS.memory, tonumber(memory))
    assert.equal("100000", quota:match("%d+"))
    process:close()
    cgroups.release(cgroup)
    await_removal(folder)
  end)

  it("is swept away when a killed pcsh has left it, but not while in use #cgroup", function()
    local gone, _, left = confined()
    local living, _, kept = confined()
    gone:close()
    confined()
    await_removal(left)
    assert.equal(living.pid, tonumber(files.read(kept .. "/cgroup.procs")))
  end)

  it("is left whole by an old record whose number a new sandbox has got #cgroup", function()
    local process, cgroup = confined()
    cgroups.release_if_left(cgroup)
    for _, folder in ipairs(cgroup.folders) do
      assert.is_true(files.exists(folder), folder)
    end
    process:close()
    cgroups.release_if_left(cgroup)
    for _, folder in ipairs(cgroup.folders) do
      await_removal(folder)
    end
  end)

  it("counts the kills for lack of memory, in the words of either version", function()
    local function kills(text)
      return cgroups.memory_kills({ events = files.write(world.project .. "/events", text) })
    end
    assert.equal(2, kills("oom_kill_disable 0\nunder_oom 0\noom_kill 2\n"))
    assert.equal(3, kills("low 0\nhigh 0\nmax 9\noom 4\noom_kill 3\noom_group_kill 0\n"))
    assert.equal(0, cgroups.memory_kills({ events = world.project .. "/missing" }))
    assert.equal(0, cgroups.memory_kills(nil))
  end)
end)
