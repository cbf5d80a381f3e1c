local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local uv = require("luv")

local HELD = { uv.cwd() .. "/build/outer-filter", "listener" }
local BLIND = { uv.cwd() .. "/build/outer-filter", "blind" }
local OPT_IN = "pcsh.policy({ weaker_isolation = true, filesystem = { deny_read = { 'a/hid' } } })"

for _, on in ipairs(World.TARGETS) do
  describe("beneath another seccomp listener, a run " .. on.label, function()
    local world = World.per_spec()

    local function write(path)
      return files.write(world.project .. "/" .. path, "old")
    end

    it("is refused, with the cause and the way to accept less", function()
      local result = world:run({ "touch", "ran" }, { on = on, via = HELD })
      expect.refusal(result, "seccomp listener", "weaker_isolation = true")
      assert.same({}, files.list(world.project))
    end)

    it("has openat2, unless it is root's #root", function()
      config.user(world, OPT_IN)
      local script = "import ctypes; size = ctypes.c_size_t(24);"
        .. " print(ctypes.CDLL(None).syscall(437, -100, b'.', bytes(24), size) > 0)"
      local result = world:run({ "python3", "-ISc", script }, { on = on, via = HELD })
      expect.output(uv.getuid() == 0 and "False\n" or "True\n", result)
    end)

    it("keeps the project in its place in a writable folder", function()
      config.user(world, OPT_IN)
      local cwd = files.mkdir(world.home .. "/code/team/app")
      local options = { on = on, via = HELD, cwd = cwd, flags = { "--allow-write", "~/code" } }
      for _, script in ipairs({ "mv ../app ../moved", "mv ~/code/team ~/code/moved" }) do
        expect.mentions(expect.failure(world:sh(script, options)).stderr, "busy")
      end
      expect.exit(0, world:sh("mkdir ../a && mv ../a ../b", options))
    end)

    it("warns once of a writable path that the host lacks", function()
      config.user(world, OPT_IN)
      expect.success(world:pcsh({ "allow", "write", "~/out" }))
      local options = { on = on, via = HELD }
      expect.mentions(world:run({ "true" }, options).stderr, '/out" stay inside')
      expect.omits(world:run({ "true" }, options).stderr, "stay inside")
    end)

    it("keeps what exists and is named, once the user has accepted less #root", function()
      world:git({ "init", "-q", "--template=" })
      for _, path in ipairs({ ".env", "a.pem", "a/hid", ".git/hooks/pre-push", "../diary" }) do
        write(path)
      end
      config.user(world, OPT_IN)
      local before = policy.snapshot(world.project)
      local script = [[
        for path in .env a.pem .git/config .git/hooks/pre-push .git/hooks/new; do
          echo new >"$path"; chmod 777 "$path"; mv "$path" moved; rm "$path"
        done
        rm -f moved; mv .git moved; mv a moved; grep -h old a/hid ~/diary
        echo new >plain && cat plain && rm plain]]
      expect.output("new\n", world:sh(script, { on = on, via = HELD }))
      assert.same(before, policy.snapshot(world.project))
    end)

    it("can't open a folder that an earlier one closed on guarded files", function()
      local kept, free = write("conf/key"), write("free/key")
      config.user(world, OPT_IN .. ' pcsh.policy({ filesystem = { deny_write = { "conf/key" } } })')
      local options = { on = on, via = HELD }
      expect.success(world:sh("chmod 0 conf free", options))
      world:sh("chmod 755 conf free; echo new >conf/key; echo new >free/key", options)
      expect.success(world:host({ "chmod", "755", "conf" }))
      assert.same({ "old", "new\n" }, { files.read(kept), files.read(free) })
    end)

    it("keeps a folder at the top that a wildcard matches", function()
      local kept, free = write("a.keys/one"), write("keys/one")
      config.user(world, OPT_IN .. ' pcsh.policy({ filesystem = { deny_write = { "*.keys/" } } })')
      world:sh("echo new >a.keys/one; echo new >keys/one", { on = on, via = HELD })
      assert.same({ "old", "new\n" }, { files.read(kept), files.read(free) })
    end)

    it("reaches a socket that is allowed", function()
      local path, server = world.root .. "/agent", world:own(uv.new_pipe())
      assert(server:bind(path))
      assert(server:listen(1, function() end))
      config.user(world, OPT_IN)
      local connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
      local command = { "python3", "-ISc", connect, path }
      expect.failure(world:run(command, { on = on, via = HELD }))
      expect.success(
        world:run(command, { on = on, via = HELD, flags = { "--allow-socket", path } })
      )
    end)

    it("says that it is weaker, and lets a new protected name be made", function()
      config.user(world, OPT_IN)
      expect.success(world:run({ "touch", "new.pem" }, { on = on, via = HELD }))
      expect.mentions(expect.success(world:pcsh({ "policy" })), "warning: weaker_isolation")
    end)
  end)
end

describe("the broker's needs", function()
  local world = World.per_spec()

  it("are named by `pcsh status` where the listener is taken", function()
    expect.mentions(world:pcsh({ "status" }, { via = HELD }).stdout, "seccomp listener", "weaker")
    expect.omits(world:pcsh({ "status" }).stdout, "weaker")
  end)

  it("are met where they can be, whatever the user would accept", function()
    config.user(world, OPT_IN)
    expect.failure(world:run({ "touch", "new.pem" }))
  end)

  it("include reading the command's memory, and a host that forbids that is named", function()
    expect.refusal(world:run({ "touch", "ran" }, { via = BLIND }), "ptrace_scope", "touch")
    assert.same({}, files.list(world.project))
  end)
end)
