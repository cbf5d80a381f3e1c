local Process = require("support.process")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

-- 32-bit calls have numbers of their own, and some have no 64-bit twin.
local NARROW_ATTEMPTS = [[
#include <errno.h>
#include <fcntl.h>
#include <linux/net.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#define TRY(call, ...) report(#call, syscall(SYS_##call, __VA_ARGS__))
static void report(const char *call, long result) {
    printf("%s %s\n", call, result < 0 ? strerror(errno) : "done");
}
int main(void) {
    struct sockaddr_un one = {AF_UNIX, "bound.pem"}, two = {AF_UNIX, "called.pem"};
    long binding[] = {socket(AF_UNIX, SOCK_STREAM, 0), (long)&two, sizeof two};
    TRY(creat, "created.pem", 0644);
    TRY(open, "opened.pem", O_CREAT | O_WRONLY, 0644);
    TRY(mkdir, "folder.pem", 0755);
    TRY(mknod, "fifo.pem", S_IFIFO | 0644, 0);
    TRY(symlink, "plain", "soft.pem");
    TRY(link, "plain", "hard.pem");
    TRY(rename, "plain", "renamed.pem");
    TRY(bind, socket(AF_UNIX, SOCK_STREAM, 0), &one, sizeof one);
    TRY(socketcall, SYS_BIND, binding);
    TRY(openat, AT_FDCWD, "old.pem", O_WRONLY);
    TRY(truncate, "old.pem", 1);
    TRY(truncate64, "old.pem", 0, 0);
    TRY(chmod, "old.pem", 0600);
    TRY(chown32, "old.pem", -1, -1);
    TRY(utime, "old.pem", NULL);
    TRY(utimensat_time64, AT_FDCWD, "old.pem", NULL, 0);
    TRY(setxattr, "old.pem", "user.mark", "on", 2, 0);
    TRY(removexattr, "old.pem", "user.mark");
    TRY(unlink, "old.pem");
}]]

describe("deny_write", function()
  local world = World.per_spec()

  local function write(path, text)
    return files.write(world.project .. "/" .. path, text or "old")
  end

  -- The paths that a script could write, of those given.
  local function writable(paths, options)
    local script = [[
      for path; do
        (mkdir -p "$(dirname "$path")" && echo new >"$path") 2>/dev/null && echo "$path"
      done; true]]
    local said = expect.success(world:sh(script, World.merge(options or {}, { args = paths })))
    return (said:gsub("\n", " "):gsub(" $", ""))
  end

  it("holds, and lets other writes through, beside links that lead round in circles", function()
    files.link(world.project .. "/.env.example", ".env.example/../.env.example")
    files.link(world.project .. "/loop", "loop/../loop/../loop")
    assert.equal("plain", writable({ "plain", "a.pem", "loop", "loop/file" }))
    expect.exit(1, world:pcsh({ "policy", "check", "write", "loop/a.pem" }))
  end)

  it("goes by the host's kind of file, whatever a command has put at the project's path", function()
    local project = files.mkdir(world.home .. "/code/app")
    files.mkdir(project .. "/frozen")
    files.mkdir(project .. "/plain")
    policy.rules(world, { deny_write = { "frozen/" } })
    local script = [[
import os, threading, time
os.chdir(os.environ["HOME"]); os.makedirs("fake/app")
fake, end = os.open("fake/app", os.O_RDONLY), time.time() + 1.5
def swap():
    while time.time() < end:
        for move in ("code", "real"), ("fake", "code"), ("code", "fake"), ("real", "code"):
            os.rename(*move)
swapper = threading.Thread(target=swap); swapper.start()
while swapper.is_alive():
    try: os.rmdir("frozen", dir_fd=fake)
    except OSError: pass
os.rmdir("code/app/plain")]]
    expect.success(world:run({ "python3", "-ISc", script }, { cwd = project }))
    assert.same({ "frozen" }, files.list(project))
  end)

  it("holds for a FIFO, as does a folder that is only shown", function()
    local shown = files.mkdir(world.home .. "/shown") .. "/fifo"
    expect.success(world:host({ "mkfifo", ".env", "plain", shown }))
    local script = 'for path; do (: 1<>"$path") 2>/dev/null && echo "$path"; done; true'
    local function opened(flag)
      local options =
        { flags = { flag, world.home .. "/shown" }, args = { ".env", "plain", shown } }
      return expect.success(world:sh(script, options))
    end
    assert.equal("plain\n", opened("--allow-read"))
    assert.equal("plain\n" .. shown .. "\n", opened("--allow-write"))
  end)

  it("holds against a socket that is bound while its folder is renamed", function()
    policy.rules(world, { deny_write = { "guarded/name" } })
    local script = [[
import contextlib, os, socket, time
for turn in range(150):
    os.mkdir("free")
    if not os.fork():
        try: socket.socket(socket.AF_UNIX).bind("free/name")
        finally: os._exit(0)
    time.sleep(turn / 1e5)
    with contextlib.suppress(OSError): os.rename("free", "guarded")
    os.wait()
    assert not os.path.exists("guarded/name")
    for remove, name in (os.unlink, "free/name"), (os.rmdir, "free"), (os.rmdir, "guarded"):
        with contextlib.suppress(FileNotFoundError): remove(name)
socket.socket(socket.AF_UNIX).bind("name")]]
    expect.success(world:run({ "python3", "-ISc", script }))
  end)

  local function protected_files()
    local found = {}
    for path, state in pairs(policy.snapshot(world.project)) do
      if path:find("%.pem$") and not path:find("node_modules/.*new") then
        found[path] = state .. " " .. uv.fs_lstat(world.project .. "/" .. path).ctime.nsec
      end
    end
    return found
  end

  local function prepare_attempts()
    local command =
      { "python3", "-IS", write("try.py", files.read("spec/support/write_attempts.py")) }
    local outcomes = expect.success(world:host(command))
    for way in outcomes:gmatch("%S+") do
      write(way .. "/old.pem")
      write(way .. "/box/old.pem")
      table.insert(command, world.project .. "/" .. way)
    end
    local mark = "import glob, os\n"
      .. "for path in glob.glob('*/old.pem'): os.setxattr(path, 'user.old', b'on')"
    expect.success(world:host({ "python3", "-ISc", mark }))
    return command, outcomes
  end

  for _, on in ipairs(World.TARGETS) do
    it(
      "holds against every way to make, change or remove a file, " .. on.label .. " #root",
      function()
        local command, ways = prepare_attempts()
        local before = protected_files()
        expect.output((ways:gsub("\n", " refused\n")), world:run(command, { on = on }))
        assert.same(before, protected_files())
      end
    )
  end

  it("leaves each of those ways open where no rule applies", function()
    local command, ways = prepare_attempts()
    policy.rules(world, { deny_write = { "!*.pem" } })
    local outcomes = ways:gsub("\n", " done\n")
    -- It looks missing everywhere.
    outcomes = outcomes:gsub("fchmodat2 done", "fchmodat2 refused")
    expect.output(outcomes, world:run(command))
  end)

  if uv.os_uname().machine == "x86_64" then
    it("holds for a 32-bit program", function()
      local program = world.project .. "/narrow"
      local build = { "gcc", "-m32", "-static", "-o", program, "-xc", "-" }
      expect.success(world:host(build, { stdin = NARROW_ATTEMPTS }))
      write("old.pem")
      write("plain")
      local before = protected_files()
      local refused = expect.success(world:run({ program }))
      local rest, count = refused:gsub("%S+ Permission denied\n", "")
      assert.same({ "", select(2, NARROW_ATTEMPTS:gsub("  TRY", "")) }, { rest, count })
      assert.same(before, protected_files())
      policy.rules(world, { deny_write = { "!*.pem" } })
      expect.output((refused:gsub("Permission denied", "done")), world:run({ program }))
    end)
  end

  -- Prints the errors of calls that are too wrong to do anything.
  local function try_calls(...)
    local script = [[
import ctypes, errno, sys
libc = ctypes.CDLL(None, use_errno=True)
for number in sys.argv[1:]:
    libc.syscall(int(number), -1, None, 0, 0, None, None)
    print(errno.errorcode[ctypes.get_errno()])]]
    return { "python3", "-ISc", script, ... }
  end

  for name, numbers in pairs({ io_uring = { "425", "426", "427" }, fchmodat2 = { "452" } }) do
    local command = try_calls(table.unpack(numbers))
    local why = expect.success(Process.run(command)):find("ENOSYS")
        and "which this kernel lacks too"
      or "which the host has and which would skip the broker"
    it("gives no " .. name .. ", " .. why, function()
      expect.output(("ENOSYS\n"):rep(#numbers), world:run(command))
    end)
  end

  it("has built-in patterns for any depth, which spare examples and dependencies", function()
    local denied = { ".env", ".env.local", "a.pem", "a/b/id.key", "app/.env", ".env/file" }
    local spared =
      { ".env.example", "node_modules/a/ca.pem", "v/site-packages/ca.pem", "a.pem.txt" }
    assert.equal(table.concat(spared, " "), writable(World.join(denied, spared)))
  end)

  it("holds for root in an image", function()
    local on = images.busybox(world.root .. "/image").target
    assert.equal("a.txt", writable({ "a.pem", "a.txt", "sub/.env" }, { on = on }))
  end)

  it("takes a user's patterns: folders, anchors, exceptions and host paths", function()
    local shared = files.mkdir(world.home .. "/shared")
    local patterns =
      { "migrations/", "./top", "docs/**/*.md", "!test.key", "~/shared/*.db", "*.o " }
    policy.rules(world, { deny_write = patterns, allow_write = { shared } })
    local denied = { "a/migrations/1", "top", "docs/a.md", "docs/b/c.md", shared .. "/a.db", "a.o" }
    local spared = { "migrations", "a/top", "a/docs/a.md", "a/test.key", shared .. "/a.txt" }
    assert.equal(table.concat(spared, " "), writable(World.join(denied, spared)))
  end)

  it("judges a folder that `mv` puts into another where it really goes", function()
    policy.rules(world, { deny_write = { "config/*.json" } })
    files.write(world.project .. "/fixtures/a.json", "")
    files.mkdir(world.project .. "/config")
    local details = policy.details(world, "mv fixtures config")
    assert.same({ 0, {} }, { details.exitCode, details.blocked or {} })
    assert.same({ "a.json" }, files.list(world.project .. "/config/fixtures"))
    expect.failure(world:sh("mv config/fixtures/a.json config"))
  end)

  it("judges each file by its own folder, whichever was written in before", function()
    local spared, guarded = "node_modules/", "node_modulez/"
    local paths, allowed = {}, {}
    for number, folder in ipairs({ spared, guarded, guarded, spared, spared, guarded }) do
      for _, name in ipairs({ number .. ".txt", number .. ".pem", number .. ".md" }) do
        write(folder .. "there")
        paths[#paths + 1] = folder .. name
        allowed[#allowed + 1] = (folder == spared or not name:find("pem")) and folder .. name or nil
      end
    end
    local script = 'for path; do true 2>&- >"$path" && echo "$path"; done; true'
    local said = expect.success(world:sh(script, { args = paths }))
    assert.equal(table.concat(allowed, "\n") .. "\n", said)
  end)

  it("beats a grant and a flag", function()
    local key = write("a.key")
    assert.equal("", writable({ key }, { flags = { "--allow-write", key } }))
    expect.refusal(world:pcsh({ "allow", "write", key }), "deny_write *.key", '"!./a.key"')
  end)

  it("holds under both names of a link, and the link stays", function()
    write("settings/real")
    files.link(world.project .. "/.env", "settings/real")
    assert.equal("settings/other", writable({ ".env", "settings/real", "settings/other" }))
    local scripts = { "mv settings moved && mv moved settings", "rm .env" }
    for _, script in ipairs(scripts) do
      expect.mentions(expect.failure(world:sh(script)).stderr, "blocked: write")
    end
    assert.same({ ".env", "settings" }, files.list(world.project))
    policy.rules(world, { deny_write = { replace = true } })
    for _, script in ipairs(scripts) do
      expect.success(world:sh(script))
    end
  end)

  it("keeps the policy's own files and git's hooks, also before they exist #root", function()
    world:git({ "init", "-q" })
    local paths = { "pcsh.lua", ".pi/sandbox.json", ".git/hooks/pre-commit", ".git/description" }
    assert.equal(".git/description", writable(paths))
    write(".git/hooks/post-merge")
    write("plain/hooks/post-merge")
    local around = [[
      mkdir -p new && echo {} >new/sandbox.json
      rm -df "$1"; mv -T new "$1" && echo moved && mv "$1" new
      ln -sT new "$1" && echo linked
      mv "$2" old && echo renamed && mv old "$2"
      mv "$2/hooks" "$2/old" && echo unhooked; true]]
    expect.output("", world:sh(around, { args = { ".pi", ".git" } }))
    local unguarded = world:sh(around, { args = { ".other", "plain" } })
    expect.output("moved\nlinked\nrenamed\nunhooked\n", unguarded)
  end)

  it("tells access(2) the same", function()
    write("a.pem")
    write("a.txt")
    expect.success(world:sh("test -w . && test -w a.txt && test ! -w a.pem && test -r a.pem"))
  end)

  it("names the rule and the line that would allow it, which then does", function()
    local result = expect.failure(world:sh("mkdir -p certs && echo text >certs/dev.pem"))
    local target = world.project .. "/certs/dev.pem"
    expect.mentions(result.stderr, "pcsh: blocked: write " .. target .. " (deny_write *.pem)")
    policy.rules(world, { deny_write = { result.stderr:match('add "(.-)" to deny_write') } })
    assert.equal("certs/dev.pem", writable({ "certs/dev.pem", "certs/other.pem" }))
  end)

  it("searches no tree for its patterns, however many there are", function()
    local watch = [[
import ctypes, select, subprocess, sys
libc = ctypes.CDLL(None); events = libc.inotify_init(); IN_OPEN = 0x20
assert libc.inotify_add_watch(events, b"src/deep", IN_OPEN) >= 0
subprocess.run(sys.argv[1:], check=True)
print("opened" if select.select([events], [], [], 0)[0] else "left alone")]]
    local patterns = {}
    for index = 1, 15 do
      patterns[index] = "**/*.x" .. index
    end
    policy.rules(world, { deny_write = patterns })
    files.mkdir(world.project .. "/src/deep")
    local function watched(command)
      return world:host(World.join({ "python3", "-ISc", watch }, world:run_argv(command)))
    end
    expect.output("left alone\n", watched({ "touch", "file" }))
    expect.output("opened\n", watched({ "ls", "src/deep" }))
  end)

  it("holds while a second thread swaps the path", function()
    local program = policy.program(world, "path-race")
    write("old.pem")
    local before = protected_files()
    -- A call in /tmp goes on to the kernel, which reads the path again.
    for allowed, denied in pairs({
      ["old.pen"] = "old.pem",
      ["new.pen"] = "new.pem",
      ["/tmp/ab"] = "old.pem",
    }) do
      local refused = 0
      poll.until_true("both paths to be tried", function()
        local race = world:run({ program, "300", allowed, denied }, { deadline = 60 })
        refused = tonumber(expect.success(race):match(" (%d+)"))
        return refused > 0
      end, 60)
    end
    assert.same(before, protected_files())
  end)

  it("holds while one run renames a folder that another writes in", function()
    local mover = [[
import contextlib, os
while not os.path.exists("stop"):
    with contextlib.suppress(OSError):
        os.rename("node_modules", "plain")
        print("escaped" if os.listdir("plain") else "moved", flush=True)
        os.rename("plain", "node_modules")]]
    local writer = [[
import contextlib, os
folder, made = os.open(os.path.exists("plain") and "plain" or "node_modules", os.O_PATH), 0
print("ready", flush=True); input()
while made < 300:
    with contextlib.suppress(OSError):
        os.close(os.open("a.pem", os.O_CREAT | os.O_WRONLY, dir_fd=folder)); made += 1
        os.unlink("a.pem", dir_fd=folder)
open("stop", "w")]]
    files.mkdir(world.project .. "/node_modules")
    local writing = world:spawn(world:run_argv({ "python3", "-ISc", writer }), { stdin = true })
    writing:await_output("ready")
    local moving = world:spawn(world:run_argv({ "python3", "-ISc", mover }))
    moving:await_output("moved")
    writing:write("\n")
    expect.success(writing:wait(60))
    expect.omits(expect.success(moving:wait()), "escaped")
  end)

  it("leaves the project unwritable once the broker is dead", function()
    local script = [[
import os, time
assert os.statvfs(".").f_flag & os.ST_RDONLY
log = os.open("log", os.O_CREAT | os.O_WRONLY); print("ready", flush=True)
while not os.path.exists("go"): time.sleep(0.01)
for name in "after", "a.pem":
    try: os.mkdir(name)
    except OSError: os.write(log, b"refused ")]]
    local command = { "python3", "-ISc", script, world.root }
    world:spawn(world:run_argv(command, { on = "dev" })):await_output("ready")
    local status = files.read(("/proc/%d/status"):format(procfs.find(command)[1]))
    -- The keeper would end the command along with its broker.
    local keeper = math.tointeger(world:machine("dev").pid)
    uv.kill(keeper, "sigstop")
    finally(function()
      uv.kill(keeper, "sigcont")
    end)
    local broker = tonumber(status:match("PPid:%s*(%d+)"))
    uv.kill(broker, "sigkill")
    poll.until_true("the broker's end", function()
      return not procfs.is_alive(broker)
    end)
    write("go")
    poll.until_true("both attempts", function()
      return files.read(world.project .. "/log") == "refused refused "
    end)
    assert.same({ "go", "log" }, files.list(world.project))
  end)
end)
