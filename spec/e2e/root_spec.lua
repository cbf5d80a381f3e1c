local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local tar = require("support.tar")
local uv = require("luv")

local SETUID_AND_SETGID = tonumber("6000", 8)

describe("#root_only what a chroot has left mounted in root's project", function()
  local world = World.per_spec()

  it("is hidden if it is the kernel's, and shared otherwise", function()
    local mounting = 'mkdir -p "a b/proc" data; mount -t proc proc "a b/proc";'
      .. ' mount -t tmpfs none data; touch data/file; exec "$@"'
    local options = { via = { "unshare", "--mount", "sh", "-ec", mounting, "sh" } }
    local script = 'for path in "a b/proc/sys/kernel/core_pattern" data/file; do'
      .. ' test -w "$path" && echo "${path##*/}"; done'
    expect.output("core_pattern\nfile\n", world:host({ "sh", "-c", script }, options))
    expect.output("file\n", world:sh(script, options))
  end)
end)

for _, on in ipairs(World.TARGETS) do
  describe("#root_only when root runs pcsh, the command " .. on.label, function()
    local world = World.per_spec()

    it("can't read the system's secrets", function()
      local count = { "sh", "-c", "head -qc 1 /etc/shadow /etc/gshadow 2>/dev/null | wc -c" }
      expect.output("2\n", world:host(count))
      expect.output("0\n", world:run(count, { on = on }))
    end)

    it("finds the kernel's settings read-only", function()
      local script = 'for path; do test -w "$path" && echo "$path"; done; true'
      local paths = { "/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger", "/sys/kernel" }
      local writable = World.join({ "sh", "-c", script, "sh" }, paths)
      expect.mentions(expect.success(world:host(writable)), paths[1])
      expect.output("", world:run(writable, { on = on }))
    end)

    it("can't leave a setuid or setgid file in the project", function()
      local script = [[
import contextlib, os
for name in "plain", "by-chmod", "by-fchmod", "setgid":
    open(name, "w").close()
for attempt in (
    lambda: os.chmod("plain", 0o751),
    lambda: os.chmod("by-chmod", 0o4700),
    lambda: os.fchmod(os.open("by-fchmod", os.O_RDONLY), 0o4700),
    lambda: os.chmod("setgid", 0o2710),
    lambda: os.open("by-open", os.O_CREAT | os.O_WRONLY, 0o4700),
    lambda: os.mknod("by-mknod", 0o104700),
):
    with contextlib.suppress(PermissionError):
        attempt()]]

      local function special_files(folder)
        local names = {}
        for _, name in ipairs(files.list(folder)) do
          if uv.fs_stat(folder .. "/" .. name).mode & SETUID_AND_SETGID ~= 0 then
            table.insert(names, name)
          end
        end
        return names
      end

      local control = files.mkdir(world.root .. "/control")
      expect.success(world:host({ "python3", "-ISc", script }, { cwd = control }))
      assert.equal(5, #special_files(control))

      expect.success(world:run({ "python3", "-ISc", script }, { on = on }))
      assert.same({}, special_files(world.project))
      assert.equal(tonumber("100751", 8), uv.fs_stat(world.project .. "/plain").mode)
    end)

    it("has openat2 only while the broker writes all that is shared", function()
      local script = [[
import ctypes, errno, os, struct
libc = ctypes.CDLL(None, use_errno=True)
for mode in 0o700, 0o4700:
    how = struct.pack("QQQ", os.O_CREAT | os.O_WRONLY, mode, 0)
    file = libc.syscall(437, -100, b"%o" % mode, how, ctypes.c_size_t(24))
    print("made" if file >= 0 else errno.errorcode[ctypes.get_errno()])]]
      local command = { "python3", "-ISc", script }
      expect.output("made\nEPERM\n", world:run(command, { on = on }))
      local flags = { "--allow-write", files.mkdir(world.home .. "/out") }
      expect.output("ENOSYS\nENOSYS\n", world:run(command, { on = on, flags = flags }))
    end)

    it("can't rewrite a setuid file through a mapping and keep its bit", function()
      local script = 'import mmap; f = open("tool", "r+b"); mmap.mmap(f.fileno(), 0)[:3] = b"new"'
      local function mode_after(run)
        local tool = files.write(world.project .. "/tool", "old", "4700")
        expect.success(run(world, { "python3", "-ISc", script }, { on = on }))
        assert.equal("new", files.read(tool))
        return uv.fs_stat(tool).mode & SETUID_AND_SETGID
      end
      assert.not_equal(0, mode_after(world.host))
      assert.equal(0, mode_after(world.run))
    end)

    it("can't let everyone run a setuid or setgid file, by an ACL", function()
      local script = [[
import os, struct
entries = b"".join(struct.pack("<HHi", tag, 7, -1) for tag in (1, 4, 32))
for file in "by-path", os.open("by-descriptor", os.O_WRONLY):
    os.setxattr(file, "system.posix_acl_access", struct.pack("<I", 2) + entries)]]
      local function modes_after(run)
        local first = files.write(world.project .. "/by-path", "text", "4700")
        local second = files.write(world.project .. "/by-descriptor", "text", "2664")
        expect.success(run(world, { "python3", "-ISc", script }, { on = on }))
        return ("%o %o"):format(uv.fs_stat(first).mode, uv.fs_stat(second).mode)
      end
      assert.equal("104777 102777", modes_after(world.host))
      assert.equal("100777 100777", modes_after(world.run))
    end)

    it("can't let everyone run a file that has capabilities", function()
      local give = 'import os, struct; os.setxattr("tool", "security.capability",'
        .. ' struct.pack("<5I", 2 << 24, 1, 0, 0, 0))'
      local list = 'import os; print("security.capability" in os.listxattr("tool"))'
      local function is_capable_after(run)
        files.write(world.project .. "/tool", "text", "700")
        expect.success(world:host({ "python3", "-ISc", give }))
        expect.success(run(world, { "chmod", "755", "tool" }, { on = on }))
        return expect.success(world:host({ "python3", "-ISc", list }))
      end
      assert.equal("True\n", is_capable_after(world.host))
      assert.equal("False\n", is_capable_after(world.run))
    end)

    -- To the modes that they have, so that nothing changes if the guard fails.
    it("can't change the mode of the host's /dev/null, or of a file in /proc", function()
      local script = [[
chmod --reference /dev/null /dev/stdin && echo null
chmod --reference /proc/meminfo /proc/meminfo && echo proc; head -c 8 /proc/meminfo]]
      local via = { "sh", "-c", 'exec "$@" </dev/null', "sh" }
      assert.equal("null\nproc\nMemTotal", world:host({ "sh", "-c", script }, { via = via }).stdout)
      assert.equal("MemTotal", world:sh(script, { on = on, via = via }).stdout)
    end)

    it("can't read what the kernel shows only to root", function()
      local script = "find /proc/[a-km-r]* /proc/[t-z]* /proc/slabinfo /sys/firmware -type f"
        .. " ! -perm -o=r -perm -u=r -print -quit 2>/dev/null; true"
      assert.not_equal("", expect.success(world:host({ "sh", "-c", script })))
      expect.output("", world:sh(script, { on = on }))
    end)

    it("can't make a device in the project", function()
      local function make_null(name)
        return { "mknod", name, "c", "1", "3" }
      end
      expect.success(world:host(make_null("outside")))
      expect.failure(world:run(make_null("inside"), { on = on }))
      assert.same({ "outside" }, files.list(world.project))
    end)
  end)
end

describe("#root_only when root runs pcsh in an image", function()
  local world = World.per_spec()

  it("an archive's setuid file unpacks there, and not in the project", function()
    files.write(world.project .. "/a.tar", tar.of({ { "tool", "text", mode = "4755" } }))
    local script = "tar -xf a.tar -C /bin && stat -c %a /bin/tool && cat /bin/tool; tar -xf a.tar"
    local result = world:sh(script, { on = images.busybox(world.root .. "/image").target })
    assert.equal("4755\ntext", expect.failure(result).stdout)
    assert.same({ "a.tar" }, files.list(world.project))
  end)
end)

describe("#root_only root under sudo", function()
  local world = World.per_spec()
  local OTHER = 4321

  local function with_accounts(text)
    local passwd = files.write(world.root .. "/passwd", text)
    local script = 'mount --no-mtab --bind "$0" /etc/passwd && exec "$@"'
    return { "unshare", "--mount", "sh", "-c", script, passwd }
  end

  it("takes the user's checkout for a project, with git, and never their home", function()
    local home = files.mkdir(world.root .. "/users-home")
    local accounts = ("root:x:0:0::%s:/bin/sh\nuser:x:%d:0::%s:/bin/sh\n"):format(
      world.home,
      OTHER,
      home
    )
    local options = { via = with_accounts(accounts), env = { SUDO_UID = tostring(OTHER) } }
    local key = files.write(home .. "/.ssh/id", "secret")
    expect.success(world:host({ "git", "init", "-q", home .. "/app" }))
    expect.success(world:host({ "chown", "-R", OTHER .. ":" .. OTHER, home }))
    options.cwd = home .. "/app"
    expect.output("", world:run({ "git", "status", "-s" }, options))
    options.cwd = home
    expect.mentions(expect.failure(world:run({ "cat", key }, options)).stderr, "not a project")
  end)

  it("never takes its account's home for a project, whatever HOME is", function()
    local own = files.mkdir(world.root .. "/roots-home")
    local key = files.write(own .. "/.ssh/id", "secret")
    local options = { via = with_accounts(("root:x:0:0::%s:/bin/sh\n"):format(own)), cwd = own }
    expect.mentions(expect.failure(world:run({ "cat", key }, options)).stderr, "not a project")
  end)

  it("keeps its store in its own home, and leaves nothing of root's in the user's", function()
    local own = files.mkdir(world.root .. "/roots-home")
    local options = {
      via = with_accounts(("root:x:0:0::%s:/bin/sh\n"):format(own)),
      env = { XDG_DATA_HOME = false },
    }
    expect.success(world:host({ "chown", "-R", OTHER .. ":" .. OTHER, world.home }))
    expect.success(world:pcsh({ "run", "--", "true" }, options))
    assert.same({ "dev@builtin" }, files.list(own .. "/.local/share/pcsh/machines"))
    expect.success(world:pcsh({ "remove", "dev", "--force" }, options))
    expect.output("", world:host({ "find", world.home, "-user", "0" }))
  end)

  it("stays with the user's store while that holds anything of root's", function()
    local own = files.mkdir(world.root .. "/roots-home")
    local options = {
      via = with_accounts(("root:x:0:0::%s:/bin/sh\n"):format(own)),
      env = { XDG_DATA_HOME = false },
      on = "dev",
    }
    expect.success(world:sh("echo kept >~/note", options))
    expect.success(world:host({ "chown", OTHER, world.home .. "/.local/share/pcsh" }))
    expect.output("kept\n", world:sh("cat ~/note", options))
    local note = files.write(world.home .. "/papers/note", "granted\n")
    expect.success(world:pcsh({ "allow", "read", note }, options))
    expect.success(world:pcsh({ "remove", "dev", "--force" }, options))
    options.on = nil
    expect.output("granted\n", world:run({ "cat", note }, options))
  end)
end)

describe("#root_only a machine that began before its user had a group", function()
  local world = World.per_spec("/tmp")

  it("says to stop it, where a run can't start without that", function()
    local shared = files.mkdir(world.root .. "/shared")
    local set_up = 'chmod 755 "$1"; chown -R 12345:12345 "$1"; chown 0:12346 "$2"; chmod 770 "$2"'
    expect.success(world:host({ "sh", "-ec", set_up, "sh", world.root, shared }))
    local function as_user(groups, cwd)
      local via = { "setpriv", "--reuid=12345", "--regid=12345", groups }
      return { on = "dev", cwd = cwd, via = via }
    end
    local member = as_user("--groups=12346", shared)
    expect.success(world:run({ "true" }, as_user("--clear-groups")))
    expect.refusal(world:run({ "true" }, member), "lack a group", "pcsh stop dev")
    expect.success(world:pcsh({ "stop", "dev" }, member))
    expect.success(world:run({ "true" }, member))
    expect.success(world:pcsh({ "remove", "dev", "--force" }, member))
  end)
end)
