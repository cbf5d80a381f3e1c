local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local images = require("support.images")
local policy = require("support.policy")
local uv = require("luv")

local ONE_ID = { "setpriv", "--no-new-privs" }
local WITH_MORE_IDS = { "unshare", "--map-root-user", "--map-auto" }

describe("on a host that others share", function()
  local world = World.per_spec()

  local function covering(texts)
    local set_up = ""
    for path, text in pairs(texts) do
      local stand_in = files.write(world.root .. "/stand-ins" .. path, text)
      set_up = set_up .. ("mount --no-mtab --bind %s %s\n"):format(stand_in, path)
    end
    return set_up
  end

  describe("an account from a directory", function()
    local function from_directory()
      local uid, gid, folder = uv.getuid(), uv.getgid(), world.root .. "/directory"
      files.write(
        folder .. "/passwd",
        ("ada:x:%d:%d:Full Name:/home/ada:/bin/sh\n"):format(uid, gid)
      )
      files.write(folder .. "/group", ("guild:x:%d:\n"):format(gid))
      return hosts.after(covering({
        ["/etc/passwd"] = "root:x:0:0::/root:/bin/sh",
        ["/etc/group"] = "root:x:0:\n",
        ["/etc/nsswitch.conf"] = "passwd: files extrausers\ngroup: files extrausers\n",
      }) .. ("mount --no-mtab --bind %s /var/lib/extrausers"):format(folder))
    end

    for _, on in ipairs(World.TARGETS) do
      it("has its name and group " .. on.label .. ", and ssh starts", function()
        local script = "id -un && id -gn && id -un 0 && ssh -G localhost | grep '^user '"
        local result = world:sh(script, { on = on, via = from_directory() })
        expect.output("ada\nguild\nroot\nuser ada\n", result)
        local entry = world:run({ "getent", "passwd", "ada" }, { on = on, via = from_directory() })
        expect.mentions(entry.stdout, ":Full Name:/home/ada:/bin/sh")
      end)
    end

    it("doesn't bring back an /etc/passwd that the rules hide", function()
      policy.rules(world, { deny_read = { "/etc/passwd" } })
      local result = world:run({ "cat", "/etc/passwd" }, { via = from_directory() })
      assert.equal("", expect.failure(result).stdout)
    end)
  end)

  describe("an account's home, while HOME names another,", function()
    it("is no project if it has a person's files", function()
      local own = files.mkdir(world.root .. "/account")
      local entry = ("ada:x:%d:%d::%s:/bin/sh\n"):format(uv.getuid(), uv.getgid(), own)
      local options = { cwd = own, via = hosts.after(covering({ ["/etc/passwd"] = entry })) }
      expect.output(own .. "\n", world:run({ "pwd" }, options))
      local key = files.write(own .. "/.ssh/id", "secret")
      expect.mentions(expect.failure(world:run({ "cat", key }, options)).stderr, "not a project")
    end)
  end)

  describe("what another user owns", function()
    local function give_away(path, mode)
      local script = { "sh", "-ec", 'chmod "$2" "$1"; chown 70 "$1"', "sh", path, mode }
      expect.success(world:host(script, { via = WITH_MORE_IDS }))
      world:own({
        close = function()
          world:host({ "chown", "-R", "0", path }, { via = WITH_MORE_IDS, cwd = "/" })
        end,
      })
    end

    it("drops no trusted rules, if that is the project's .git", function()
      world:git({ "init", "-q" })
      files.write(world.project .. "/part/secret", "hush")
      policy.project_json(world, { filesystem = { denyRead = { "part/secret" } } })
      give_away(world.project .. "/.git", "777")
      local options = { cwd = world.project .. "/part" }
      expect.omits(expect.failure(world:run({ "cat", "secret" }, options)).stdout, "hush")
      expect.success(world:pcsh({ "trust", "--revoke" }))
      expect.output("hush", world:run({ "cat", "secret" }, options))
    end)

    it("drops no rules, if that is a closed folder of config in one of the user's", function()
      local file = policy.rules(world, { deny_read = { files.write(world.project .. "/key", "") } })
      give_away(file:match("^(.*)/"), "700")
      expect.refusal(world:run({ "cat", "key" }), "have its owner open", "/.config/pcsh")
    end)

    it("holds none of the user's config or machines, if that is home, as after `su`", function()
      local project = files.mkdir(world.root .. "/project")
      local theirs = files.mkdir(world.root .. "/homes/theirs")
      give_away(theirs, "700")
      give_away(world.root .. "/homes", "755")
      local options =
        { cwd = project, env = { HOME = theirs, XDG_DATA_HOME = "", XDG_CONFIG_HOME = "" } }
      expect.output("ran\n", world:run({ "echo", "ran" }, options))
      for _, command in ipairs({ "list", "status", "policy" }) do
        expect.success(world:pcsh({ command }, options))
      end
      expect.refusal(world:pcsh({ "create", "host", "box" }, options), "XDG_DATA_HOME")
    end)

    it("is a project's config, unless the user has a nearer repository", function()
      give_away(files.write(world.project .. "/pcsh.lua", ""), "644")
      local options = { cwd = files.mkdir(world.project .. "/mine") }
      expect.refusal(world:run({ "true" }, options), "not trusted")
      world:git({ "init", "-q", options.cwd })
      expect.success(world:run({ "true" }, options))
    end)

    it("gets no advice that the user can't follow", function()
      local theirs = files.mkdir(world.home .. "/theirs")
      give_away(theirs, "755")
      expect.mentions(world:run({ "touch", theirs .. "/new" }).stderr, "can't write it on the host")
      world:git({ "init", "-q" })
      give_away(world.project .. "/.git/hooks", "700")
      expect.mentions(world:run({ "touch", "new" }).stderr, "have its owner open")
    end)

    it("is named where it closes the way to the project", function()
      local project = files.mkdir(world.home .. "/shut/app")
      local closing = 'unshare -r --map-auto sh -c "chmod 700 ..; chown 70 .."; exec "$@"'
      local result = world:run({ "true" }, { cwd = project, via = { "sh", "-ec", closing, "sh" } })
      world:host({ "chown", "0", world.home .. "/shut" }, { via = WITH_MORE_IDS })
      expect.refusal(result, "have its owner open " .. world.home .. "/shut")
    end)
  end)

  describe("the store", function()
    local function of_another_group(folder)
      local hand_down = { "sh", "-ec", 'chgrp 70 "$1"; chmod 2775 "$1"', "sh", files.mkdir(folder) }
      expect.success(world:host(hand_down, { via = WITH_MORE_IDS }))
    end

    local function run_image(command, data)
      local on = images.busybox(world.root .. "/image", { { { "data", "hi" } } }).target
      return world:run(command, { on = on, via = ONE_ID, env = { XDG_DATA_HOME = data } })
    end

    it("doesn't take the group that the folder above it hands down", function()
      of_another_group(world.root .. "/shared")
      expect.output("hi", run_image({ "cat", "/data" }, world.root .. "/shared"))
    end)

    it("is named as the cause if it has another group already", function()
      of_another_group(world.root .. "/shared/pcsh")
      local result = run_image({ "true" }, world.root .. "/shared")
      expect.omits(expect.refusal(result, "another group", "XDG_DATA_HOME").stderr, "ext4")
    end)

    it("doesn't take the default ACL of the folder above it", function()
      local shared = files.mkdir(world.root .. "/shared")
      local everyone_writes = [[
import os, struct, sys
entries = [struct.pack("<HHi", tag, 7, -1) for tag in (1, 4, 32)]
os.setxattr(sys.argv[1], "system.posix_acl_default", struct.pack("<I", 2) + b"".join(entries))]]
      expect.success(world:host({ "python3", "-c", everyone_writes, shared }))
      local make = { "sh", "-c", 'umask 077; touch "$1/new"; stat -c %a "$1/new"', "sh" }
      expect.output("666\n", world:host(World.join(make, { shared })))
      expect.output("600\n", run_image(World.join(make, { "/tmp" }), shared))
    end)
  end)

  it("status says that ~/.local looks empty if something is mounted beneath it", function()
    local read = { "cat", files.write(world.home .. "/.local/note", "shown") }
    local mount = "mount --no-mtab -t tmpfs none " .. files.mkdir(world.home .. "/.local/games")
    expect.output("shown", world:run(read, { via = hosts.unchanged }))
    expect.mentions(world:pcsh({ "status" }, { via = hosts.unchanged }).stdout, "yes  home")
    expect.failure(world:run(read, { via = hosts.after(mount) }))
    local status = world:pcsh({ "status" }, { via = hosts.after(mount) })
    expect.mentions(status.stdout, "NO   home", "/.local can't be shown", "link to it")
  end)

  -- Only root can change the files that the real newuidmap reads, or a process's group.
  describe("#root_only the subordinate ids of an ordinary user", function()
    local UID = 60123
    local shared = World.per_spec("/tmp")

    local function as_user(range, gid)
      local line = "ada:" .. range .. "\n"
      local set_up = covering({
        ["/etc/passwd"] = ("root:x:0:0::/:/bin/sh\nada:x:%d:%d::/:/bin/sh\n"):format(UID, UID),
        ["/etc/subuid"] = line,
        ["/etc/subgid"] = line,
      })
      expect.success(world:host({ "chown", "-R", ("%d:%d"):format(UID, gid or UID), shared.root }))
      local switch = 'exec setpriv --reuid %d --regid %d --clear-groups -- "$@"'
      return { "unshare", "--mount", "sh", "-ec", set_up .. switch:format(UID, gid or UID), "sh" }
    end

    local function run(command, range, gid)
      local apt = { { "etc/apt/apt.conf.d/" } }
      local options = { on = images.busybox(shared.root .. "/image", { apt }).target }
      options.via = as_user(range, gid)
      return shared:run(command, options), options
    end

    it("have apt stay root only if they end before nobody's", function()
      local list = { "ls", "/etc/apt/apt.conf.d" }
      expect.output("", (run(list, "300000:65536")))
      expect.output("00pcsh-one-id\n", (run(list, "300000:1000")))
    end)

    for _, row in ipairs({
      { "end as on Windows", "300000:65536\r", "Windows line endings" },
      { "hold the user's own", "60000:65536", "your own id" },
      { "are asked for under newgrp", "300000:65536", "newgrp", UID + 1 },
    }) do
      it("are named as the cause, also by status, if they " .. row[1], function()
        local result, options = run({ "true" }, row[2], row[4])
        expect.omits(expect.refusal(result, row[3]).stderr, "Docker")
        expect.mentions(shared:pcsh({ "status" }, options).stdout, row[3])
      end)
    end
  end)
end)
