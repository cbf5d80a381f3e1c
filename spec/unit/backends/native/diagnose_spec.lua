local World = require("support.world")
local diagnose = require("pcsh.backends.native.diagnose")
local expect = require("support.expect")
local uv = require("luv")

-- Each row: the step, its errno, the code, and words of the message.
local FAILED_STEPS = {
  { { "network" }, "EPERM", "cannot_isolate", "user namespaces" },
  { { "stage", "/dev/pts" }, "EACCES", "cannot_isolate", "user namespaces" },
  { { "lock", "keeper.lock" }, "EAGAIN", "setup_failed", "try again" },
  { { "filesystem", "proc", "/proc" }, "EPERM", "cannot_isolate", "systempaths=unconfined" },
  { { "landlock" }, "EOPNOTSUPP", "cannot_isolate", "lsm=" },
  { { "bind", "/usr", "/usr" }, "ENOSYS", "cannot_isolate", "5.19" },
  { { "newer" }, "EPROTO", "host_error", "pcsh stop" },
  { { "overlay", "userxattr" }, "EINVAL", "setup_failed", "XDG_DATA_HOME" },
  { { "chdir", "/gone" }, "ENOENT", "bad_workdir", '"/gone"' },
  { { "spawn", 0, 500 }, "EISDIR", "bad_request", "is a folder" },
  { { "aside", 2 }, "EAGAIN", "setup_failed", "ulimit -u" },
  { { "bind", "/a\nb", "/c" }, "EIO", "setup_failed", "`bind $'/a\\x0ab' /c`: why" },
}

describe("a failed step", function()
  local world = World.per_spec()

  -- One message names the data folder, which is made if it is missing.
  before_each(function()
    uv.os_setenv("XDG_DATA_HOME", world.env.XDG_DATA_HOME)
  end)
  after_each(function()
    uv.os_unsetenv("XDG_DATA_HOME")
  end)

  for _, row in ipairs(FAILED_STEPS) do
    it(("%s with %s is %s"):format(row[1][1], row[2], row[3]), function()
      local _, refusal = diagnose.failed_step({ step = row[1], errno = row[2], reason = "why" })
      assert.equal(row[3], refusal.code)
      expect.one_line(refusal.message)
      expect.mentions(refusal.message, row[4])
    end)
  end

  it("that is unknown means that the sandbox was killed", function()
    expect.mentions(select(2, diagnose.failed_step({})).message, "killed")
  end)
end)
