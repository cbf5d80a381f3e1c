-- A boot takes seconds, so each spec here asks several things of one guest.
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local heartbeat = require("support.heartbeat")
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

  it("can't make a setuid file in the project #root_only", function()
    create("host")
    expect.success(sh("echo >tool && chmod 755 tool && { chmod 4755 tool; :; }"))
    assert.equal(tonumber("100755", 8), uv.fs_stat(world.project .. "/tool").mode)
  end)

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

  it("lets its processes save at a stop, and doesn't wait for one that ignores TERM", function()
    local on_box = { on = "box" }
    local function start(script)
      local run = world:spawn(world:run_argv({ "sh", "-c", script }, on_box))
      run:await_output("ready")
      return run
    end
    local saver = [[(save() { trap "" TERM; sleep 2; echo saved >%s; exit; }
      trap save TERM; echo ready; sleep 600 & wait)]]
    create("host")
    expect.success(start(saver:format("behind") .. " & sleep 1"):wait())
    local attached = start(saver:format("attached"):sub(2, -2))
    local deaf = start('trap "" TERM; echo ready; while :; do sleep 0.3; done')
    local patient = { env = { PCSH_GRACE_MS = "600000" } }
    assert.equal("", expect.exit(0, world:pcsh({ "stop", "box" }, patient)).stderr)
    assert.same({ "attached", "behind" }, files.list(world.project))
    assert.equal("saved\n", files.read(world.project .. "/behind"))
    expect.mentions(expect.exit(125, attached:wait()).stderr, "machine was stopped")
    expect.mentions(expect.exit(125, deaf:wait()).stderr, "machine was stopped")

    start('trap "sleep 600" TERM; echo ready; sleep 600 & wait')
    local hasty = { env = { PCSH_GRACE_MS = "500" } }
    expect.mentions(expect.exit(0, world:pcsh({ "stop", "box" }, hasty)).stderr, "PCSH_GRACE_MS")
    assert.same({}, vm.qemus(world))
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

  it("ends a run that has killed or stopped its supervisor, and no other", function()
    create(images.busybox(world.root .. "/app").reference)
    local beat = 'sh -c "$1" "$2" >/dev/null 2>&1 & until test -s "$2"; do sleep 0.1; done; '
    expect.success(sh(beat, heartbeat.LOOP, "bystander"))
    for _, signal in ipairs({ "KILL", "STOP" }) do
      expect.exit(137, sh(beat .. 'kill -"$2" $PPID; wait', heartbeat.LOOP, signal))
      heartbeat.await_silence(world, signal)
    end
    heartbeat.await_beating(world, "bystander")
  end)

  it("is set up whatever its boot takes, and then has the first run's own rules", function()
    local notes = files.write(world.home .. "/notes", "note\n")
    local steps = '{ { "sh", "-c", "echo set up >~/log" } }'
    local definition = 'pcsh.sandbox("box", { backend = "vm", timeout = %q, setup = %s })'
    require("support.config").user(world, definition:format(poll.timeout(8), steps))
    local options = { on = "box", flags = { "--allow-read", notes } }
    local run = world:spawn(world:run_argv({ "sh", "-c", "cat ~/log ~/notes" }, options))
    local qemu = poll.until_true("QEMU", function()
      return vm.qemus(world)[1]
    end)
    uv.kill(qemu, "sigstop")
    poll.outlast(8)
    uv.kill(qemu, "sigcont")
    assert.equal("set up\nnote\n", expect.exit(0, run:wait()).stdout)
  end)

  it("of the smallest tier says when it is out of memory", function()
    local flags = World.join(ON_VM, { "--size", "micro" })
    local result = world:run(
      { "dd", "if=/dev/zero", "of=/dev/null", "bs=180M", "count=1" },
      { flags = flags }
    )
    expect.mentions(expect.exit(137, result).stderr, "out of memory", "--memory")
  end)

  it("says so too when only a child of the command was killed for memory", function()
    local script = 'dd if=/dev/zero of=/dev/null bs="$1" count=1; exit "$2"'
    local flags = World.join(ON_VM, { "--size", "micro" })
    local spared = expect.exit(0, world:sh(script, { flags = flags, args = { "180M", "0" } }))
    expect.mentions(spared.stderr, "out of memory", "a process was killed")
    create("host", "--memory", "1G")
    expect.mentions(expect.exit(2, sh(script, "940M", "2")).stderr, "out of memory", "or another")
    expect.omits(expect.exit(2, sh("exit 2")).stderr, "out of memory")
  end)

  it("is not made with a rule that it can't enforce", function()
    local config = 'require("pcsh").policy({ filesystem = { allow_sockets = { %q } } })'
    local sockets = files.mkdir(world.root .. "/sockets")
    local file = files.write(world.home .. "/.config/pcsh/init.lua", config:format(sockets))
    expect.refusal(world:pcsh(World.join({ "create", "host", "box" }, ON_VM)), "allow_sockets")
    assert.same({}, world:machines())
    assert(os.remove(file))
    create("host")
  end)

  it("gets the host's CA, and not its soft limits, and says what it can't share", function()
    local options = {
      env = { SSL_CERT_FILE = files.write(world.home .. "/company/ca", "CA\n") },
      via = { "prlimit", "--fsize=65536:unlimited" },
      flags = ON_VM,
    }
    local script = 'cat "$SSL_CERT_FILE"; head -c 100000 /dev/zero >large; wc -c <large'
    -- The first boot unpacks the kernel, which is pcsh's own work.
    expect.success(
      world:pcsh(World.join({ "create", "host", "box" }, ON_VM), { env = options.env })
    )
    expect.output("CA\n100000\n", sh(script))
    local later = { env = { CURL_CA_BUNDLE = options.env.SSL_CERT_FILE } }
    local noted = expect.exit(0, world:pcsh({ "run", "box", "--", "true" }, later))
    expect.mentions(noted.stderr, "CURL_CA_BUNDLE", "pcsh stop box")
    local config = 'require("pcsh").policy({ filesystem = { allow_write = { "~/later" } } })'
    files.write(world.home .. "/.config/pcsh/init.lua", config)
    local result = expect.exit(0, world:sh(script, options))
    assert.equal("CA\n100000\n", result.stdout)
    expect.mentions(result.stderr, world.home .. "/later", "doesn't exist yet")
  end)

  it("keeps what a process has stored to a mapped file when an ephemeral run ends", function()
    local store = [[import mmap, os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
mapped = mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)
mapped[:3] = b"NEW"
print(flush=True)
time.sleep(600)]]
    local stored = files.write(world.project .. "/stored", "old")
    local options = { flags = ON_VM, args = { store, stored } }
    expect.success(world:sh('{ python3 -ISc "$1" "$2" & } | head -n 1', options))
    assert.equal("NEW", files.read(stored))
    files.write(stored, "old")
    local run = world:spawn(world:run_argv({ "python3", "-ISc", store, stored }, { flags = ON_VM }))
    run:await_output("\n")
    run:kill("sigterm")
    run:wait()
    assert.equal("NEW", files.read(stored))
  end)

  it("that is lost in an ephemeral run leaves its output, and what was blocked", function()
    local crash = 'echo said; touch .env; test "$(uname -r)" = "$1" && echo c >/proc/sysrq-trigger'
    local options = {
      on = images.busybox(world.root .. "/app").target,
      flags = World.join(ON_VM, { "--json" }),
      args = { vm.kernel_version() },
    }
    assert.not_equal(uv.os_uname().release, vm.kernel_version())
    local details = expect.json(world:sh(crash, options)).details
    assert.same({ "guest_lost", "said\n" }, { details.code, details.stdout })
    assert.same({ 5, false }, { details.stdoutBytes, details.truncated })
    assert.equal(world.project .. "/.env", details.blocked[1].target)
  end)

  it("ends at an ephemeral run's timeout, though it has had pcsh stop", function()
    local flags = World.join(ON_VM, { "--timeout", "3s" })
    local inner = world:run_argv({ "sh", "-c", "kill -STOP $$" }, { flags = flags })
    local script = '"$@"; echo "status $?"; read -r _; fg'
    local terminal = world:terminal({ "sh", "-mc", script, "sh", table.unpack(inner) })
    terminal:expect("status 148")
    poll.until_true("QEMU to end", function()
      return not vm.qemus(world)[1]
    end)
    terminal:type("\r")
    expect.exit(124, terminal:wait())
  end)

  it("that hangs is ended by Ctrl-C", function()
    local script = 'trap "echo caught" INT; echo ready; while :; do sleep 1; done'
    local terminal = world:terminal(world:run_argv({ "sh", "-c", script }, { flags = ON_VM }))
    terminal:expect("ready")
    terminal:type(terminal.CTRL_C)
    terminal:expect("caught")
    local qemu = assert(vm.qemus(world)[1])
    assert(uv.kill(qemu, "sigstop"))
    poll.until_true("the run to end", function()
      terminal:type(terminal.CTRL_C)
      poll.pause(0.5)
      return not procfs.is_alive(qemu)
    end)
    expect.exit(130, terminal:wait())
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
