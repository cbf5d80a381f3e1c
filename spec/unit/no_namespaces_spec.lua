local expect = require("support.expect")
local no_namespaces = require("pcsh.no_namespaces")

local APPARMOR = { ["kernel.apparmor_restrict_unprivileged_userns"] = "1" }

local function advice(host)
  local facts = { nested = host.nested, program = host.program or "/usr/bin/pcsh" }
  function facts.setting(name)
    return (host.settings or {})[name]
  end
  return no_namespaces.advice(facts, host.errno or "EPERM")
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
