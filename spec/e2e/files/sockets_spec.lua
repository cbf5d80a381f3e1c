local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")
local poll = require("support.poll")
local uv = require("luv")

local SERVE = [[
import socket, sys
server = socket.socket(socket.AF_UNIX); server.bind(sys.argv[1]); server.listen()
print(server.getsockname(), flush=True)
while True: server.accept()[0].send(b"hello")]]

local DIAL = [[
import socket, sys
client = socket.socket(socket.AF_UNIX); client.connect(sys.argv[1].replace("@", "\0"))
print(client.recv(9).decode(), end="")]]

local USE_AGENT = "ssh-add -l && cat ~/.ssh/known_hosts && ! cat ~/.ssh/id"

-- For an image without ssh-add: prints the agent's list of keys as it comes.
local LIST_KEYS = [[
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
int main(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, getenv("SSH_AUTH_SOCK"), sizeof address.sun_path - 1);
    int agent = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(agent, (struct sockaddr *)&address, sizeof address) < 0) {
        perror("connect");
        return 1;
    }
    char list[256];
    send(agent, "\0\0\0\1\13", 5, 0);
    ssize_t size = recv(agent, list, sizeof list, 0);
    return size <= 0 || fwrite(list, size, 1, stdout) != 1;
}]]

describe("Unix sockets", function()
  local world = World.per_spec()

  local function serve(path)
    world:spawn({ "python3", "-ISc", SERVE, path }):await_output(path)
    return path
  end

  local function dial(path, options)
    return world:run({ "python3", "-ISc", DIAL, path }, options)
  end

  it("and others that come as stdin can be used, but not connected anew", function()
    local inside = [[
import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
print(libc.connect(0, bytes(16), 16), os.strerror(ctypes.get_errno()), os.read(0, 9))]]
    local outside = [[
import socket, subprocess, sys
server = socket.create_server(("127.0.0.1", 0))
client, peer = socket.create_connection(server.getsockname()), server.accept()[0]
peer.send(b"hello"); subprocess.run(sys.argv[1:], stdin=client)]]
    local argv = world:run_argv({ "python3", "-ISc", inside })
    local result = world:host(World.join({ "python3", "-ISc", outside }, argv))
    expect.output("-1 Operation not permitted b'hello'\n", result)
  end)

  local function in_hosts_tmp()
    local folder = assert(uv.fs_mkdtemp("/tmp/pcsh-spec.XXXXXX"))
    world:own({
      close = function()
        expect.success(world:host({ "rm", "-rf", folder }))
      end,
    })
    return folder
  end

  local function await_file(path)
    poll.until_true(path, function()
      return files.exists(path)
    end)
    return path
  end

  it("of the sandbox's own work in the project, /tmp and home, across runs #root", function()
    for _, path in ipairs({ "own.sock", world.project .. "/b", "/tmp/c", world.home .. "/d" }) do
      local argv = world:run_argv({ "python3", "-ISc", SERVE, path }, { on = "dev" })
      world:spawn(argv):await_output(path .. "\n")
      expect.output("hello", dial(path, { on = "dev" }))
    end
    expect.failure(dial("own.sock"))
  end)

  it("of the sandbox's own keep the name that they were bound by", function()
    local script = [[
import os, socket
os.makedirs("a/b..c")
for path in "/tmp//a", "/tmp/./b", "/tmp/c..d", "./e", ".//f", "a/./b..c//g", "a//b..c/./h":
    server = socket.socket(socket.AF_UNIX); server.bind(path); server.listen()
    assert server.getsockname() == path, path
    socket.socket(socket.AF_UNIX).connect(path)]]
    expect.success(world:run({ "python3", "-ISc", script }))
  end)

  it("of the sandbox's own are never forbidden while their server starts", function()
    local script = [[
import os, socket, threading
def serve(server):
    server.bind("sock")
    server.listen()
for _ in range(200):
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        threading.Thread(target=serve, args=(server,)).start()
        while (error := client.connect_ex("sock")) != 0:
            assert error in (2, 111), error
        os.unlink("sock")]]
    expect.success(world:run({ "python3", "-ISc", script }, { deadline = 60 }))
  end)

  it("and TCP ones wait for a full queue while their caller lives, and no longer", function()
    local script = [[
import errno, os, signal, socket, struct, time
def processes(): return {name for name in os.listdir("/proc") if name.isdigit()}
def await_count(count):
    while len(processes()) != count: time.sleep(0.01)
def dial(limit=0):
    if child := os.fork(): return child
    client = socket.socket(family)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, limit))
    os._exit(client.connect_ex(server.getsockname()))
def result(child): return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
idle = len(processes())
for name in "sock", "\0abstract", ("127.0.0.1", 0):
    family = socket.AF_UNIX if isinstance(name, str) else socket.AF_INET
    server = socket.socket(family); server.bind(name); server.listen(0)
    assert result(dial()) == 0
    assert result(dial(limit=300000)) in (errno.EAGAIN, errno.EINPROGRESS)
    await_count(idle)
    killed = dial(); await_count(idle + 2)
    os.kill(killed, signal.SIGKILL); result(killed); await_count(idle)
    patient = dial(); time.sleep(0.3); server.accept()
    assert result(patient) == 0]]
    expect.success(world:run({ "python3", "-ISc", script }, { deadline = 30 }))
  end)

  it("of the sandbox's own carry datagrams, and have abstract names", function()
    local script = [[
import socket
for name in "in-project", "/tmp/own", "\0abstract":
    server, client = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in "ab")
    server.bind(name); client.sendto(b"a", name); client.connect(name); client.send(b"b")
    print((server.recv(1) + server.recv(1)).decode(), end=" ")]]
    expect.output("ab ab ab ", world:run({ "python3", "-ISc", script }))
  end)

  it("of the host's are out of reach in the project, until a flag opens one #root", function()
    local path, beside = serve(world.project .. "/host.sock"), serve(world.project .. "/b.sock")
    expect.mentions(expect.failure(dial(path)).stderr, "--allow-socket " .. path)
    local opened = { flags = { "--allow-socket", path } }
    expect.output("hello", dial(path, opened))
    expect.failure(dial(beside, opened))
  end)

  it("of the host's stay so under another name", function()
    serve(world.project .. "/host.sock")
    expect.success(world:sh("ln host.sock b && mv host.sock c && ln -s c a"))
    for _, name in ipairs({ "a", "b", "c" }) do
      expect.mentions(expect.failure(dial(name)).stderr, "PermissionError")
      expect.output("hello", dial(name, { flags = { "--allow-socket", "c" } }))
    end
  end)

  it("of the host's take no connected datagram, and from Landlock 9 on no other", function()
    local listen = SERVE:gsub("AF_UNIX", "%0, socket.SOCK_DGRAM"):gsub("; server.listen%(%)", "")
    listen = listen:gsub("while True.*", "input()")
    world:spawn({ "python3", "-ISc", listen, "host.sock" }, { stdin = true }):await_output("host")
    local client = "import socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); s."
    local connect = { "python3", "-ISc", client .. "connect('host.sock')" }
    local send = { "python3", "-ISc", client .. "sendto(b'a', 'host.sock')" }
    expect.success(world:host(connect))
    expect.success(world:host(send))
    expect.mentions(expect.failure(world:run(connect)).stderr, "PermissionError")
    expect.success(world:run(connect, { flags = { "--allow-socket", "host.sock" } }))
    local is_refused = world:run(send).stderr:find("PermissionError") ~= nil
    assert.equal(require("pcsh.host").landlock_version() >= 9, is_refused)
  end)

  it("of the host's with an abstract name are out of reach", function()
    local script = SERVE:gsub("sys.argv%[1%]", '"\\0" + %0')
    world:spawn({ "python3", "-ISc", script, world.root }):await_output(world.root)
    expect.output("hello", world:host({ "python3", "-ISc", DIAL, "@" .. world.root }))
    expect.failure(dial("@" .. world.root))
  end)

  it("of tmux are out of reach when the host's /tmp is shared", function()
    local socket = in_hosts_tmp() .. "/tmux"
    world:spawn({ "tmux", "-S", socket, "-f", "/dev/null", "-D" })
    local ask = { "tmux", "-N", "-S", await_file(socket), "display", "-p", "reached" }
    poll.until_true("tmux", function()
      return world:host(ask).code == 0
    end)
    policy.json(world, { filesystem = { allowWrite = { ".", "/tmp" } } })
    expect.success(world:run({ "test", "-S", socket }))
    expect.failure(world:run(ask))
    expect.output("reached\n", world:run(ask, { flags = { "--allow-socket", socket } }))
  end)

  it("let a tmux of the sandbox's own work across runs", function()
    expect.success(world:run({ "tmux", "new", "-d", "-s", "own", "sleep 99" }, { on = "dev" }))
    expect.output("own\n", world:run({ "tmux", "ls", "-F", "#S" }, { on = "dev" }))
  end)

  -- Starts an agent that holds one key, and returns the variable that names it.
  local function start_agent()
    local socket, key = in_hosts_tmp() .. "/agent", files.mkdir(world.home .. "/.ssh") .. "/id"
    files.write(world.home .. "/.ssh/known_hosts", "known\n")
    world:spawn({ "ssh-agent", "-D", "-a", socket }):await_output("pid")
    local env = { SSH_AUTH_SOCK = socket }
    expect.success(world:host({ "ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "ada", "-f", key }))
    expect.success(world:host({ "ssh-add", key }, { env = env }))
    return env
  end

  it("of the SSH agent open with --ssh-agent, as does known_hosts, never the keys", function()
    local env = start_agent()
    expect.failure(world:sh(USE_AGENT, { env = env, flags = { "--env", "SSH_AUTH_SOCK" } }))
    for _, on in ipairs(World.TARGETS) do
      local result = world:sh(USE_AGENT, { on = on, env = env, flags = { "--ssh-agent" } })
      expect.mentions(expect.success(result), "ada (ED25519)\nknown\n")
    end
    expect.refusal(world:sh(USE_AGENT, { flags = { "--ssh-agent" } }), "no SSH agent")
  end)

  it("of the SSH agent open with allowSSHAgentSocket, which does without an agent", function()
    local env = start_agent()
    policy.json(world, { network = { allowSSHAgentSocket = false } })
    expect.failure(world:sh("ssh-add -l", { env = env, flags = { "--env", "SSH_AUTH_SOCK" } }))
    policy.json(world, { network = { allowSSHAgentSocket = true } })
    expect.mentions(expect.success(world:sh(USE_AGENT, { env = env })), "ada (ED25519)\nknown\n")
    expect.output("known\n", world:sh("cat ~/.ssh/known_hosts"))
  end)

  it("of the SSH agent open with --ssh-agent in an image #root", function()
    local env, program = start_agent(), world.project .. "/list-keys"
    expect.success(
      world:host({ "gcc", "-static", "-o", program, "-xc", "-" }, { stdin = LIST_KEYS })
    )
    local image = images.busybox(world.root .. "/image")
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    for _, on in ipairs({ image.target, "box" }) do
      local function list_keys(...)
        return world:run({ program }, { on = on, env = env, flags = { ... } })
      end
      expect.mentions(expect.success(list_keys("--ssh-agent")), "ssh-ed25519", "ada")
      expect.mentions(expect.failure(list_keys("--env", "SSH_AUTH_SOCK")).stderr, "connect: ")
      local known = files.read(files.write(world.home .. "/.ssh/known_hosts", "known\n"))
      local global = { "cat", "/etc/ssh/ssh_known_hosts2" }
      expect.output(known, world:run(global, { on = on, env = env, flags = { "--ssh-agent" } }))
      assert.equal("", world:run(global, { on = on, env = env }).stdout)
    end
  end)

  it("of the host's open with allowUnixSockets, singly or by folder, from both files", function()
    local single, beside = serve(world.project .. "/a.sock"), serve(world.project .. "/b.sock")
    local in_folder = serve(files.mkdir(world.home .. "/run") .. "/s")
    local function reachable()
      local found = {}
      for _, path in ipairs({ single, beside, in_folder }) do
        found[#found + 1] = dial(path).stdout == "hello" and path or nil
      end
      return found
    end
    assert.same({}, reachable())
    policy.json(world, { network = { allowUnixSockets = { "~/run" } } })
    assert.same({ in_folder }, reachable())
    policy.project_json(world, { network = { allowUnixSockets = { "a.sock" } } })
    assert.same({ single, in_folder }, reachable())
  end)

  it("of the host's open by a rule, also in ~/.local or through a link", function()
    local path = serve(files.mkdir(world.home .. "/.local/run") .. "/s")
    local link = files.link(world.home .. "/link", ".local/run/s")
    expect.failure(dial(path))
    policy.rules(world, { allow_sockets = { link } })
    expect.output("hello", dial(link))
  end)

  it(
    "in visible folders all open with allowAllUnixSockets, of which `pcsh policy` warns",
    function()
      local visible, hidden = serve(world.project .. "/host.sock"), serve(world.home .. "/s")
      policy.json(world, { network = { allowAllUnixSockets = true } })
      expect.output("hello", dial(visible))
      expect.failure(dial(hidden))
      expect.mentions(expect.success(world:pcsh({ "policy" })), "warning: allowAllUnixSockets")
    end
  )
end)
