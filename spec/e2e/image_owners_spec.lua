local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local images = require("support.images")
local poll = require("support.poll")
local uv = require("luv")

local NO_SUBORDINATE_IDS = hosts.after("mount --no-mtab --bind /dev/null /etc/subuid")
local NO_NEW_PRIVILEGES = { "setpriv", "--no-new-privs" }

describe("the owners in an image", function()
  local world = World.per_spec()

  local function owned_image()
    return images.busybox(world.root .. "/image", { { { "data", "hi", uid = 70, mode = "600" } } })
  end

  local function image_with_other_user()
    local users = { "etc/passwd", "other:x:71:71::/:/bin/sh\n" }
    return images.busybox(world.root .. "/image", { { users } })
  end

  local function owner(on, via)
    return world:run({ "stat", "-c", "%u", "/data" }, { on = on, via = via })
  end

  it("let a command become another user, and keep to that user's rights #root", function()
    local users = { "etc/passwd", "owner:x:70:70::/:/bin/sh\nother:x:71:71::/:/bin/sh\n" }
    local data = { "data", "hi", uid = 70, mode = "600" }
    local on = images.busybox(world.root .. "/image", { { users, data } }).target
    expect.output("hi", world:run({ "su", "owner", "-c", "cat /data" }, { on = on }))
    expect.failure(world:run({ "su", "other", "-c", "cat /data" }, { on = on }))
  end)

  it("don't keep a process from being ended #root", function()
    local image = image_with_other_user()
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    local sleeper = world:sleeper()
    local sleep = table.concat(sleeper.argv, " ")
    for _, on in ipairs({ image.target, "box" }) do
      local options = { on = on, flags = { "--timeout", poll.timeout(1) } }
      local timed_out = world:run({ "su", "other", "-c", "id -u; exec " .. sleep }, options)
      assert.equal("71\n", expect.exit(124, timed_out).stdout)
      assert.same({}, sleeper:await(0))
      local run <close> = world:spawn(world:run_argv({ "su", "other", "-c", sleep }, { on = on }))
      sleeper:await(1)
      run:kill("sigkill")
      assert.same({}, sleeper:await(0))
    end
    expect.success(world:run({ "su", "other", "-c", sleep .. " &" }, { on = image.target }))
    assert.same({}, sleeper:await(0))
  end)

  describe("other than root", function()
    local image

    before_each(function()
      image = image_with_other_user()
    end)

    it("can open /dev/stdout and /dev/stderr, on pipes and on a terminal", function()
      local command = { "su", "other", "-c", "echo a >/dev/stdout && echo b >/dev/stderr" }
      local argv = world:run_argv(command, { on = image.target })
      expect.output("a\nb\n", world:host(World.join({ "sh", "-c", '"$@" 2>&1 | cat', "sh" }, argv)))
      expect.output("a\nb\n", world:terminal(argv):wait())
    end)

    it("are never given a file that the caller redirected to #root", function()
      local log = files.write(world.home .. "/log", "")
      local script = "chown 71 /dev/stdout && touch /own && chown 71 /own && stat -c %u /own"
      local argv = world:run_argv({ "sh", "-c", script }, { on = image.target })
      expect.success(world:host(World.join({ "sh", "-c", '"$@" >~/log', "sh" }, argv)))
      assert.same({ "71\n", uv.getuid() }, { files.read(log), uv.fs_stat(log).uid })
    end)

    it("use their own sockets, and none in a folder that is closed to them", function()
      local source = [[
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sockaddr_un at = {AF_UNIX};
    strcpy(at.sun_path, argv[1]);
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (!strcmp(argv[2], "bind"))
        return setuid(71) || bind(server, (void *)&at, sizeof at);
    if (!strcmp(argv[2], "own"))
        return setuid(71) || bind(server, (void *)&at, sizeof at) || listen(server, 1) ||
               connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&at, sizeof at);
    if (!strcmp(argv[2], "chroot") && chroot("."))
        return 2;
    if (bind(server, (void *)&at, sizeof at) || chmod(at.sun_path, 0777) || listen(server, 1))
        return 2;
    return setuid(71) || connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&at, sizeof at);
}]]
      local build = { "gcc", "-static", "-o", world.project .. "/dial", "-xc", "-" }
      expect.success(world:host(build, { stdin = source }))
      local function dial(mode, from, path, way)
        local script = 'mkdir -m "$1" /closed; mkdir -m 777 /closed/open; cd "$2"; shift 2;'
          .. ' "$OLDPWD/dial" "$@"'
        return world:sh(script, { on = image.target, args = { mode, from, path, way or "" } }).code
      end
      assert.same({ 1, 1 }, { dial("700", "/", "/closed/s"), dial("700", "/", "closed/s") })
      assert.same({ 0, 0 }, { dial("755", "/", "/closed/s"), dial("700", "/closed/open", "s") })
      assert.equal(0, dial("700", "/closed/open", "/s", "chroot"))
      assert.equal(1, dial("700", "/", "/closed/open/s", "bind"))
      assert.equal(1, dial("755", "/", "/closed/s", "bind"))
      assert.equal(1, dial("755", "/closed", "s", "bind"))
      assert.equal(0, dial("755", "/", "/closed/open/s", "bind"))
      assert.equal(0, dial("700", "/closed/open", "s", "bind"))
      assert.equal(0, dial("700", world.project, "s", "own"))
    end)
  end)

  it("being one, keep Nix from its build users", function()
    local config = { config = { Env = { "PATH=/nix/var/nix/profiles/default/bin:/bin" } } }
    local on = images.busybox(world.root .. "/image", {}, config).target
    local script = 'printf %s "$NIX_CONFIG"'
    expect.output("build-users-group =", world:sh(script, { on = on, via = NO_NEW_PRIVILEGES }))
    expect.output("", world:sh(script, { on = on }))
  end)

  it("can be given to all of a project, also to the files that a rule guards", function()
    local on = image_with_other_user().target
    world:git({ "init", "-q" })
    local key = files.write(world.project .. "/a.pem", "key")
    local before = uv.fs_stat(key)
    expect.success(world:run({ "chown", "-R", "other", "." }, { on = on }))
    assert.same({ before.uid, before.ctime }, { uv.fs_stat(key).uid, uv.fs_stat(key).ctime })
    expect.failure(world:run({ "chmod", "666", "a.pem" }, { on = on }))
  end)

  it("don't reach the project, whose files stay the user's #root", function()
    local on = image_with_other_user().target
    expect.success(world:sh("touch mine && chown 71:71 mine && chmod 777 .", { on = on }))
    expect.success(world:run({ "su", "other", "-c", "touch theirs" }, { on = on }))
    for _, name in ipairs({ "/mine", "/theirs" }) do
      assert.equal(uv.getuid(), uv.fs_stat(world.project .. name).uid)
    end
  end)

  it("become root without subordinate ids, and pcsh says what is missing", function()
    local image = owned_image()
    local first = owner(image.target, NO_SUBORDINATE_IDS)
    expect.output("0\n", first)
    expect.mentions(first.stderr, "one id", "chown", "usermod --add-subuids")
    assert.equal("", owner(image.target, NO_SUBORDINATE_IDS).stderr)
    expect.mentions(world:pcsh({ "status" }, { via = NO_SUBORDINATE_IDS }).stdout, "add-subuids")
    expect.mentions(expect.success(world:pcsh({ "image", "list" })), "(one id)")
    expect.omits(world:pcsh({ "status" }).stdout, "add-subuids")
    expect.output("70\n", owner(image.target))
  end)

  it("stay as a machine was made, whatever ids there are later", function()
    local image = owned_image()
    expect.success(world:pcsh({ "create", image.reference, "many" }))
    expect.success(world:pcsh({ "image", "pull", image.reference }, { via = NO_NEW_PRIVILEGES }))
    local made = world:pcsh({ "create", image.reference, "one" }, { via = NO_NEW_PRIVILEGES })
    expect.mentions(expect.exit(0, made).stderr, "one id", "no_new_privs")
    for _, name in ipairs({ "many", "one" }) do
      expect.success(world:pcsh({ "stop", name }))
    end
    expect.output("0\n", owner("one"))
    expect.refusal(owner("many", NO_NEW_PRIVILEGES), "subordinate ids", "no_new_privs")
    expect.output("70\n", owner("many"))
  end)

  for ids, via in pairs({ one = NO_NEW_PRIVILEGES, many = {} }) do
    it(
      "make two copies, and `remove` takes the one that a machine with " .. ids .. " leaves",
      function()
        local reference = owned_image().reference
        expect.exit(0, world:pcsh({ "image", "pull", reference }, { via = NO_NEW_PRIVILEGES }))
        expect.success(world:pcsh({ "image", "pull", reference }))
        expect.exit(0, world:pcsh({ "create", reference, "box" }, { via = via }))
        expect.refusal(world:pcsh({ "image", "remove", reference }), "box", "its other copy")
        local left = expect.tool_ok(expect.json(world:pcsh({ "image", "list", "--json" }))).images
        assert.same({ 1, ids == "one" }, { #left, left[1].oneId })
        expect.omits(world:pcsh({ "image", "remove", reference }).stderr, "other copy")
      end
    )
  end

  it("keep a layer from `prune` once the ids are gone, which says so each time", function()
    local layers = { { { "home/", uid = 70 }, { "home/data", "hi", uid = 70 } }, { { "a", "" } } }
    local image = images.busybox(world.root .. "/image", layers)
    expect.success(world:pcsh({ "image", "pull", image.reference }))
    for turn = 1, 2 do
      local pruned = world:pcsh({ "image", "prune" }, { via = NO_SUBORDINATE_IDS })
      expect.refusal(pruned, "cannot remove")
      assert.equal(turn == 1, pruned.stderr:find("removed all the same: oci:") ~= nil)
      assert.same({}, files.list(world.state .. "/images/layers"))
      assert.same({}, files.list(world.state .. "/scratch"))
      assert.equal(1, #files.list(world.state .. "/stuck"))
    end
    expect.success(world:pcsh({ "image", "prune" }))
    assert.same({}, files.list(world.state .. "/stuck"))
  end)

  it("are those of the last --image, although the first one's are begun", function()
    local image = owned_image().reference
    local function id_on(first, last)
      return world:pcsh({ "run", "--image", first, "--image", last, "--", "id", "-u" })
    end
    expect.output(("%d\n"):format(uv.getuid()), id_on(image, "host"))
    expect.output("0\n", id_on("host", image))
  end)

  local function with_newuidmap(program, newgidmap)
    local id = uv.getuid()
    -- Enough ids for pcsh to try the program.
    local binds = "mount --no-mtab --bind %s /etc/subuid; mount --no-mtab --bind %s /etc/subgid\n"
    local set_up = binds:format(
      files.write(world.root .. "/subuid", ("%d:%d:1\n"):format(id, id)),
      files.write(world.root .. "/subgid", ("%d:%d:1\n"):format(id, uv.getgid()))
    )
    -- The real one would refuse these ids, and pcsh quotes whichever helper speaks first.
    set_up = set_up
      .. ("mount --no-mtab --bind %s /usr/bin/newgidmap\n"):format(newgidmap or "/bin/true")
    return hosts.after(("%smount --no-mtab --bind %s /usr/bin/newuidmap"):format(set_up, program))
  end

  it("are refused with the cause when newuidmap can't be started", function()
    local image = owned_image()
    expect.output("70\n", owner(image.target))
    local via = with_newuidmap("/dev/null")
    expect.refusal(owner(image.target, via), "/usr/bin/newuidmap: Permission denied")
    via = with_newuidmap(files.write(world.root .. "/newuidmap", "no program", "755"))
    expect.refusal(owner(image.target, via), "/usr/bin/newuidmap: Exec format error")
  end)

  it("are not waited for by a command line that runs nothing", function()
    local gate = files.write(world.root .. "/gate", "")
    local slow = ("#!/bin/sh\nwhile test -e %s; do sleep 0.02; done"):format(gate)
    local via = with_newuidmap(files.write(world.root .. "/newuidmap", slow, "755"))
    local result = world:pcsh({ "run", "--image", "oci:unused", "--help" }, { via = via })
    assert(os.remove(gate))
    expect.mentions(expect.success(result), "--image")
  end)

  it("are waited for by a run while they are slow to come, but not past the timeout", function()
    local function after(seconds)
      local function program(kind)
        local map = '#!/bin/sh\nsleep %s; echo "$2 $3 $4" >/proc/$1/%s_map'
        return files.write(world.root .. "/new" .. kind, map:format(seconds, kind), "755")
      end
      return with_newuidmap(program("uid"), program("gid"))
    end
    local run = { "run", "--image", images.busybox(world.root .. "/image").reference }
    table.move({ "--", "id", "-u" }, 1, 3, #run + 1, run)
    for _ = 1, 2 do
      expect.output("0\n", world:pcsh(run, { via = after(0.2) }))
    end
    local sleeper = world:sleeper()
    local hurried = { via = after(sleeper.duration), env = { PCSH_TIMEOUT_MS = "100" } }
    expect.refusal(world:pcsh(run, hurried), "took too long", "PCSH_TIMEOUT_MS")
  end)

  it("are mapped by a program that signals can end", function()
    local tells_mask = "#!/usr/bin/env -S grep -hs SigBlk /proc/self/status\n"
    local program = files.write(world.root .. "/newuidmap", tells_mask, "755")
    expect.refusal(owner(owned_image().target, with_newuidmap(program)), ("0"):rep(16))
  end)

  describe("of Debian #debian", function()
    local CONTROL = "Package: greeter\nVersion: 1\nArchitecture: all\nDescription: Greets\n"
      .. "Maintainer: Specs <specs@example.test>\n"
    local POSTINST = "#!/bin/sh -e\nuseradd --system greeter\n"
      .. "install -d -o greeter -g greeter /var/lib/greeter\n"
    local INSTALL = [[
      cp -r repository /srv/repository
      echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list
      apt-get update && apt-get install -y greeter]]

    -- This takes longer than the world would wait.
    after_each(function()
      world:pcsh({ "remove", "box", "--force" }, { deadline = 120 })
      expect.success(world:pcsh({ "image", "prune" }, { deadline = 120 }))
    end)

    -- An apt repository in the project, with one package that adds a user.
    local function write_repository()
      local package, repository = world.root .. "/package", world.project .. "/repository"
      files.write(package .. "/DEBIAN/control", CONTROL)
      files.write(package .. "/DEBIAN/postinst", POSTINST, "755")
      files.write(package .. "/usr/bin/greet", "#!/bin/sh\necho hello\n", "755")
      files.write(package .. "/usr/bin/setgid", "", "2755")
      local deb = files.mkdir(repository) .. "/greeter.deb"
      expect.success(world:host({ "dpkg-deb", "--root-owner-group", "--build", package, deb }))
      local digest = expect.success(world:host({ "sha256sum", deb })):match("%x+")
      local more = "Filename: ./greeter.deb\nSize: %d\nSHA256: %s\n"
      files.write(repository .. "/Packages", CONTROL .. more:format(#files.read(deb), digest))
    end

    local function install_in_new_machine(via)
      local image = images.build(world.root .. "/debian", { images.debian_layer() })
      local options = { on = "box", via = via, deadline = 120 }
      write_repository()
      expect.success(world:pcsh({ "create", image.reference, "box" }, options))
      expect.success(world:sh(INSTALL, options))
      expect.success(world:pcsh({ "stop", "box" }, options))
      expect.output("hello\n", world:run({ "greet" }, options))
      return options
    end

    it("let apt-get install, useradd and chown work, and last past stop #root", function()
      local options = install_in_new_machine()
      local script = [[
        useradd --create-home --home-dir /srv/ada ada && touch /file && chown ada:greeter /file
        stat -c %U:%G /etc/shadow /var/lib/greeter /srv/ada /file; su ada -c 'id -un']]
      local theirs = "su ada -c 'touch -d 2001-01-01 hers && cp -p hers copy && date -r copy +%Y'"
      local wanted = "root:shadow\ngreeter:greeter\nada:ada\nada:greeter\nada\n"
      expect.output(wanted, world:sh(script, options))
      expect.output("2001\n", world:sh(theirs, options))
    end)

    it("can't leave their root by a second chroot #root", function()
      local image = images.build(world.root .. "/debian", { images.debian_layer() })
      local marker = files.write(world.root .. "/marker", "")
      local climb = [[
        mkdir "/inner"; chroot "/inner" or die; chdir ".." for 1 .. 30; chroot "." or die;
        print -e $ARGV[0] ? "host" : -d "/inner" ? "image" : "elsewhere"]]
      expect.success(world:pcsh({ "create", image.reference, "box" }, { deadline = 120 }))
      for _, on in ipairs({ image.target, "box" }) do
        expect.output("image", world:run({ "perl", "-e", climb, marker }, { on = on }))
      end
    end)

    it("let apt-get install work with one id too", function()
      local options = install_in_new_machine(NO_NEW_PRIVILEGES)
      expect.output("root\n", world:run({ "stat", "-c", "%U", "/var/lib/greeter" }, options))
    end)
  end)
end)
