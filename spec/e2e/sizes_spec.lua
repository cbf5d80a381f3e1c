local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")

local MIB, GIB = 1 << 20, 1 << 30

-- Touches that many MiB and no more, so it is harmless where no limit holds.
local function allocate(mebibytes)
  return {
    "dd",
    "if=/dev/zero",
    "of=/dev/null",
    "count=1",
    "status=none",
    "bs=" .. mebibytes .. "M",
  }
end

describe("a size", function()
  local world = World.per_spec()

  local function size_of(name, ...)
    world:create(name, ...)
    local machine = world:machine(name)
    return { machine.cpus, machine.memory }
  end

  it("comes from a tier, by --size or --tier", function()
    assert.same({ 2, 1 * GIB }, size_of("a", "--size", "small"))
    assert.same({ 4, 2 * GIB }, size_of("b", "--tier", "medium"))
    assert.same({ 8, 4 * GIB }, size_of("c", "--size=large"))
  end)

  it("is overridden field by field", function()
    assert.same({ 1, 2 * GIB }, size_of("a", "--size", "medium", "--cpus", "1"))
    assert.same({ 4, 1536 * MIB }, size_of("b", "--memory", "1536M", "--size", "medium"))
  end)

  it("is no limit when none is given", function()
    local size = size_of("box")
    assert.not_equal("number", type(size[1]))
    assert.not_equal("number", type(size[2]))
    expect.output(expect.success(world:host({ "nproc" })), world:run({ "nproc" }, { on = "box" }))
  end)

  it("is refused for a machine below 1G, or from an ephemeral tier", function()
    local function create(...)
      return world:pcsh({ "create", "host", "box", ... })
    end
    expect.refusal(create("--size", "micro"), "micro", "1G", "small")
    expect.refusal(create("--size", "tiny", "--memory", "2G"), "tiny")
    expect.refusal(create("--memory", "1023M"), "1G")
    assert.same({}, world:machines())
    expect.success(create("--memory", "1G"))
  end)

  it("is refused for an ephemeral run below 200M", function()
    expect.refusal(world:run({ "true" }, { flags = { "--memory", "199M" } }), "200M")
    expect.success(world:run({ "true" }, { flags = { "--memory", "200M" } }))
  end)

  it("may be any tier for an ephemeral run", function()
    for _, tier in ipairs({ "micro", "tiny", "small", "medium", "large" }) do
      expect.output("ran\n", world:run({ "echo", "ran" }, { flags = { "--size", tier } }))
    end
  end)

  it("is ignored, with a note, on a run in a machine", function()
    world:create("box")
    local result = world:run(allocate(300), { on = "box", flags = { "--size", "micro" } })
    expect.mentions(expect.exit(0, result).stderr, "pcsh:", "ignor")
  end)

  it("limits the CPUs that the command sees", function()
    expect.output("1\n", world:run({ "nproc" }, { flags = { "--size", "micro" } }))
    world:create("box", "--cpus", "1")
    expect.output("1\n", world:run({ "nproc" }, { on = "box" }))
  end)

  describe("#cgroup where a cgroup is writable", function()
    it("ends a command that outgrows it, and pcsh says so #root", function()
      local result = expect.exit(137, world:run(allocate(300), { flags = { "--size", "micro" } }))
      expect.mentions(result.stderr, "pcsh:", "memory", "256M")
    end)

    it("tells of a child that outgrew it, although the command succeeds", function()
      local options = { flags = { "--size", "micro" }, args = allocate(300) }
      local result = expect.exit(0, world:sh('"$@" | cat', options))
      expect.mentions(result.stderr, "out of memory", "a process was killed", "256M")
    end)

    it("lets the same command through, silently, when it is large enough", function()
      local result = expect.exit(0, world:run(allocate(300), { flags = { "--size", "tiny" } }))
      assert.equal("", result.stderr)
    end)

    it("counts the files in an ephemeral run's /tmp, and pcsh says so", function()
      local command = { "dd", "if=/dev/zero", "of=/tmp/big", "bs=64K", "count=4800" }
      local result = expect.exit(137, world:run(command, { flags = { "--size", "micro" } }))
      expect.mentions(result.stderr, "out of memory", "256M")
    end)

    it("is what Node sizes its heap for, and can't be changed from inside #root #node", function()
      -- Debian 12's is too old for cgroup v2.
      world.env.PATH = require("luv").fs_realpath(".tools/node") .. "/bin:" .. world.env.PATH
      local script = [[
        for limit in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
          [ ! -e $limit ] || { ! echo 400M >$limit && ! mkdir ${limit%/*}/new; } || exit
        done
        ! mkdir /sys/fs/cgroup/new && node -p 'String(process.constrainedMemory())']]
      expect.output(512 * MIB .. "\n", world:sh(script, { flags = { "--size", "tiny" } }))
      world:create("box", "--size", "small")
      expect.output(GIB .. "\n", world:sh(script, { on = "box" }))
      expect.output("", world:run({ "ls", "-A", "/sys/fs/cgroup" }))
    end)

    it("is what Java sizes its heap for, with cgroup v2 alone", function()
      local command = { "java", "-XX:+PrintFlagsFinal", "-version" }
      local flags = expect.exit(0, world:run(command, { flags = { "--size", "tiny" } })).stdout
      local is_fitted = tonumber(flags:match(" MaxHeapSize += (%d+)")) == 128 * MIB
      assert.equal(files.exists("/sys/fs/cgroup/cgroup.controllers"), is_fitted)
    end)

    it("puts a quota on the command's CPU time", function()
      local sleeper = world:sleeper()
      world:spawn(world:run_argv(sleeper.argv, { flags = { "--cpus", "1" } }))
      local own = require("pcsh.backends.native.cgroup_hierarchy").find(sleeper:await(1)[1])
      local quota = own.cpu and own.cpu .. "/cpu.cfs_quota_us" or own.unified .. "/../cpu.max"
      assert.equal("100000", files.read(quota):match("%d+"))
    end)

    it("is enforced for root without systemd #root_only", function()
      local options = { flags = { "--size", "micro" }, via = hosts.without_systemd }
      expect.mentions(expect.exit(137, world:run(allocate(300), options)).stderr, "out of memory")
    end)

    it("is named as enforced by status", function()
      assert.matches("yes +sizes +cgroup v%d", expect.success(world:pcsh({ "status" })))
    end)

    it("is not blamed for another kill", function()
      local result = world:sh("kill -9 $$", { flags = { "--size", "micro" } })
      expect.omits(expect.exit(137, result).stderr, "memory")
    end)

    it("is reported by the tool when it ended the command", function()
      local request = { action = "run", image = "host", memory = "200M", command = allocate(250) }
      local answer = world:tool(request)
      assert.is_false(answer.ok)
      assert.is_true(answer.details.outOfMemory)
      assert.equal(137, answer.details.exitCode)
    end)

    it("holds in a restarted machine, which outlives the command that it ends", function()
      world:create("box", "--size", "small")
      expect.success(world:pcsh({ "stop", "box" }))
      local result = expect.exit(137, world:run(allocate(1100), { on = "box" }))
      expect.mentions(result.stderr, "memory", "1G")
      assert.equal("running", world:machine("box").status)
      expect.omits(expect.exit(137, world:sh("kill -9 $$", { on = "box" })).stderr, "memory")
    end)

    it("leaves a machine room to run when /dev is full", function()
      world:create("box", "--size", "small")
      for _, file in ipairs({ "/dev/shm/big", "/dev/big" }) do
        local fill = { "dd", "if=/dev/zero", "of=" .. file, "bs=1M", "count=1100" }
        expect.mentions(expect.failure(world:run(fill, { on = "box" })).stderr, "No space left")
        expect.success(world:run({ "rm", file }, { on = "box" }))
      end
    end)

    it("lets a machine run under require_limits", function()
      world:create("box", "--size", "small")
      config.user(world, "pcsh.policy({ require_limits = true })")
      expect.success(world:run({ "true" }, { on = "box" }))
      local record = world.state .. "/machines/box/runtime.json"
      assert(os.rename(record, record .. ".aside"))
      expect.refusal(world:run({ "true" }, { on = "box" }), "requires limits")
      assert(os.rename(record .. ".aside", record))
    end)
  end)

  describe("where no cgroup is writable", function()
    it("is not enforced: pcsh warns, runs, and still limits the CPUs", function()
      local options = { flags = { "--size", "micro" }, via = hosts.without_cgroups }
      local result = world:run({ "nproc" }, options)
      expect.output("1\n", result)
      expect.mentions(result.stderr, "pcsh:", "not", "enforce")
    end)

    it("refuses under require_limits, also in a machine that runs already", function()
      local options = { on = "box", via = hosts.without_cgroups }
      expect.exit(0, world:pcsh({ "create", "host", "box", "--size", "small" }, options))
      expect.success(world:run({ "true" }, { on = "box" }))
      config.user(world, "pcsh.policy({ require_limits = true })")
      expect.refusal(world:run({ "true" }, { on = "box" }), "requires limits", "pcsh stop box")
      local ephemeral = { flags = { "--size", "micro" }, via = hosts.without_cgroups }
      expect.refusal(world:run({ "true" }, ephemeral), "requires limits")
    end)

    it("draws no warning when none was asked for", function()
      local result = world:run({ "true" }, { via = hosts.without_cgroups })
      assert.equal("", expect.exit(0, result).stderr)
    end)
  end)
end)
