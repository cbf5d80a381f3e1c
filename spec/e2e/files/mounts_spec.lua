local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local policy = require("support.policy")

describe("a mount beneath the project", function()
  local world = World.per_spec()

  it("is written like the rest of it", function()
    local via = hosts.after("mkdir data; mount -n -t tmpfs none data; echo old >data/file")
    local script = "cd data && echo new >>file && mkdir a && mv file a && cat a/file"
    expect.output("old\nnew\n", world:sh(script, { via = via }))
  end)

  it("is not written if it is a chroot's /proc", function()
    local via = hosts.after("mkdir -p rootfs/proc; mount -n --rbind /proc rootfs/proc")
    local script = "for file in rootfs/proc/[0-9]*/comm; do (: 1<>$file) 2>&- && exit; done; exit 1"
    expect.success(world:host({ "sh", "-c", script }, { via = via }))
    expect.exit(1, world:sh(script, { via = via }))
  end)

  it("stops an openat2 that must stay on its mount, also at the last name", function()
    local script = [[
import ctypes, os, struct
OPENAT2, AT_FDCWD, NO_XDEV = 437, -100, 1
libc = ctypes.CDLL(None, use_errno=True)
for name in b"plain", b"mounted":
    how = struct.pack("QQQ", os.O_WRONLY | os.O_TRUNC, 0, NO_XDEV)
    opened = libc.syscall(OPENAT2, AT_FDCWD, name, how, ctypes.c_size_t(len(how))) >= 0
    print("opened" if opened else os.strerror(ctypes.get_errno()))]]
    local via = hosts.after("echo old | tee plain mounted >other; mount -n --bind other mounted")
    local result = world:run({ "python3", "-ISc", script }, { via = via })
    expect.output("opened\nInvalid cross-device link\n", result)
    assert.equal("old\n", files.read(world.project .. "/other"))
  end)

  -- The run does `before`, the host does `change`, the run does `after`, and prints what the host's
  -- `look` then prints.
  local function change_mid_run(steps)
    local wait = "wait_for() { until [ -e $1 ]; do sleep 0.01; done; }\n"
    local meanwhile = [[
      mount --make-rshared /; %s
      (wait_for up; %s; touch changed; wait_for tried; (%s) >list; mv list found) &]]
    local script = "%s; touch up; wait_for changed; %s; touch tried; wait_for found; cat found"
    local via = hosts.after(wait .. meanwhile:format(steps.set_up, steps.change, steps.look))
    return world:sh(wait .. script:format(steps.before, steps.after), { via = via })
  end

  it("is not written if the host has made it since the run began", function()
    local result = change_mid_run({
      set_up = "mkdir late",
      before = "touch late/early",
      change = "mount -n -t tmpfs none late",
      after = 'touch late/plain "late/x (deleted)"; rm -f late/early || echo failed',
      look = 'echo "found: $(ls late)"',
    })
    assert.equal("failed\nfound: \n", result.stdout)
    expect.mentions(result.stderr, "Stale file handle")
    assert.same({ "early" }, files.list(world.project .. "/late"))
  end)

  it("is not written if it is a file that the host has mounted since", function()
    local elsewhere = files.write(world.home .. "/elsewhere", "old\n")
    local result = change_mid_run({
      set_up = "touch late",
      before = "echo early >late",
      change = "mount -n --bind ~/elsewhere late",
      after = "echo new >late",
      look = "cat late",
    })
    assert.same({ "old\n", "old\n" }, { result.stdout, files.read(elsewhere) })
    assert.equal("early\n", files.read(world.project .. "/late"))
  end)

  it("does not pass its changes to the files beneath once the host has unmounted it", function()
    local beneath = files.write(world.project .. "/data/file", "beneath\n")
    local result = change_mid_run({
      set_up = "mount -n -t tmpfs none data; echo old >data/file",
      before = "echo new >data/file",
      change = "umount -n -l data",
      after = "cat data/file; echo newer >data/file; rm data/file; mv data/file moved",
      look = "cat data/file",
    })
    assert.same({ "new\nbeneath\n", "beneath\n" }, { result.stdout, files.read(beneath) })
    expect.mentions(result.stderr, "Stale file handle")
  end)
end)

describe("a project on sshfs", function()
  local world = World.per_spec()

  local function link_out(options)
    files.mkdir(world.home .. "/served/app")
    files.write(world.home .. "/secret", "secret")
    local script = 'cd ~/remote/app; "$0" run --image host -- sh -c "ln -s ~/secret out; cat out"'
    return world:host({ "sh", "-c", script, World.PCSH }, { via = hosts.with_sshfs(options) })
  end

  it("takes links, which lead to nothing that is hidden", function()
    assert.equal("", expect.failure(link_out("passive")).stdout)
    assert.same({ "out" }, files.list(world.home .. "/served/app"))
  end)

  it("takes no folder there that is made mid-run, if the mount follows links", function()
    files.write(world.home .. "/secret", "secret")
    policy.rules(world, { allow_write = { "~/remote/out" } })
    local script = "mkdir ~/remote/out; ln -s ~/secret ~/remote/out/link; cat ~/remote/out/link"
    local result = world:sh(script, { via = hosts.with_sshfs("passive,follow_symlinks") })
    assert.equal("", expect.failure(result).stdout)
    expect.mentions(result.stderr, "`follow_symlinks`")
    assert.same({}, files.list(world.home .. "/served/out"))
  end)

  it("is refused if the mount follows links by itself", function()
    expect.refusal(link_out("passive,follow_symlinks"), "`follow_symlinks`")
    assert.same({}, files.list(world.home .. "/served/app"))
  end)
end)
