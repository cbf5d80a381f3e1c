local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")

for _, on in ipairs(World.TARGETS) do
  describe("the streams of a run, " .. on.label, function()
    local world = World.per_spec()

    -- Runs a fixed script on the host, in which "$@" is pcsh running the command.
    local function pipeline(script, command)
      local shell = { "bash", "-o", "pipefail", "-c", script, "bash" }
      return world:host(World.join(shell, world:run_argv(command, { on = on })))
    end

    it("carry the command's output and nothing of pcsh's own #root", function()
      local result = world:sh("echo out; echo err >&2", { on = on })
      expect.output("out\n", result)
      assert.equal("err\n", result.stderr)
    end)

    it("carry the last words of a script that logs through tee", function()
      -- A slow tee of built-ins, since an emulated host takes long to start a program.
      local script = [[
        rm -f up log; mkfifo up; exec 3<>up
        exec > >(echo >&3; mapfile -t said; read -t 0.01 <&3; echo "$said" >log; echo "$said")
        read <&3; echo failed]]
      -- A busy host may need longer than the children get.
      poll.until_true("tee to finish in time", function()
        return expect.success(pipeline('"$@" | cat', { "bash", "-c", script })) == "failed\n"
          and files.read(world.project .. "/log") == "failed\n"
      end)
    end)

    it("tell a silent command that its reader has gone", function()
      files.write(world.project .. "/log", "ready\n")
      expect.mentions(pipeline('"$@" | grep -m1 ready', { "tail", "-f", "log" }).stdout, "ready")
    end)

    it("show that arguments arrive byte for byte", function()
      local result = world:run({ "printf", "[%s]", "a b", "", "$HOME", "x'y", "a!b" }, { on = on })
      expect.output("[a b][][$HOME][x'y][a!b]", result)
    end)

    it("show that pcsh's own flags, newlines and bad UTF-8 pass after --", function()
      local command = { "printf", "[%s]", "--", "--json", "--help", "a\nb", "\xff\xfe", "*" }
      expect.output("[--][--json][--help][a\nb][\xff\xfe][*]", world:run(command, { on = on }))
    end)

    it("pass 65,537 bytes through cat", function()
      local text = ("\0\1\r\n\255abc"):rep(8192) .. "!"
      assert.is_true(text == expect.success(world:run({ "cat" }, { on = on, stdin = text })))
    end)

    it("pass 100 MiB through cat", function()
      local script = 'seq 13000000 | head -c 100M >big; cat big | "$@" | cmp - big && wc -c <big'
      expect.output("104857600\n", pipeline(script, { "cat" }))
    end)

    it("take no more of the user's allowance for pipes until there is much output", function()
      local script = [[
import fcntl, os, time
for size in (100000, 10000000):
    os.write(1, bytes(size))
    time.sleep(0.1)
    os.write(2, b"%d " % fcntl.fcntl(1, fcntl.F_GETPIPE_SZ))]]
      local result = pipeline('"$@" | cat >/dev/null', { "python3", "-ISc", script })
      local first, later = result.stderr:match("(%d+) (%d+)")
      assert.equal(
        16 * tonumber(expect.success(world:host({ "getconf", "PAGESIZE" }))),
        tonumber(first)
      )
      assert.is_true(on.label == "ephemeral" or tonumber(later) == 1 << 20)
    end)

    it("may be files", function()
      files.write(world.home .. "/in", "from a file\n")
      expect.success(pipeline('"$@" <~/in >~/out', { "cat" }))
      assert.equal("from a file\n", files.read(world.home .. "/out"))
    end)

    it("may be closed", function()
      expect.output("hello\n", pipeline('"$@" <&- 2>&-', { "echo", "hello" }))
    end)

    it("deliver output while the command still runs", function()
      local argv = world:run_argv({ "sh", "-c", 'echo ready; read x; echo "got $x"' }, { on = on })
      local run = world:spawn(argv, { stdin = true })
      run:await_output("ready\n")
      run:write("it\n")
      expect.output("ready\ngot it\n", run:wait())
    end)

    it("don't hold up a command that leaves its input unread", function()
      expect.output("", world:run({ "true" }, { on = on, stdin = ("x"):rep(1 << 20) }))
      expect.output("", world:run({ "true" }, { on = on, stdin = true }))
    end)

    it("end an endless writer once the reader has gone", function()
      local result = pipeline('"$@" | head -1', { "sh", "-c", "while :; do echo y; done" })
      assert.equal("y\n", expect.exit(128 + 13, result).stdout)
    end)

    it("close when the run returns, so that $(...) ends", function()
      expect.output("[hello]\n", pipeline('echo "[$("$@" 2>&1)]"', { "echo", "hello" }))
    end)

    it("don't keep the run waiting for a background child", function()
      local args = { world:sleeper().duration }
      expect.output("done\n", world:sh('sleep "$1" & echo done', { on = on, args = args }))
    end)
  end)
end

describe("the runs of a machine", function()
  local world = World.per_spec()

  it("lose no byte to a shared pipe that is full and doesn't block", function()
    local writer = "import os, time\nfor n in range(60): os.write(1, b'x' * 3000); time.sleep(0.02)"
    local reader = "import os, time\nsize = 0\n"
      .. "while part := os.read(0, 4096): size += len(part); time.sleep(0.002)\nprint(size)"
    local script = [[
        reader=$1; shift
        { python3 -c 'import os, fcntl as f; os.set_blocking(1, 0); f.fcntl(1, f.F_SETPIPE_SZ, 1)'
          for _ in 1 2 3 4 5 6 7 8; do "$@" & done; wait; } | python3 -c "$reader"]]
    local run = world:run_argv({ "python3", "-c", writer }, { on = "dev" })
    expect.output(
      "1440000\n",
      world:host(World.join({ "bash", "-c", script, "bash", reader }, run))
    )
  end)
end)
