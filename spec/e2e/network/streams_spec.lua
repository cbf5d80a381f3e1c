local Internet = require("support.internet")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local python = Internet.python
local ALLOWED = World.merge(Internet.allowing("*.test"), { deadline = 60 })

local PREAMBLE = [[
import hashlib, os, resource, struct, threading, time
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
def dial(port, name="site.test"):
    return socket.create_connection((name, port))
def read_all(peer):
    return peer.makefile("rb").read()
]]

describe("a relayed connection", function()
  local internet, world = Internet.per_suite()

  local function run(script)
    return world:run(python(PREAMBLE .. script), ALLOWED)
  end

  -- It goes on at a line on its stdin.
  local function start(script)
    return world:spawn(world:run_argv(python(PREAMBLE .. script), ALLOWED), { stdin = true })
  end

  it("carries 64 MiB both ways at once, unchanged", function()
    expect.output(
      "True\n",
      run([[
peer, data = dial(7), os.urandom(64 << 20)
def send():
    peer.sendall(data)
    peer.shutdown(socket.SHUT_WR)
threading.Thread(target=send).start()
print(read_all(peer) == data + b" and bye")]])
    )
  end)

  it("stays open the other way when the client has ended its half", function()
    expect.output(
      "b'hello and bye'\n",
      run([[
peer = dial(7)
peer.sendall(b"hello")
peer.shutdown(socket.SHUT_WR)
print(read_all(peer))]])
    )
  end)

  it(
    "stays open when the server has, and delivers what the command wrote just before it ended",
    function()
      local digest = expect.success(run([[
peer, data = dial(9), os.urandom(16 << 20)
assert read_all(peer) == b"go on"
print(hashlib.sha256(data).hexdigest(), flush=True)
peer.sendall(data)
os._exit(0)]]))
      internet:await_log("far received " .. digest)
      Internet.await_no_helpers(world)
    end
  )

  it("delivers the end of an upload to a slow reader, long after the command", function()
    local size = expect.success(run([[
peer, size = dial(1003), 8 << 20
peer.sendall(bytes(size))
peer.settimeout(0.3)
try:
    while size < 64 << 20:
        size += peer.send(bytes(1 << 20))
except socket.timeout:
    pass
print(size)]]))
    internet:await_log("far sipped", 60)
    assert.equal("far sipped " .. size, internet:log())
  end)

  it("passes on the server's reset, after its last words", function()
    expect.output(
      "b'last words'\nreset\n",
      run([[
peer = dial(1001)
peer.sendall(b"x")
print(peer.recv(100))
try:
    peer.recv(100)
except ConnectionResetError:
    print("reset")]])
    )
  end)

  for request, ending in pairs({ e = "b''", r = "reset" }) do
    -- A write that comes first takes the socket's error away from the read.
    for _, more in ipairs({ "", "more" }) do
      local title = "tells a reset after the end from one before it (%q, then %q)"
      it(title:format(request, more), function()
        local client = start(([[
peer = dial(1004)
peer.sendall(b"%s")
input()
peer.sendall(b"%s")
print("sent", flush=True)
print(peer.recv(100))
try:
    print(peer.recv(100))
except ConnectionResetError:
    print("reset")]]):format(request, more))
        internet:await_log("far has the request")
        -- So that the relay finds all of it at once.
        local relay = Internet.helpers(world)[1]
        uv.kill(relay, "sigstop")
        finally(function()
          uv.kill(relay, "sigcont")
        end)
        client:write("\n")
        client:await_output("sent")
        files.write(internet.folder .. "/log", "reply")
        internet:await_log("far has reset")
        uv.kill(relay, "sigcont")
        expect.output(("sent\nb'all of it'\n%s\n"):format(ending), client:wait())
      end)
    end
  end

  it("gives a slow reader all that the server saw taken before its reset", function()
    local client = start([[
peer, size = dial(1002), 0
peer.sendall(b"500000")
input()
try:
    while chunk := peer.recv(1 << 16):
        size += len(chunk)
except ConnectionResetError:
    print(size)]])
    internet:await_log("far has reset")
    client:write("\n")
    expect.output("500000\n", client:wait())
  end)

  it("passes on the client's reset", function()
    expect.success(run([[
peer = dial(9)
read_all(peer)
peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
peer.close()]]))
    internet:await_log("far was reset")
  end)

  it("is kept alive on the outside by a probe within a minute", function()
    start("peer = dial(1005)\ninput()")
    local wait = poll.until_true("a keep-alive timer", function()
      local sockets = world:host({ "ss", "-tno", "dport = :1005" }).stdout
      return sockets:match("keepalive,([^,]*)")
    end)
    assert.matches("^[%d.]+sec$", wait)
  end)

  it("is let go once its client has closed it, but not when it has only ended its half", function()
    local client = start([[
closed, half_closed = dial(1005), dial(1005)
half_closed.shutdown(socket.SHUT_WR)
# Or the kernel would answer for it for a minute.
closed.setsockopt(socket.IPPROTO_TCP, socket.TCP_LINGER2, 1)
input()
closed.close()
input()
print(half_closed.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))]])
    local function await_sockets(count)
      return poll.until_true(count .. " sockets of the relay's", function()
        local sockets = world:host({ "ss", "-tnp", "dport = :1005" }).stdout
        return select(2, sockets:gsub("pcsh%-relay", "")) == count and sockets
      end)
    end
    local relays = await_sockets(2)
    client:write("\n")
    await_sockets(1)
    -- A reset would have dropped what the network had still to deliver.
    local left = world:host({ "ss", "-tn", "state", "fin-wait-2", "dport = :1005" }).stdout
    for own_end in relays:gmatch("(%S+) +%S+:1005 +users") do
      expect.mentions(left, own_end)
    end
    client:write("\n")
    expect.output("0\n", client:wait())
  end)

  it("goes on after urgent data", function()
    expect.output(
      "b'before after and bye'\n",
      run([[
peer = dial(7)
peer.sendall(b"before")
peer.send(b"!", socket.MSG_OOB)
peer.sendall(b" after")
peer.shutdown(socket.SHUT_WR)
print(read_all(peer))]])
    )
  end)

  it("loses nothing behind urgent data that comes together with the end", function()
    expect.output(
      "True\n",
      run([[
def is_whole():
    peer = dial(7)
    def send():
        peer.sendall(b"x" * 200000)
        peer.send(b"!", socket.MSG_OOB)
        peer.sendall(b"tail")
        peer.shutdown(socket.SHUT_WR)
    threading.Thread(target=send).start()
    return read_all(peer).endswith(b"tail and bye")
print(all(is_whole() for _ in range(100)))]])
    )
  end)

  it("reaches a host that has only IPv6, and one whose IPv6 is broken", function()
    expect.output(
      "b'go on' b'go on'\n",
      run([[
socket.setdefaulttimeout(8)
print(read_all(dial(9, "six.test")), read_all(dial(9, "broken-six.test")))]])
    )
  end)

  it("takes little of an upload that the server has yet to read", function()
    local taken = expect.success(run([[
peer, size = dial(1005), 0
peer.settimeout(0.5)
try:
    while True:
        size += peer.send(bytes(1 << 16))
except socket.timeout:
    print(size)]]))
    assert.is_true(tonumber(taken) > 1 << 16 and tonumber(taken) < 3 << 20, taken)
  end)

  it("fails if its handshake never comes, and the next one is made", function()
    expect.output(
      "timed out\nb'go on'\n",
      run([[
FASTOPEN_CONNECT, FASTOPEN_NO_COOKIE = 30, 34
peer = socket.socket()
for option in FASTOPEN_CONNECT, FASTOPEN_NO_COOKIE:
    peer.setsockopt(socket.IPPROTO_TCP, option, 1)
try:
    peer.connect(("site.test", 9))
except TimeoutError:
    print("timed out")
print(read_all(dial(9)))]])
    )
  end)

  it("has the peer's address that was asked for, and can't be connected twice", function()
    expect.output(
      "True EISCONN\n",
      run([[
import errno
peer = dial(7)
asked = socket.gethostbyname("site.test")
print(peer.getpeername()[0] == asked, errno.errorcode[peer.connect_ex(("site.test", 7))])]])
    )
  end)

  it("is one of 1,000 at once, also where a process may have only 1,024 files open", function()
    local script = [[
peers = [dial(7) for _ in range(1000)]
for number, peer in enumerate(peers):
    peer.sendall(b"%d" % number)
    peer.shutdown(socket.SHUT_WR)
print(sum(read_all(peer) == b"%d and bye" % number for number, peer in enumerate(peers)))]]
    local options = World.merge(ALLOWED, { via = { "prlimit", "--nofile=1024:" } })
    expect.output("1000\n", world:run(python(PREAMBLE .. script), options))
  end)

  it("waits for a slow reader, holds little for it, and keeps no other waiting", function()
    local client = start([[
read_all(dial(9))
print("started", flush=True)
input()
peers = [dial(19) for _ in range(40)]
for peer in peers:
    peer.recv(1, socket.MSG_PEEK)
time.sleep(1)
print(read_all(dial(9)), flush=True)
input()
sent = bytes(range(256)) * (32 << 10)
print(all(peer.makefile("rb").read(len(sent)) == sent for peer in peers[::8]))]])
    local function peak_mebibytes()
      local status = files.read(("/proc/%d/status"):format(Internet.helpers(world)[1]))
      return status:match("VmHWM:%s*(%d+)") / 1024
    end
    client:await_output("started")
    local before = peak_mebibytes()
    client:write("\n")
    client:await_output("go on")
    assert.near(before, peak_mebibytes(), 12)
    client:write("\n")
    expect.output("started\nb'go on'\nTrue\n", client:wait(60))
  end)

  it("is reset if the relay dies, and no new one is made", function()
    local client = start([[
peer = dial(7)
peer.sendall(b"up")
print(peer.recv(2), flush=True)
for attempt in lambda: peer.recv(1), lambda: dial(7).recv(1):
    try:
        attempt()
    except OSError:
        print("failed")]])
    client:await_output("up")
    uv.kill(Internet.helpers(world)[1], "sigkill")
    expect.output("b'up'\nfailed\nfailed\n", client:wait())
  end)

  it("is all that the relay serves: whoever else connects to its port is reset", function()
    expect.output(
      "reset\nb'go on'\n",
      run([[
entrance = dial(7).getpeername()[1]
try:
    stranger = socket.create_connection(("198.18.0.1", entrance))
    stranger.sendall(b"hello")
    print(stranger.recv(5))
except ConnectionError:
    print("reset")
print(read_all(dial(9)))]])
    )
  end)
end)
