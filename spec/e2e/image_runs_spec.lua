local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local poll = require("support.poll")

describe("a sandbox from an image", function()
  local world = World.per_spec()

  local function build(layer, config)
    return images.busybox(world.root .. "/image", { layer }, { config = config })
  end

  -- The image's ephemeral target, and a machine made from it.
  local function targets(image)
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    return ipairs({ image.target, "box" })
  end

  it("runs as root, with the project, and none of the host's programs #root", function()
    files.write(world.project .. "/input", "from the host\n")
    for _, on in targets(build({})) do
      local script = "id -u; pwd; cat input; echo made >output; test ! -e /usr/bin/env"
      expect.output("0\n" .. world.project .. "\nfrom the host\n", world:sh(script, { on = on }))
      assert.equal("made\n", files.read(world.project .. "/output"))
      os.remove(world.project .. "/output")
    end
  end)

  it("can never have more capabilities than installers need #root", function()
    for _, on in targets(build({})) do
      local result = world:run({ "grep", "CapBnd", "/proc/self/status" }, { on = on })
      expect.output("CapBnd:\t00000000200405fb\n", result)
    end
  end)

  it("can give its own files capabilities, as rpm does, and none of the host's #root", function()
    local source = [[
#include <fcntl.h>
#include <sys/xattr.h>
int main(int argc, char **argv) {
    unsigned bind_service[5] = {0x02000001, 1 << 10};
    int file = open(argv[1], O_WRONLY | O_CREAT, 0755);
    if (file < 0)
        return 2;
    return fsetxattr(file, "security.capability", bind_service, sizeof bind_service, 0) != 0;
}]]
    local program = world.project .. "/setcap"
    expect.success(world:host({ "gcc", "-static", "-o", program, "-xc", "-" }, { stdin = source }))
    for _, on in targets(build({ { "file", "" } })) do
      expect.success(world:run({ program, "/file" }, { on = on }))
      expect.exit(1, world:run({ program, "in-project" }, { on = on }))
    end
  end)

  it("has an /etc/mtab, unless the image has its own", function()
    for _, on in targets(build({})) do
      expect.success(world:sh("grep -q ' /proc ' /etc/mtab", { on = on }))
    end
    local own = images.busybox(world.root .. "/own", { { { "etc/mtab", "own" } } })
    expect.success(world:pcsh({ "create", own.reference, "own" }))
    for _, on in ipairs({ own.target, "own" }) do
      expect.output("own", world:run({ "cat", "/etc/mtab" }, { on = on }))
    end
  end)

  it("finds HOME where the way to it is a link on the host, and a folder in the image", function()
    files.write(world.home .. "/.gitconfig", "mine")
    local way = files.link(world.root .. "/way", world.home:match("^(.*)/"))
    local env = { HOME = way .. world.home:match("/[^/]*$") }
    local image = build({ { way:sub(2) .. "/" } })
    expect.output("mine", world:sh("cd && cat .gitconfig", { on = image.target, env = env }))
  end)

  it("has the image's Env, beneath --env, and finds programs on its PATH", function()
    local tool = { "opt/tool", '#!/bin/sh\necho "$A $B $PATH"', mode = "755" }
    local image = build({ tool }, { Env = { "PATH=/opt:/bin", "A=x=y", "B=image", "broken" } })
    for _, on in targets(image) do
      local result = world:run({ "tool" }, { on = on, flags = { "--env", "B=flag" } })
      expect.output("x=y flag /opt:/bin\n", result)
    end
  end)

  it("starts in --workdir, else the image's WorkingDir, which is made if missing", function()
    for _, on in targets(build({}, { WorkingDir = "/srv/app" })) do
      expect.output("/srv/app\n", world:run({ "pwd" }, { on = on }))
      expect.output(
        world.project .. "\n",
        world:run({ "pwd" }, { on = on, flags = { "--workdir=." } })
      )
    end
    local at_root = build({}, { WorkingDir = "/" })
    expect.output(world.project .. "\n", world:run({ "pwd" }, { on = at_root.target }))
  end)

  it("has a folder for each of the image's Volumes", function()
    local volumes = { ["/srv/data"] = {}, ["/etc"] = {}, ["/link/app"] = {} }
    local layer = { { "etc/motd", "kept" }, { "link", symlink = "etc" } }
    for _, on in targets(build(layer, { Volumes = volumes })) do
      local script = "touch /srv/data/file /etc/app/file && cat /etc/motd"
      expect.output("kept", world:sh(script, { on = on }))
    end
  end)

  it("says so if `pcsh shell` finds no shell in the image", function()
    targets(images.build(world.root .. "/image", { { { "app", "" } } }))
    expect.mentions(expect.exit(127, world:pcsh({ "shell", "box" })).stderr, "has no shell")
  end)

  it("sets its folders aside for the host's link and file, with all that they hold", function()
    local home, results = world.home:sub(2), files.mkdir(world.home .. "/results")
    local out, note = world.home .. "/out", files.write(world.home .. "/note", "host's ")
    files.link(out, results)
    local layer =
      { { home .. "/out/deep/", mode = "750" }, { home .. "/out/deep/own", "image's " } }
    layer[3] = { home .. "/note/" }
    local script = "echo made >~/out/file; cat ~/note ~/out.~1~/deep/own; stat -c %a ~/out.~1~/deep"
    for _, on in targets(build(layer)) do
      local flags = { "--allow-write", out, "--allow-read", note }
      expect.output("host's image's 750\n", world:sh(script, { on = on, flags = flags }))
      assert.equal("made\n", files.read(results .. "/file"))
      os.remove(results .. "/file")
    end
  end)

  it("sets a large folder aside once, when several runs need its name", function()
    local out, layer, runs = world.home .. "/out", {}, {}
    files.link(out, files.mkdir(world.home .. "/results"))
    for index = 1, 500 do
      layer[index] = { out:sub(2) .. "/" .. index, "" }
    end
    targets(build(layer))
    expect.success(world:run({ "true" }, { on = "box" }))
    for index = 1, 3 do
      local argv = world:run_argv({ "true" }, { on = "box", flags = { "--allow-write", out } })
      runs[index] = world:spawn(argv)
    end
    for _, run in ipairs(runs) do
      expect.success(run:wait())
    end
    expect.output("500\n", world:sh("ls ~/out.~1~ | wc -l", { on = "box" }))
  end)

  it("names WorkingDir when that is why a script of the project isn't found", function()
    local options = { on = build({}, { WorkingDir = "/srv/app" }).target }
    files.write(world.project .. "/job", "#!/bin/sh\n")
    expect.success(world:host({ "chmod", "+x", "job" }))
    expect.mentions(
      expect.exit(127, world:run({ "./job" }, options)).stderr,
      "/srv/app",
      "--workdir"
    )
    expect.omits(expect.exit(127, world:run({ "./other" }, options)).stderr, "--workdir")
    options.flags = { "--workdir", "." }
    expect.success(world:run({ "./job" }, options))
  end)

  it("leaves the host's folder around a link in $PWD the host's", function()
    local link = files.link(world.root .. "/work/short", world.project)
    local notes = files.write(world.root .. "/work/notes", "")
    local options = { on = build({}).target, env = { PWD = link }, args = { link, notes } }
    local result = world:sh('test -d "$1/" && echo x >>"$2"', options)
    expect.mentions(expect.failure(result).stderr, "blocked: write")
  end)

  it("makes WorkingDir again once it is gone, and keeps a link that stands for it", function()
    local web, at_top = files.mkdir(world.project .. "/web"), { "--workdir", "/" }
    expect.success(world:pcsh({ "create", build({}, { WorkingDir = "/app" }).reference, "box" }))
    expect.success(world:sh("rmdir /app", { on = "box" }))
    expect.output("/app\n", world:sh("pwd -P; rmdir /app", { on = "box" }))
    expect.success(world:run({ "ln", "-s", web, "/app" }, { on = "box", flags = at_top }))
    expect.success(world:pcsh({ "stop", "box" }))
    expect.success(world:run({ "touch", "after" }, { on = "box" }))
    assert.same({ "after" }, files.list(web))

    expect.success(world:host({ "rm", "-r", web }))
    expect.refusal(world:run({ "true" }, { on = "box" }), "/app")
    expect.output(web .. "\n", world:run({ "readlink", "/app" }, { on = "box", flags = at_top }))
    assert.same({}, files.list(world.project))
  end)

  it("makes nothing in a shared folder for the image's links that lead nowhere #root", function()
    local out, layer = files.mkdir(world.home .. "/out"), {}
    for index, name in ipairs({ "app", "run", "tmp", "etc/hosts" }) do
      layer[index] = { name, symlink = out .. "/" .. name }
    end
    for _, on in targets(build(layer, { WorkingDir = "/app" })) do
      local options = { on = on, flags = { "--allow-write", out } }
      expect.output("/app\n1777\n", world:sh("pwd -P; stat -c %a /tmp", options))
      assert.same({}, files.list(out))
    end
  end)

  for _, owner in ipairs({ 0, 1000 }) do
    it(
      "shows what user " .. owner .. " has in the image's home, beneath the host's #root",
      function()
        local home = world.home:sub(2)
        files.write(world.home .. "/.local/bin/both", "host ")
        files.write(world.home .. "/.config/gh/hosts.yml", "secret")
        local layer = {
          { home .. "/", mode = "700", uid = owner },
          { home .. "/.local/bin/both", "image " },
          { home .. "/.local/bin/tool", "tool " },
        }
        for _, on in targets(build(layer)) do
          local script = "cd ~/.local/bin; echo more >>tool; cat both tool; ls ~/.config/gh 2>&-; :"
          expect.output("host tool more\n", world:sh(script, { on = on }))
        end
        assert.same({ "both" }, files.list(world.home .. "/.local/bin"))
      end
    )
  end

  it("lets a name be added to /etc/hosts, until the machine stops", function()
    local add = "echo 127.0.0.9 redis >>/etc/hosts && grep -c redis /etc/hosts"
    for _, on in targets(build({})) do
      expect.output("1\n", world:sh(add, { on = on }))
    end
    expect.output("2\n", world:sh(add, { on = "box" }))
    expect.success(world:pcsh({ "stop", "box" }))
    expect.output("1\n", world:sh(add, { on = "box" }))
  end)

  it("never starts outside its root, whatever WorkingDir says #root", function()
    local marker = files.write(world.root .. "/marker", "")
    local look = { "sh", "-c", 'test ! -e "$0"', ("../"):rep(20) .. marker }
    expect.success(world:run(look, { on = build({}).target }))
    expect.failure(world:host(look))
    local workdirs = { "/proc/1/root", "/proc/1/cwd" }
    for descriptor = 3, 12 do
      table.insert(workdirs, "/proc/self/fd/" .. descriptor)
    end
    for _, workdir in ipairs(workdirs) do
      local result = world:run(look, { on = build({}, { WorkingDir = workdir }).target })
      if result.code ~= 0 then
        expect.refusal(result, "cannot start in", workdir)
      end
    end
  end)

  it("runs the command given, and never the image's Entrypoint, Cmd or User", function()
    local config = { Entrypoint = { "echo", "entry" }, Cmd = { "echo", "cmd" }, User = "1000" }
    local image = build({}, config)
    expect.output("0\n", world:run({ "id", "-u" }, { on = image.target }))
    expect.exit(127, world:run({ "no-such-program" }, { on = image.target }))
  end)

  it("has a writable home where uid 1000 is taken, even by an owner of that home", function()
    local passwd = "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n"
    local image =
      build({ { "etc/passwd", passwd }, { world.home .. "/", uid = 1000, mode = "700" } })
    for _, on in targets(image) do
      expect.output("ok\n", world:sh("echo ok >~/note && cat ~/note", { on = on }))
    end
    assert.is_false(files.exists(world.home .. "/note"))
  end)

  it("starts with no passwd file, no shell and no /tmp", function()
    local only = { { "touch", files.read("/bin/busybox"), mode = "755" } }
    for _, on in targets(images.build(world.root .. "/bare", { only })) do
      expect.success(world:run({ "/touch", world.home .. "/note", "/tmp/note" }, { on = on }))
    end
  end)

  it("leaves nothing of an ephemeral run, even when pcsh is killed #root", function()
    local on = build({ { "motd", "hello" } }).target
    local mess = "mkdir -p /a/b && chown -R 9:9 /a && chmod 0 /a && echo changed >/motd"
    expect.success(world:sh(mess, { on = on }))
    assert.same({}, files.list(world.state .. "/scratch"))
    local run =
      world:spawn(world:run_argv({ "sh", "-c", mess .. "; echo up; sleep 99" }, { on = on }))
    run:await_output("up")
    assert.equal(1, #files.list(world.state .. "/scratch"))
    run:kill("sigkill")
    poll.until_true("the changes to go", function()
      return #files.list(world.state .. "/scratch") == 0
    end)
    expect.output("hello", world:sh("test ! -e /a && cat /motd", { on = on }))
  end)

  it("leaves nothing of a killed run that may open few files", function()
    local mess = "for i in $(seq 50); do mkdir -p /d$i/a/b; done; echo up; sleep 99"
    local argv = world:run_argv({ "sh", "-c", mess }, { on = build({}).target })
    local run = world:spawn({ "prlimit", "--nofile=64", table.unpack(argv) })
    run:await_output("up")
    assert.equal(1, #files.list(world.state .. "/scratch"))
    run:kill("sigkill")
    poll.until_true("the changes to go", function()
      return #files.list(world.state .. "/scratch") == 0
    end)
  end)

  it("keeps a machine's changes after stop, to itself, and removes them with it #root", function()
    local image = build({ { "motd", "hello" } })
    expect.success(world:pcsh({ "create", image.reference, "one" }))
    expect.success(world:pcsh({ "create", image.reference, "two" }))
    local change = "rm /motd && mkdir /data && echo kept >/data/file && chown -R 70:71 /data"
    expect.success(world:sh(change, { on = "one" }))
    expect.success(world:pcsh({ "stop", "one" }))
    local script = "test ! -e /motd && cat /data/file && stat -c %u:%g /data/file"
    expect.output("kept\n70:71\n", world:sh(script, { on = "one" }))
    expect.output("hello", world:sh("test ! -e /data && cat /motd", { on = "two" }))
    expect.success(world:pcsh({ "remove", "one", "--force" }))
    assert.same({ "two" }, files.list(world.state .. "/machines"))
    assert.same({}, files.list(world.state .. "/scratch"))
  end)

  it("takes the place of the built-in dev, with a size", function()
    local image = build({ { "motd", "hello" } })
    expect.success(world:pcsh({ "create", image.reference, "dev", "--size", "small" }))
    expect.output("hello", world:pcsh({ "run", "--", "cat", "/motd" }))
    local machine = world:machine("dev")
    assert.same({ image.reference, 2, 1 << 30 }, { machine.image, machine.cpus, machine.memory })
  end)

  it("gets a name of its own when several are made at once", function()
    local image, creates = build({}), {}
    for index = 1, 3 do
      creates[index] = world:spawn({ World.PCSH, "create", image.reference })
    end
    for _, create in ipairs(creates) do
      expect.success(create:wait(60))
    end
    assert.same({ "image", "image-2", "image-3" }, files.list(world.state .. "/machines"))
  end)

  it("gets a free name from its image when none is given", function()
    local image = images.busybox(world.root .. "/My App", {}, { tag = "3.22" })
    for _, name in ipairs({ "My-App-3-22", "My-App-3-22-2" }) do
      expect.mentions(expect.success(world:pcsh({ "create", image.reference })), '"' .. name .. '"')
      expect.success(world:run({ "true" }, { on = name }))
    end
  end)
end)
