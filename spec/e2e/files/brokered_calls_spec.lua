local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")
local poll = require("support.poll")
local uv = require("luv")

local SEEDS, CALLS = 20, 300

local EACH_SEED = [[
  for seed in $(seq "$2"); do
    mkdir -p "arena/$seed" && (cd "arena/$seed" && echo "seed $seed" && "$1" "$seed" "$3") || exit
  done
  find arena -exec stat -c '%n %a' {} + 2>/dev/null | LC_ALL=C sort
  chmod -R u+rwX arena]]

describe("calls that the broker carries out", function()
  local world = World.per_spec()

  local function python(script, options)
    return world:run({ "python3", "-ISc", script }, options)
  end

  local function expect_same_lines(outside, inside)
    local next_inside, seed = inside:gmatch("[^\n]+"), nil
    for line in outside:gmatch("[^\n]+") do
      seed = line:match("^seed %d+") or seed
      assert.equal(line, next_inside(), seed)
    end
  end

  local function compare_with_host(program, options, via)
    local arena = world.project .. "/arena"
    local command = { "sh", "-c", EACH_SEED, "sh", program, tostring(SEEDS), tostring(CALLS) }
    local outside = expect.success(world:host(command, { via = via, deadline = 60 }))
    local tree = policy.snapshot(arena)
    expect.success(world:host({ "rm", "-rf", arena }))
    local inside = expect.success(world:run(command, World.merge(options, { deadline = 60 })))
    expect_same_lines(outside, inside)
    assert.same(tree, policy.snapshot(arena))
    expect.mentions(outside, "rename: 0", "link: 0", "ENOTEMPTY", "ELOOP", "ENAMETOOLONG", "EBADF")
  end

  it("come to the same as the kernel's, seed by seed #root", function()
    compare_with_host(policy.program(world, "file-operations"), {})
  end)

  it("come to the same in a machine, with --no-ask", function()
    compare_with_host(
      policy.program(world, "file-operations"),
      { on = "dev", flags = { "--no-ask" } }
    )
  end)

  -- It lies in the project, since an image is not shown ~/.local.
  local function build_static(flags)
    local program = world.project .. "/static"
    local source = uv.cwd() .. "/spec/support/file_operations.c"
    local build = 'gcc -static -D_GNU_SOURCE $3 -o "$1" "$2"'
    expect.success(world:host({ "sh", "-c", build, "sh", program, source, flags }))
    return program
  end

  it("come to the same in an image #root", function()
    local on = images.busybox(world.root .. "/image").target
    -- There the command is root, whom no mode stops.
    compare_with_host(build_static(""), { on = on }, { "unshare", "--map-root-user" })
  end)

  it("come to the same among an image's users, and leave the same owners", function()
    local script = [[
      mkdir /tmp/arena && cd /tmp/arena && for seed in $(seq "$2"); do
        mkdir -m 777 $seed && (cd $seed && echo "seed $seed" && "$1" $seed "$3" users) || exit
      done
      find . -mindepth 1 -exec stat -c '%n %a %u:%g' {} + | LC_ALL=C sort
      rm -rf ./*]]
    local command = { "sh", "-c", script, "sh", build_static(""), tostring(SEEDS), tostring(CALLS) }
    local own_tmp = { "sh", "-c", 'mount --no-mtab --bind "$0" /tmp && exec "$@"' }
    local via = World.join({ "unshare", "--map-root-user", "--map-auto", "--mount" }, own_tmp)
    via[#via + 1] = files.mkdir(world.root .. "/tmp")
    local outside = expect.success(world:host(command, { via = via, deadline = 60 }))
    local on = images.busybox(world.root .. "/image").target
    local inside = expect.success(world:run(command, { on = on, deadline = 60 }))
    -- The broker finds a socket with its own rights, and so may meet another cause first.
    local function without_sockets_causes(text)
      return (text:gsub("(\nsocket at %S*: %-1) %u+", "%1"))
    end
    expect_same_lines(without_sockets_causes(outside), without_sockets_causes(inside))
    expect.mentions(outside, "EPERM", "EACCES", " 70:71\n", " 0:70\n")
  end)

  if uv.os_uname().machine == "x86_64" then
    for _, widths in ipairs({ "-U_TIME_BITS", "-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64" }) do
      it("come to the same for a 32-bit program built with " .. widths, function()
        compare_with_host(build_static("-m32 " .. widths), {})
      end)
    end
  end

  it("keep to the bounds that openat2 is given, as the kernel's do #root", function()
    local script = [[
import ctypes, errno, os, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
top = os.path.abspath(sys.argv[1]); os.makedirs(top + "/in")
os.symlink("..", top + "/in/up"); os.symlink("/made", top + "/in/rooted")
os.symlink(top, top + "/in/whole")
folder = os.open(top + "/in", os.O_PATH)
def attempt(path, resolve, flags=os.O_CREAT | os.O_WRONLY, rest=b""):
    how = struct.pack("QQQ", flags, 0o600 if flags & os.O_CREAT else 0, resolve) + rest
    file = libc.syscall(437, folder, path.encode(), how, ctypes.c_size_t(len(how)))
    # A `..` gives that whenever anything on the host is renamed meanwhile.
    if file < 0 and ctypes.get_errno() == errno.EAGAIN: return attempt(path, resolve, flags, rest)
    if file < 0: return errno.errorcode[ctypes.get_errno()]
    return os.path.relpath(os.readlink(f"/proc/self/fd/{file}"), top)
for resolve in 1, 2, 4, 8, 16:
    paths = "a", "../b", "up/c", f"/proc/self/fd/{folder}/d", "rooted" if resolve > 2 else "e"
    print(resolve, *(attempt(path, resolve) for path in paths))
print(attempt("whole/f", 8), attempt("whole/f", 0), attempt(".", 8, os.O_PATH | os.O_DIRECTORY))
start, folder = folder, os.open(top + "/in/a", os.O_RDONLY)
print(attempt("/", 16), attempt("..", 16)); folder = start
print(attempt("g", 0, rest=bytes(8)), attempt("g", 0, rest=b"\1" * 64), attempt("g", 1 << 20))]]
    local function command(folder)
      return { "python3", "-ISc", script, folder }
    end
    local outside = expect.success(world:host(command("outside")))
    expect.mentions(outside, "8 in/a EXDEV EXDEV EXDEV EXDEV", "16 in/a in/b in/c ENOENT in/made")
    expect.output(outside, world:run(command("inside")))
  end)

  it("let only one of many create a file exclusively, and lose no append", function()
    local script = [[
      for n in $(seq 8); do
        for round in $(seq 50); do (set -C; : >"lock$round") && echo won >>log; done 2>"errors$n" &
      done; wait
      wc -l <log; cat errors* | grep -vc 'File exists' || true]]
    expect.output("50\n0\n", world:sh(script))
  end)

  it("give only the kernel's errors while other threads make and remove the same names", function()
    local script = assert(files.read("spec/support/racing_calls.py"))
    local outside = files.mkdir(world.home .. "/outside")
    expect.output(
      "[]\n",
      world:host({ "python3", "-ISc", script }, { cwd = outside, deadline = 60 })
    )
    expect.output("[]\n", python(script, { deadline = 60, flags = { "--timeout=0" } }))
  end)

  it("stay in a folder that the host renames and swaps with another meanwhile", function()
    local bystander = files.write(world.project .. "/other/file", "")
    local run = world:spawn(world:run_argv({
      "python3",
      "-ISc",
      [[
import os
os.mkdir("mine")
folder = os.open("mine", os.O_RDONLY)
print("up", flush=True)
while not os.path.exists("enough"):
    os.mkdir("file", dir_fd=folder)
    os.chmod("file", 0o700, dir_fd=folder)
    os.rmdir("file", dir_fd=folder)
    try:
        os.unlink("file", dir_fd=folder)
    except FileNotFoundError:
        pass]],
    }))
    run:await_output("up")
    for _ = 1, 200 do
      for _, move in ipairs({ { "mine", "aside" }, { "other", "mine" }, { "aside", "other" } }) do
        assert(uv.fs_rename(world.project .. "/" .. move[1], world.project .. "/" .. move[2]))
      end
      uv.sleep(1)
    end
    files.write(world.project .. "/enough", "")
    expect.output("up\n", run:wait())
    assert.is_true(files.exists(bystander))
  end)

  it("make and empty no file for a caller that has no descriptor left", function()
    local kept = files.write(world.project .. "/kept", "text")
    expect.output(
      "24\n24\n",
      python([[
import os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
for name, flag in ("lock", os.O_EXCL), ("kept", os.O_TRUNC):
    try:
        os.open(name, os.O_WRONLY | os.O_CREAT | flag)
    except OSError as error:
        print(error.errno)]])
    )
    assert.same({ { "kept" }, "text" }, { files.list(world.project), files.read(kept) })
  end)

  it("go on for the holder of a lease, while another waits for it", function()
    files.write(world.project .. "/leased", "text")
    local script = [[
import fcntl, os, signal, threading
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGIO})
for write in lambda: open("leased", "a").close(), lambda: os.truncate("leased", 0):
    held = os.open("leased", os.O_RDONLY)
    fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    writer = threading.Thread(target=write)
    writer.start()
    signal.sigwait({signal.SIGIO})
    os.mkdir("meanwhile")
    os.rmdir("meanwhile")
    print(writer.is_alive())
    os.close(held)
    writer.join()]]
    expect.output("True\nTrue\n", python(script))
    assert.equal("", files.read(world.project .. "/leased"))
  end)

  it("follow the umask of the moment, in every thread", function()
    local script = [[
import os, threading
def make(name, mask):
    if mask is not None: os.umask(mask)
    os.close(os.open(name, os.O_CREAT | os.O_WRONLY, 0o777))
    print("%o" % (os.stat(name).st_mode & 0o777), end=" ")
make("a", 0o022); make("b", None); make("c", 0o077)
thread = threading.Thread(target=make, args=("d", 0o007)); thread.start(); thread.join()
make("e", None)]]
    expect.output("755 755 700 770 770 ", python(script))
  end)

  it("let a FIFO's writer wait for its reader while other writes go on", function()
    local script = "mkfifo pipe; echo through >pipe & echo meanwhile >file; cat file pipe"
    expect.output("meanwhile\nthrough\n", world:sh(script))
  end)

  -- The script takes its timer's two gaps, and its number of rounds.
  local function in_storm(script, rounds)
    -- A slow machine would do nothing but take signals.
    local gap = 0.0003 * poll.SLOWNESS
    return python(script:format(gap, gap, rounds // poll.SLOWNESS), { deadline = 60 })
  end

  it("are never carried out twice under a storm of signals", function()
    local script = [[
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, %f, %f)
for _ in range(%d):
    os.mkdir("d"); os.close(os.open("d/f", os.O_CREAT | os.O_EXCL | os.O_WRONLY))
    os.rename("d/f", "d/g"); os.unlink("d/g"); os.rmdir("d")
signal.setitimer(signal.ITIMER_REAL, 0)
print("done")]]
    expect.output("done\n", in_storm(script, 1500))
  end)

  it("have done nothing when a signal without SA_RESTART interrupts them", function()
    -- Python would repeat the call by itself.
    local script = [[
import ctypes, errno, signal
libc = ctypes.CDLL(None, use_errno=True)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, %f, %f)
for _ in range(%d):
    for call in libc.mkdir, libc.rmdir:
        while call(b"d", 0o755) != 0:
            assert ctypes.get_errno() == errno.EINTR, ctypes.get_errno()
signal.setitimer(signal.ITIMER_REAL, 0)
print("done")]]
    expect.output("done\n", in_storm(script, 3000))
  end)

  it("leave `umask` uninterrupted, which no program expects to fail", function()
    local script = [[
import ctypes, signal
libc = ctypes.CDLL(None)
libc.umask(0o22)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, %f, %f)
masks = {libc.umask(0o22) for _ in range(%d)}
signal.setitimer(signal.ITIMER_REAL, 0)
print(masks)]]
    expect.output("{18}\n", in_storm(script, 30000))
  end)

  it("leave a new program ready to run at once", function()
    local script = "for n in $(seq 100); do cp /bin/true new && ./new && rm new || exit; done"
    expect.success(world:sh(script))
  end)

  it("give a nameless file a name, and still change it afterwards", function()
    local script = [[
import os
file = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o600); os.write(file, b"text")
for name in "one", "two":
    os.link(f"/proc/self/fd/{file}", name, src_dir_fd=os.open(".", os.O_RDONLY))
os.fchown(file, -1, -1); os.fchmod(file, 0o640)]]
    expect.success(python(script))
    assert.same({ one = "100640 2 text", two = "100640 2 text" }, policy.snapshot(world.project))
  end)

  local function expect_as_outside(output, script)
    for _, runner in ipairs({ "host", "run" }) do
      local folder = files.mkdir(world.project .. "/" .. runner)
      expect.output(output, world[runner](world, { "python3", "-ISc", script }, { cwd = folder }))
    end
  end

  it("take a deleted folder for none that is named like it", function()
    local script = [[
import os
top = os.open(".", os.O_RDONLY)
os.mkdir("a"); os.mkdir("a (deleted)"); open("a (deleted)/kept", "w")
os.chdir("a"); os.rmdir("../a")
for call in (
    lambda: os.unlink("kept"), lambda: os.rename("kept", "moved"), lambda: os.chmod("kept", 0),
    lambda: open("kept", "w"), lambda: open("new", "x"), lambda: os.mkdir("new"),
    lambda: os.symlink("kept", "new"), lambda: os.link("../a (deleted)/kept", "new"),
):
    try: call(); print("done")
    except FileNotFoundError: pass
os.fchdir(top); os.chdir("a (deleted)"); open("own", "w")
print(*sorted(os.listdir()))]]
    expect_as_outside("kept own\n", script)
  end)

  it("leave a datagram socket blocking while it is connected", function()
    local script = [[
import os, socket
shared = socket.socket(type=socket.SOCK_DGRAM)
child = os.fork()
if not child:
    for _ in range(3000): shared.connect(("127.0.0.1", 9))
    os._exit(0)
seen = set()
while not os.waitpid(child, os.WNOHANG)[0]: seen.add(os.get_blocking(shared.fileno()))
print(False in seen)]]
    expect_as_outside("False\n", script)
  end)

  it("take no flags for the times of a descriptor", function()
    local script = [[
import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
number, file = {"x86_64": 280, "aarch64": 88}[os.uname().machine], os.open(".", os.O_RDONLY)
print(*(libc.syscall(number, file, None, None, flags) for flags in (0, 0x100)))]]
    expect_as_outside("0 -1\n", script)
  end)

  it("tell /proc/self from /proc/thread-self", function()
    local script = [[
import ctypes, os, threading
def work():
    ctypes.CDLL(None).unshare(0x200); os.chdir("inner")
    for name in "self", "thread-self": open(f"/proc/{name}/cwd/{name}", "w")
os.mkdir("inner")
thread = threading.Thread(target=work); thread.start(); thread.join()
print(*sorted(os.listdir()), "/", *os.listdir("inner"))]]
    expect_as_outside("inner self / thread-self\n", script)
  end)

  it("follow another process's links in /proc, but not to a deleted file", function()
    local script = [[
      exec 3>log; (echo a >/proc/$$/fd/3; echo b >/proc/$$/cwd/new); cat log new
      rm log; ! (echo c >/proc/$$/fd/3) 2>/dev/null]]
    expect.output("a\nb\n", world:sh(script))
    assert.same({ "new" }, files.list(world.project))
  end)

  it("leave a stream alone that is a file in a read-only folder", function()
    local log = files.write(world.home .. "/notes/log", "")
    local options = {
      flags = { "--allow-read", world.home .. "/notes" },
      via = { "sh", "-c", 'exec "$@" >"$0"', log },
    }
    assert.equal("", expect.exit(0, world:sh("(echo a >/proc/$$/fd/1); :", options)).stderr)
    assert.equal("a\n", files.read(log))
  end)

  it("connect through another process's root, as jcmd does", function()
    local script = [[
import os, socket
server = socket.socket(socket.AF_UNIX); server.bind("/tmp/attach"); server.listen()
if os.fork():
    print(server.accept()[0].recv(9).decode())
else:
    client = socket.socket(socket.AF_UNIX)
    client.connect(f"/proc/{os.getppid()}/root/tmp/attach"); client.send(b"hello")]]
    expect.output("hello\n", python(script))
  end)

  it("move a file into a new folder with no cross-device error", function()
    files.write(world.project .. "/file", "text")
    expect.success(python('import os; os.mkdir("new"); os.rename("file", "new/file")'))
    assert.equal("text", files.read(world.project .. "/new/file"))
  end)

  it("serve a background process after its run has returned", function()
    expect.success(world:sh("mkfifo /tmp/go; (cat /tmp/go; echo late >file) &", { on = "dev" }))
    local script = "echo >/tmp/go; until test -s file; do sleep 0.01; done; cat file"
    expect.output("late\n", world:sh(script, { on = "dev" }))
  end)

  it("keep files the user's when root in an image gives them away #root", function()
    local on = images.busybox(world.root .. "/image").target
    local script = "touch file && chown 123:456 file && stat -c %u:%g file"
    expect.output("0:0\n", world:sh(script, { on = on }))
    assert.equal(uv.getuid(), uv.fs_stat(world.project .. "/file").uid)
  end)

  it("leave no failure and no leftover with twenty loops of runs side by side", function()
    local loop = 'for n in 1 2 3; do "$@" || exit; done'
    local work = 'mkdir "$0" && echo text >"$0/file" && mv "$0" "$0.moved" && rm -r "$0.moved"'
    local loops = {}
    for index = 1, 20 do
      local run = world:run_argv(
        { "sh", "-c", work, "loop" .. index },
        { on = World.TARGETS[index % 2 + 1] }
      )
      loops[index] = world:spawn(World.join({ "sh", "-c", loop, "sh" }, run))
    end
    for _, process in ipairs(loops) do
      assert.equal("", expect.exit(0, process:wait(60)).stderr)
    end
    assert.same({}, files.list(world.project))
  end)
end)
