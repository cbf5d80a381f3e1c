local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local SETUID_AND_SETGID = tonumber("6000", 8)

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

describe("#root_only root with another user's home", function()
  local world = World.per_spec()
  local OTHER = 4321

  it("keeps its store in its own, and leaves nothing of root's in that one", function()
    local own = files.mkdir(world.root .. "/roots-home")
    local passwd = files.write(world.root .. "/passwd", ("root:x:0:0::%s:/bin/sh\n"):format(own))
    local with_passwd = 'mount --no-mtab --bind "$0" /etc/passwd && exec "$@"'
    local options = {
      via = { "unshare", "--mount", "sh", "-c", with_passwd, passwd },
      env = { XDG_DATA_HOME = false },
    }
    expect.success(world:host({ "chown", "-R", OTHER .. ":" .. OTHER, world.home }))
    expect.success(world:pcsh({ "run", "--", "true" }, options))
    assert.same({ "dev@builtin" }, files.list(own .. "/.local/share/pcsh/machines"))
    expect.success(world:pcsh({ "remove", "dev", "--force" }, options))
    expect.output("", world:host({ "find", world.home, "-user", "0" }))
  end)
end)
