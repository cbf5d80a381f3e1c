local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

-- Each prints "ok" or the name of the errno.
local function system_call(expression)
  local script = [[
import ctypes, errno, os, termios
libc = ctypes.CDLL(None, use_errno=True)
print("ok" if %s >= 0 else errno.errorcode[ctypes.get_errno()])]]
  return { "python3", "-ISc", script:format(expression) }
end

-- It undoes a mount that succeeds.
local MOUNT =
  system_call([[(libc.mount(b"none", b".", b"tmpfs", 0, None) or libc.umount2(b".", 2))]])
local NUMBERED = "libc.syscall({'x86_64': %d, 'aarch64': %d}[os.uname().machine], %s)"
-- Each is a mistake that the kernel names before it asks for any right. Then the filter's answer.
local FILTERED = {
  { [[libc.mount(b"none", b"missing", b"tmpfs", 0, None)]], "ENOENT", "EPERM" },
  { "libc.setns(-1, 0)", "EBADF", "EPERM" },
  { "libc.socket(16, 99, 0)", "EINVAL", "EINVAL" },
  { "libc.socket(17, 99, 0)", "EINVAL", "EAFNOSUPPORT" },
  { NUMBERED:format(56, 220, "0x10000200, 0, 0, 0, 0"), "EINVAL", "EPERM" }, -- clone
  { NUMBERED:format(435, 435, "0, 0"), "EINVAL", "ENOSYS" }, -- clone3
  { NUMBERED:format(250, 219, "-1"), "ENOTSUP", "EPERM" }, -- keyctl
  { "libc.ioctl(-1, ctypes.c_ulong(0x50009417), 0)", "EBADF", "EPERM" }, -- a Btrfs snapshot
  { "libc.ioctl(-1, ctypes.c_ulong(0xc0406618), 0)", "EBADF", "EPERM" }, -- removing fscrypt's key
  { "libc.ioctl(-1, ctypes.c_ulong(0x40806685), 0)", "EBADF", "EPERM" }, -- enabling verity
  { "libc.fcntl(-1, 1040, 0)", "EBADF", "EPERM" }, -- F_SETDELEG
}
local UNSHARE_USER = system_call("libc.unshare(0x10000000)")
local TYPE_A_KEY = system_call([[libc.ioctl(0, ctypes.c_ulong(termios.TIOCSTI), b" ")]])
-- The kernel reads only the low half of the request, so a filter must do the same.
local TYPE_A_KEY_WIDE =
  system_call([[libc.ioctl(0, ctypes.c_ulong(termios.TIOCSTI | 1 << 32), b" ")]])

for _, on in ipairs(World.TARGETS) do
  describe("the command, " .. on.label, function()
    local world = World.per_spec()

    local function status_field(name)
      local status = expect.success(world:run({ "cat", "/proc/self/status" }, { on = on }))
      return status:match("\n" .. name .. ":%s*(%S+)")
    end

    it("is not pid 1", function()
      assert.is_true(tonumber(expect.success(world:sh("echo $$", { on = on }))) > 1)
    end)

    it("has no capabilities, can gain no privileges, and runs under seccomp", function()
      assert.matches("^0+$", status_field("CapEff"))
      assert.matches("^0+$", status_field("CapPrm"))
      assert.matches("^0+$", status_field("CapBnd"))
      assert.equal("1", status_field("NoNewPrivs"))
      assert.equal("2", status_field("Seccomp"))
    end)

    it("is the user who ran pcsh #root", function()
      expect.output(expect.success(world:host({ "id", "-un" })), world:sh("id -un", { on = on }))
    end)

    it("can set its children's limits, and not those of pcsh's processes #root", function()
      local script = [[
        sleep 9 & prlimit --pid $! --nofile=9 && kill $! || exit
        for id in 1 $(ls /proc/$PPID/task); do prlimit --pid $id --core=0 2>&- && echo $id; done
        prlimit --pid 1 --core --raw --noheadings -o resource]]
      expect.output("CORE\n", world:sh(script, { on = on }))
    end)

    it("is refused a seccomp listener by the filter, which outlasts the broker", function()
      local seccomp = NUMBERED:format(317, 277, "1, %d, 0")
      -- With no program to load, the kernel's own answer is EFAULT.
      expect.output("EFAULT\n", world:run(system_call(seccomp:format(0)), { on = on }))
      expect.output("EBUSY\n", world:run(system_call(seccomp:format(8)), { on = on }))
    end)

    it("can't take the name server's place, but can serve names beside it", function()
      local script = [[
import errno, socket
for address in "127.0.0.53", "127.0.0.1":
    try: print(socket.socket(type=socket.SOCK_DGRAM).bind((address, 53)))
    except OSError as error: print(errno.errorcode[error.errno])]]
      expect.output("EADDRINUSE\nNone\n", world:run({ "python3", "-ISc", script }, { on = on }))
    end)

    it("can't mount #root", function()
      expect.output(
        "ok\n",
        world:host(MOUNT, { via = { "unshare", "--map-root-user", "--mount" } })
      )
      expect.output("EPERM\n", world:run(MOUNT, { on = on }))
    end)

    it("is stopped by the filter, and not just for want of a right", function()
      for _, probe in ipairs(FILTERED) do
        expect.output(probe[2] .. "\n", world:host(system_call(probe[1])))
        expect.output(probe[3] .. "\n", world:run(system_call(probe[1]), { on = on }))
      end
    end)

    it("can't make a user namespace #root", function()
      expect.output("ok\n", world:host(UNSHARE_USER))
      expect.output("EPERM\n", world:run(UNSHARE_USER, { on = on }))
    end)

    it("can't type into its terminal #root", function()
      for _, probe in ipairs({ TYPE_A_KEY, TYPE_A_KEY_WIDE }) do
        -- A kernel built without the call answers EIO.
        expect.mentions(expect.success(world:terminal(probe):wait()), { "ok", "EIO" })
        expect.output("EPERM\n", world:terminal(world:run_argv(probe, { on = on })):wait())
      end
    end)

    it("inherits no descriptor but its three streams #root", function()
      local via = { "sh", "-c", 'exec "$@" 7<"$HOME"', "sh" }
      local list = { "ls", "/proc/self/fd" } -- 3 is ls reading that folder
      expect.mentions(expect.success(world:host(list, { via = via })), "\n7\n")
      expect.output("0\n1\n2\n3\n", world:run(list, { on = on, via = via }))
    end)

    it("can't see the host's processes #root", function()
      local sleeper = world:sleeper()
      world:spawn(sleeper.argv)
      local search = { "sh", "-c", 'cat "/proc/$0/cmdline"; true', tostring(sleeper:await(1)[1]) }
      expect.mentions(expect.success(world:host(search)), sleeper.duration)
      expect.omits(expect.success(world:run(search, { on = on })), sleeper.duration)
    end)

    it("can't reach the host's files through a process of pcsh's #root", function()
      local secret = files.write(world.home .. "/diary", "secret")
      local script =
        'cat /proc/$1/root"$2" /proc/$1/cwd/../diary /proc/$1/fd/*"$2" 2>/dev/null; true'
      local from_host = { "sh", "-c", "exec 7</; " .. script, "sh", "self", secret }
      expect.output("secretsecretsecret", world:host(from_host))
      expect.output("", world:sh(script, { on = on, args = { "[0-9]*", secret } }))
    end)

    it("can't write the host's files through a descriptor of pcsh's #root", function()
      local diary = files.write(world.home .. "/notes/diary", "kept")
      local script = [[
        for link in /proc/$1/root /proc/$1/fd/* /proc/$1/task/*/fd/*; do
          (echo spoilt >"$link$2") 2>/dev/null
        done; true]]
      expect.success(world:sh(script, { on = on, args = { "[0-9]*", diary } }))
      assert.equal("kept", files.read(diary))
      expect.success(world:host({ "sh", "-c", script, "sh", "self", diary }))
      assert.equal("spoilt\n", files.read(diary))
    end)
  end)
end

describe("two runs in one machine", function()
  local world = World.per_spec()

  it("can't read each other's projects, by path or through /proc #root", function()
    local secret = files.write(world.project .. "/plans", "secret")
    local sleeper = world:sleeper()
    world:spawn(world:run_argv(sleeper.argv, { on = "dev" }))
    sleeper:await(1)

    local script = 'cat "$1" /proc/[0-9]*/root"$1" /proc/[0-9]*/cwd/plans 2>/dev/null; true'
    local options = { on = "dev", args = { secret } }
    expect.mentions(expect.success(world:sh(script, options)), "secret")
    options.cwd = files.mkdir(world.home .. "/other-project")
    expect.output("", world:sh(script, options))
  end)

  it("can't write each other's projects through /proc #root", function()
    local plans, sleeper = files.write(world.project .. "/plans", "kept"), world:sleeper()
    world:spawn(world:run_argv(sleeper.argv, { on = "dev" }))
    sleeper:await(1)
    local own = files.write(world.home .. "/other/plans", "mine")
    local script = [[
      for folder in /proc/[0-9]*; do echo spoilt | dd conv=nocreat of="$folder/cwd/plans"; done]]
    world:sh(script, { on = "dev", cwd = world.home .. "/other" })
    assert.equal("kept", files.read(plans))
    assert.equal("spoilt\n", files.read(own))
  end)
end)
