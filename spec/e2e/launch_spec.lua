local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local LAST_DESCRIPTOR = 20

local TIED_TO_PARENT = [[
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(void) { return prctl(PR_SET_PDEATHSIG, SIGKILL) || usleep(3000); }
]]

for _, on in ipairs(World.TARGETS) do
  describe("a run " .. on.label, function()
    local world = World.per_spec()

    it("may use every CPU that pcsh may, wherever its worker waited", function()
      local look = { "grep", "Cpus_allowed_list", "/proc/self/status" }
      local outside = expect.success(world:host(look))
      for _ = 1, 20 do
        expect.output(outside, world:run(look, { on = on }))
      end
    end)

    it("has an event loop although a coroutine that has ended loaded it", function()
      config.user(
        world,
        [[
        local uv = coroutine.wrap(function() return require("luv") end)()
        collectgarbage()
        uv.new_timer():start(0, 0, function() print(select(2, coroutine.running())) end)
        uv.run()
      ]]
      )
      expect.output("true\n", world:run({ "true" }, { on = on }))
    end)

    it("blames the interpreter of a script that is there", function()
      for _, first_line in ipairs({ "#!/no/such/shell\n", "#!/bin/sh\r\n" }) do
        files.write(world.project .. "/script", first_line, "755")
        expect.mentions(
          expect.exit(126, world:run({ "./script" }, { on = on })).stderr,
          "interpreter"
        )
      end
      files.write(world.project .. "/script", "#!/bin/sh\n", "755")
      expect.success(world:run({ "./script" }, { on = on }))
    end)

    it("can't start in a folder of the host's by way of pcsh's own descriptors #root", function()
      local hidden = files.write(world.home .. "/hidden", "the host's own\n")
      local climb = { "cat", ("../"):rep(30) .. hidden }
      for number = 3, LAST_DESCRIPTOR do
        local flags = { "--no-ask", "--workdir", "/proc/self/fd/" .. number }
        assert.equal("", world:run(climb, { on = on, flags = flags }).stdout)
      end
      local allowed = { "--allow-read", hidden, "--workdir", "/usr" }
      expect.output("the host's own\n", world:run(climb, { on = on, flags = allowed }))
    end)

    it("takes the script that called it along when it is interrupted", function()
      local sleeper = world:sleeper()
      local loop = { "bash", "-c", '"$@"; echo went on', "bash" }
      local script = world:spawn(World.join(loop, world:run_argv(sleeper.argv, { on = on })))
      sleeper:await(1)
      uv.kill(-script.pid, "sigint")
      assert.equal("", expect.exit(130, script:wait()).stdout)
    end)

    it("lets a command live that asks at once to die with its parent", function()
      files.write(world.project .. "/tied.c", TIED_TO_PARENT)
      expect.success(world:host({ "gcc", "-static", "-o", "tied", "tied.c" }))
      for _ = 1, 20 do
        expect.success(world:run({ "./tied" }, { on = on }))
      end
    end)

    it("starts under any limit on the stack", function()
      local limited = { "sh", "-c", 'ulimit -Ss "$0" && exec "$@"' }
      for _, kilobytes in ipairs({ "256", "100000000" }) do
        local via = World.join(limited, { kilobytes })
        expect.output(kilobytes .. "\n", world:sh("ulimit -s", { on = on, via = via }))
      end
    end)

    it("points to a shell for words that only a shell reads", function()
      for _, argv in ipairs({ { "ls -l" }, { "cd", "/" }, { "A=1", "env" } }) do
        expect.mentions(expect.exit(127, world:run(argv, { on = on })).stderr, "sh -c")
      end
      expect.omits(expect.exit(127, world:run({ "nosuch" }, { on = on })).stderr, "sh -c")
    end)

    it("says that sandboxes don't nest to a pcsh inside", function()
      local inside = { World.PCSH, "run", "--", "true" }
      local result = world:run(inside, { on = on, flags = { "--allow-read", World.PCSH } })
      expect.mentions(expect.exit(125, result).stderr, "sandboxes don't nest")
    end)

    it("fails when its answer can't be written", function()
      local argv = world:run_argv({ "true" }, { on = on, flags = { "--json" } })
      expect.refusal(world:host(World.join({ "sh", "-c", '"$@" >/dev/full', "sh" }, argv)))
    end)
  end)
end

describe("pcsh on pipes that its caller has made non-blocking", function()
  local world = World.per_spec()

  -- It leaves each pipe alone until pcsh has had to wait for it.
  local CALLER = [[
import fcntl, os, subprocess, sys, termios, time
def await_pipe(end, is_ready):
    while not is_ready(int.from_bytes(fcntl.ioctl(end, termios.FIONREAD, bytes(4)), sys.byteorder)):
        time.sleep(0.01)
    time.sleep(0.1)
(stdin, requests), (answers, stdout) = os.pipe(), os.pipe()
os.set_blocking(stdin, False)
os.set_blocking(stdout, False)
pcsh = subprocess.Popen([sys.argv[1], "tool"], stdin=stdin, stdout=stdout)
os.close(stdout)
os.write(requests, sys.argv[2][:9].encode())
await_pipe(stdin, lambda size: size == 0)
os.write(requests, sys.argv[2][9:].encode())
os.close(requests)
await_pipe(answers, lambda size: size > 0)
print(open(answers).read())
sys.exit(pcsh.wait())]]

  it("reads a whole request, and writes a whole answer", function()
    local request = '{"action":"run","image":"host","command":["seq","50000"]}'
    local result = world:host({ "python3", "-ISc", CALLER, World.PCSH, request })
    expect.success(result)
    assert.matches("\n50000\n$", expect.tool_ok(expect.json(result)).stdout)
  end)
end)

describe("the first runs in a machine", function()
  local world = World.per_spec()

  it("can make its mount points all at once", function()
    for _ = 1, 5 do
      world:create("box")
      local runs = {}
      for index = 1, 12 do
        runs[index] = world:spawn(world:run_argv({ "true" }, { on = "box" }))
      end
      for _, run in ipairs(runs) do
        expect.success(run:wait())
      end
      expect.success(world:pcsh({ "remove", "box", "--force" }))
    end
  end)
end)

describe("a host's file that is a command's stdin", function()
  local world = World.per_spec()

  it("can't be emptied or written through /proc, though one that is its stdout can", function()
    local file = files.write(world.home .. "/notes", "kept\n")
    local probe = "import os; os.truncate('/proc/self/fd/%d', 0)"
    local function via(redirection)
      return { via = { "sh", "-c", 'exec "$@" ' .. redirection .. '"$0"', file } }
    end
    -- The security page states what older kernels leave open.
    if require("pcsh.host").landlock_version() >= 3 then
      expect.failure(world:run({ "python3", "-c", probe:format(0) }, via("<")))
    end
    expect.failure(world:sh("echo lost >/proc/self/fd/0", via("<")))
    assert.equal("kept\n", files.read(file))
    expect.success(world:run({ "python3", "-c", probe:format(1) }, via(">>")))
    assert.equal("", files.read(file))
  end)
end)
