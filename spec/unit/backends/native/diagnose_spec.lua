local World = require("support.world")
local diagnose = require("pcsh.backends.native.diagnose")
local expect = require("support.expect")
local uv = require("luv")

local APPARMOR = { ["kernel.apparmor_restrict_unprivileged_userns"] = "1" }

local function advice(host)
  local facts = { nested = host.nested, program = host.program or "/usr/bin/pcsh" }
  function facts.setting(name)
    return (host.settings or {})[name]
  end
  return diagnose.namespace_advice(facts, host.errno or "EPERM")
end

describe("the advice when namespaces are refused", function()
  it("names the setting that has switched them off", function()
    for _, name in ipairs({ "kernel.unprivileged_userns_clone", "user.max_user_namespaces" }) do
      expect.mentions(advice({ settings = { [name] = "0" } }), "sudo sysctl " .. name .. "=")
      expect.omits(advice({ settings = { [name] = "1" } }), name)
    end
  end)

  it("loads the AppArmor profile from where pcsh is installed", function()
    for _, prefix in ipairs({ "/usr", "/usr/local" }) do
      local text = advice({ settings = APPARMOR, program = prefix .. "/bin/pcsh" })
      expect.mentions(text, " " .. prefix .. "/share/pcsh/apparmor/pcsh ", "apparmor_parser")
      expect.omits(text, "make install")
    end
  end)

  it("starts with installing pcsh when the profile does not cover its path", function()
    for _, program in ipairs({ "/home/ann/pcsh/build/pcsh", "/usr/src/x/bin/pcsh" }) do
      local text = advice({ settings = APPARMOR, program = program })
      expect.mentions(text, "sudo make install", " /usr/local/share/pcsh/")
    end
  end)

  it("blames no setting inside a sandbox", function()
    expect.mentions(advice({ settings = APPARMOR, nested = true }), "don't nest")
  end)

  it("tells a limit and a full host from a container", function()
    expect.mentions(advice({ errno = "ENOSPC" }), "max_*_namespaces")
    expect.mentions(advice({ errno = "EAGAIN" }), "ulimit -u")
    expect.mentions(advice({}), "container", "seccomp=unconfined")
  end)
end)

-- Each row: the step, its errno, the code, and words of the message.
local FAILED_STEPS = {
  { { "network" }, "EPERM", "cannot_isolate", "user namespaces" },
  { { "stage", "/dev/pts" }, "EACCES", "cannot_isolate", "user namespaces" },
  { { "filesystem", "proc", "/proc" }, "EPERM", "cannot_isolate", "systempaths=unconfined" },
  { { "landlock" }, "EOPNOTSUPP", "cannot_isolate", "lsm=" },
  { { "bind", "/usr", "/usr" }, "ENOSYS", "cannot_isolate", "5.19" },
  { { "newer" }, "EPROTO", "host_error", "pcsh stop" },
  { { "overlay", "userxattr" }, "EINVAL", "setup_failed", "XDG_DATA_HOME" },
  { { "chdir", "/gone" }, "ENOENT", "bad_workdir", '"/gone"' },
  { { "spawn", 0, 500 }, "EISDIR", "bad_request", "is a folder" },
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
