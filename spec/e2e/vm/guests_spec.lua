-- A boot takes seconds, so each spec here asks several things of one guest.
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")
local vm = require("support.vm")

local ON_VM = { "--backend", "vm" }

describe("a guest #kernel", function()
  local world = vm.world()

  local function sh(script, ...)
    return world:sh(script, { on = "box", args = { ... } })
  end

  local function create(image, ...)
    expect.success(world:pcsh(World.join({ "create", image, "box", ... }, ON_VM)))
  end

  it("boots afresh after pcsh was killed during a boot", function()
    create("host")
    expect.success(world:pcsh({ "stop", "box" }))
    local run = world:spawn(world:run_argv({ "true" }, { on = "box" }))
    poll.until_true("QEMU to start", function()
      return vm.qemus(world)[1]
    end)
    run:kill("sigkill")
    run:wait()
    expect.output("again\n", sh("echo again"))
  end)

  it("has its own kernel, the image, its size and the file policy, until it stops #root", function()
    files.write(world.home .. "/.ssh/id", "secret")
    local layer = { { "etc/" }, { "etc/motd", "of the image\n" } }
    create(images.busybox(world.root .. "/app", { layer }).reference, "--size", "small")
    local facts = "uname -r; hostname; id -u; cat /etc/motd; nproc; grep MemTotal /proc/meminfo"
    local said, memory = expect.success(sh(facts)):match("^(.*)MemTotal: *(%d+)")
    assert.equal(vm.kernel_version() .. "\nbox\n0\nof the image\n2\n", said)
    assert.is_true(tonumber(memory) > 900e3 and tonumber(memory) < 1 << 20)

    local tries = 'for f in notes new.pem .env; do echo x >$f && echo $f; done; cat "$1"; exit 0'
    expect.output("notes\n", sh(tries, world.home .. "/.ssh/id"))
    assert.same({ "notes" }, files.list(world.project))

    expect.output("7:8\n", sh("chown 7:8 /etc/motd && stat -c %u:%g /etc/motd"))

    -- The shared tree has nothing of QEMU's, and QEMU has nothing of the image.
    expect.output(
      "etc/motd\n",
      sh("mkdir /raw; mount -o bind / /raw; cd /raw; ls etc/motd; find proc sys dev -mindepth 1")
    )
    local qemu = assert(vm.qemus(world)[1])
    assert.matches("\nNoNewPrivs:\t1\nSeccomp:\t2\n", files.read(("/proc/%d/status"):format(qemu)))
    assert.same({ "ld.so.cache", "resolv.conf" }, files.list(("/proc/%d/root/etc"):format(qemu)))

    expect.success(world:pcsh({ "stop", "box" }))
    assert.is_false(procfs.is_alive(qemu))
  end)

  it("that panics is named as the cause, and the next run boots it again", function()
    create(images.busybox(world.root .. "/app").reference)
    assert.not_equal(uv.os_uname().release, vm.kernel_version())
    local crash = 'test "$(uname -r)" = "$1" && echo kept >/file && echo c >/proc/sysrq-trigger'
    expect.refusal(sh(crash, vm.kernel_version()), "Kernel panic", "boots it again")
    poll.until_true("the machine to show as stopped", function()
      return world:machine("box").status == "stopped"
    end)
    expect.output("kept\n", sh("cat /file"))
  end)

  it("of the smallest tier says when it is out of memory", function()
    local flags = World.join(ON_VM, { "--size", "micro" })
    local result = world:run(
      { "dd", "if=/dev/zero", "of=/dev/null", "bs=180M", "count=1" },
      { flags = flags }
    )
    expect.mentions(expect.exit(137, result).stderr, "out of memory", "--memory")
  end)

  it("leaves no QEMU when pcsh is killed in an ephemeral run", function()
    local run = world:spawn(world:run_argv({ "sleep", "200" }, { flags = ON_VM }))
    local qemu = poll.until_true("QEMU", function()
      return vm.qemus(world)[1]
    end)
    run:kill("sigkill")
    poll.until_true("QEMU to end", function()
      return not procfs.is_alive(qemu)
    end)
  end)
end)
