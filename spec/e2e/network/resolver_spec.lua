local Internet = require("support.internet")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local ASK = [[
server = socket.socket(type=socket.SOCK_DGRAM)
server.settimeout(10)
server.connect((open("/etc/resolv.conf").read().split()[1], 53))
def ask(question, header=b"id\1\0\0\1\0\0\0\0\0\0"):
    server.send(header + question)
    reply = server.recv(512)
    return reply[3] & 15, reply[7]
]]

local FIND = [[
#include <netdb.h>
int main(int count, char **words) {
    struct addrinfo *found;
    return getaddrinfo(words[1], 0, 0, &found) != 0;
}]]

describe("the sandbox's name server", function()
  local world = World.per_spec()

  for _, on in ipairs(World.TARGETS) do
    it("gives addresses alone, and outlasts malformed queries, " .. on.label, function()
      local script = [[
server.send(b"")
server.send(b"\xff" * 2000)
print(ask(b"\4site\4test\0\0\1\0\1"), ask(b"\4site\4test\0\0\x10\0\1"), ask(b"\3a\r\n\0\0\1\0\1"))
print(ask(b"\xc0\x0c\0\1\0\1"), ask(b"\4site"), ask(b"", b"id\x28\0\0\1\0\0\0\0\0\0"))]]
      local result = world:run(Internet.python(ASK .. script), { on = on })
      expect.output("(0, 1) (0, 0) (3, 0)\n(1, 0) (1, 0) (4, 0)\n", result)
    end)
  end

  it("finds a name with no dot for a program that is built on musl", function()
    files.write(world.project .. "/find.c", FIND)
    expect.success(world:host({ "musl-gcc", "-static", "-o", "find", "find.c" }))
    expect.success(world:run({ "./find", "database" }))
    expect.exit(1, world:run({ "./find", "database.invalid" }))
  end)

  it("gives each name an address of its own, and the same one in the next run", function()
    local script = [[
found = [socket.gethostbyname("host-%d.test" % number) for number in range(2000)]
print(len(set(found)), found[0])]]
    local first = expect.success(world:run(Internet.python(script)))
    assert.matches("^2000 198%.19%.", first)
    expect.output(first, world:run(Internet.python(script), { on = "dev" }))
  end)

  it("holds up under a seeded fuzzer, with ASan and UBSan", function()
    local fuzzer = world.root .. "/dns-fuzz"
    -- stylua: ignore
    expect.success(world:host({
      "gcc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-iquote", "src", "-fsanitize=address,undefined",
      "-fno-sanitize-recover=all", "-o", fuzzer,
      "spec/fuzz/dns.c", "src/net/dns.c", "src/net/names.c",
    }, { cwd = uv.cwd(), deadline = 60 }))
    local counts = expect.success(world:host({ fuzzer, "1", "200000" }, { deadline = 60 }))
    for _, outcome in ipairs({ "answered", "no%-such%-name", "malformed", "ignored" }) do
      assert.is_true(tonumber(counts:match(outcome .. "=(%d+)")) > 1000, counts)
    end
  end)
end)
