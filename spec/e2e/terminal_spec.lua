local Terminal = require("support.terminal")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

-- Answers each line with the interrupts that it has had and the size of its terminal.
local REPL = {
  "python3",
  "-ISuc",
  [[
import os, select, signal, sys
interrupts = []
signal.signal(signal.SIGINT, lambda *_: (interrupts.append(1), print("interrupted")))
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"resized\n"))
def next_line():
    # Python runs no handler during a read for a signal that came just before it.
    while not select.select([0], [], [], 0.05)[0]:
        pass
    return sys.stdin.readline()
print("ready")
for line in iter(next_line, ""):
    size = os.get_terminal_size(0)
    print(f"{line.strip()}: interrupts={len(interrupts)} size={size.lines}x{size.columns}.")
]],
}

local SIZE_AT_RESIZE = "trap 'stty size <&1; exit' WINCH; echo ready; while :; do sleep 0.05; done"

local function await_state(pid, state)
  poll.until_true("the state " .. state, function()
    return procfs.state(pid) == state
  end)
end

for _, on in ipairs(World.TARGETS) do
  describe("on a terminal, a run " .. on.label, function()
    local world = World.per_spec()

    local function start(command)
      return world:terminal(world:run_argv(command, { on = on }))
    end

    -- An interactive shell in which "$@" is the run. dash never mends the modes by itself.
    local function shell_for(command)
      local argv = World.join({ "dash", "-is", "--" }, world:run_argv(command, { on = on }))
      local terminal = world:terminal(argv, { env = { PS1 = "host> " } })
      terminal:expect("host> ")
      return terminal
    end

    it("has a controlling terminal on all three streams #root", function()
      local script = "test -t 0 && test -t 1 && test -t 2 && tty -s && echo mine >/dev/tty"
      expect.output("mine\n", start({ "sh", "-c", script }):wait())
    end)

    it("has a terminal other than the user's", function()
      local identify = { "stat", "-Lc", "%d:%i", "/proc/self/fd/0" }
      local script = 'stat -Lc %d:%i /proc/self/fd/0; exec "$@"'
      local argv = World.join({ "sh", "-c", script, "sh" }, world:run_argv(identify, { on = on }))
      local outside, inside = expect.success(world:terminal(argv):wait()):match("^(%S+)\n(%S+)\n$")
      assert.is_string(inside)
      assert.not_equal(outside, inside)
    end)

    it("gives 127 and the name for a mistyped program", function()
      local result = expect.exit(127, start({ "no-such-program" }):wait())
      expect.mentions(result.stdout, "no-such-program")
    end)

    it("gives 137 for a command that is killed", function()
      expect.exit(137, start({ "sh", "-c", "kill -9 $$" }):wait())
    end)

    it("turns Ctrl-C into one SIGINT, which a REPL survives", function()
      local terminal = start(REPL)
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_C)
      terminal:expect("interrupted")
      terminal:type("after\r")
      assert.equal("1", terminal:expect("after: interrupts=(%d+) "))
      terminal:type(Terminal.CTRL_D)
      expect.success(terminal:wait())
    end)

    it("ends with 130 when Ctrl-C is not handled", function()
      local sleeper = world:sleeper()
      local terminal = start(sleeper.argv)
      sleeper:await(1)
      terminal:type(Terminal.CTRL_C)
      expect.exit(130, terminal:wait())
    end)

    it("sees the terminal's size, and a resize", function()
      local terminal = start(REPL)
      terminal:expect("ready")
      terminal:type("before\r")
      assert.equal("24x80", terminal:expect("size=(%w+)%."))
      terminal:resize(24, 132)
      terminal:expect("resized")
      terminal:type("after\r")
      assert.equal("24x132", terminal:expect("size=(%w+)%."))
    end)

    it("stops at Ctrl-Z and resumes at fg, and the modes come back each time", function()
      local terminal = shell_for(REPL)
      local modes = terminal:modes()
      terminal:type('"$@"\r')
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_Z)
      terminal:expect("Stopped.*host> ")
      assert.equal(modes, terminal:modes())

      terminal:type("fg\r")
      poll.until_true("the relay to resume", function()
        return terminal:is_raw()
      end)
      terminal:type("resumed\r")
      terminal:expect("resumed: interrupts=0")
      terminal:type(Terminal.CTRL_D)
      terminal:expect("host> ")
      assert.equal(modes, terminal:modes())
    end)

    it("really stops the command at Ctrl-Z", function()
      local sleeper = world:sleeper()
      local terminal = shell_for(sleeper.argv)
      terminal:type('"$@"\r')
      local pid = sleeper:await(1)[1]
      terminal:type(Terminal.CTRL_Z)
      terminal:expect("Stopped")
      assert.equal("T", procfs.state(pid))
    end)

    for _, line in ipairs({ '"$@" | cat', '"$@" </dev/null', '"$@" >log' }) do
      it("stops the command at Ctrl-Z, and resumes it, in " .. line, function()
        local sleeper = world:sleeper()
        local terminal = shell_for(sleeper.argv)
        terminal:type(line .. "\r")
        local pid = sleeper:await(1)[1]
        for _ = 1, 2 do
          terminal:type(Terminal.CTRL_Z)
          terminal:expect("Stopped.*host> ")
          await_state(pid, "T")
          terminal:type("fg\r")
          await_state(pid, "S")
        end
        terminal:type(Terminal.CTRL_C)
        assert.same({}, sleeper:await(0))
      end)
    end

    it("lets a program in a wrapper put the screen back at Ctrl-Z", function()
      local program = [[
import os, signal, time
signal.signal(signal.SIGTSTP, lambda *_: (time.sleep(0.005), os.write(1, b"restored")))
os.write(1, b"ready")
time.sleep(60)]]
      local terminal = shell_for({ "sh", "-c", 'python3 -ISc "$0"; true', program })
      terminal:type('"$@"\r')
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_Z)
      terminal:expect("restored.*Stopped")
    end)

    it("sees a resize that came while it was stopped without the keys", function()
      local terminal = shell_for({ "bash", "-c", SIZE_AT_RESIZE })
      terminal:type('"$@" </dev/null\r')
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_Z)
      terminal:expect("Stopped.*host> ")
      terminal:resize(30, 100)
      terminal:type("fg\r")
      terminal:expect("30 100")
    end)

    it("sees a resize that came while it ran in the background", function()
      local run = world:run_argv({ "bash", "-c", SIZE_AT_RESIZE }, { on = on })
      -- Unlike dash, bash sends no signal at `fg` to a job that runs.
      local terminal = world:terminal(World.join({ "bash", "--norc", "-is", "--" }, run))
      terminal:type('"$@" </dev/null &\r')
      terminal:expect("ready")
      terminal:resize(30, 100)
      terminal:type("fg\r")
      terminal:expect("30 100")
    end)

    it("keeps a raw newline raw when it draws on its terminal, with stdout elsewhere", function()
      local script = "stty raw; echo c >/dev/tty; stty -raw"
      local run = world:run_argv({ "sh", "-c", script }, { on = on })
      local terminal = world:terminal(World.join({ "sh", "-c", '"$@" >/dev/null', "sh" }, run))
      expect.success(terminal:wait())
      assert.equal("c\n", terminal.process:stdout())
    end)

    it("gets a Ctrl-D in a pipeline, though it only polls for input", function()
      local program = "import select; print('ready'); select.select([0], [], []); print('ended')"
      local terminal = shell_for({ "python3", "-ISuc", program })
      terminal:type('"$@" | cat\r')
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_D)
      terminal:expect("ended")
    end)

    it("may set and read its terminal when pcsh has no controlling one", function()
      local terminal = shell_for({ "sh", "-c", 'stty sane <&2; read line <&2; echo "status=$?."' })
      terminal:type('setsid -w "$@" </dev/null\r')
      assert.equal("1", terminal:expect("status=(%d+)%."))
    end)

    it("ends at TERM while its last output waits for the terminal", function()
      local sleeper = world:sleeper()
      local script = 'echo ready; "$@"; echo last'
      local terminal = shell_for(World.join({ "sh", "-c", script, "sh" }, sleeper.argv))
      terminal:type([[sh -c 'echo "pid=$$."; exec "$@"' sh "$@" </dev/null]] .. "\r")
      local pid = tonumber(terminal:expect("pid=(%d+)%."))
      terminal:expect("ready")
      terminal:type(Terminal.CTRL_S)
      uv.kill(sleeper:await(1)[1], "sigkill")
      poll.until_true("pcsh to wait for the screen", function()
        return (files.read("/proc/" .. pid .. "/status") or ""):find("SigBlk:%s*0*8")
      end)
      uv.kill(pid, "sigterm")
      poll.until_true("pcsh to end", function()
        return (procfs.state(pid) or "Z") == "Z"
      end)
    end)

    it("gives the modes back at a TSTP that no key sent", function()
      local terminal = shell_for(REPL)
      local modes = terminal:modes()
      terminal:type([[sh -c 'echo "pid=$$."; exec "$@"' sh "$@"]] .. "\r")
      local pid = tonumber(terminal:expect("pid=(%d+)%."))
      terminal:expect("ready")
      uv.kill(pid, "sigtstp")
      terminal:expect("Stopped.*host> ")
      assert.equal(modes, terminal:modes())
      terminal:type("fg\r")
      poll.until_true("the relay to resume", function()
        return terminal:is_raw()
      end)
      terminal:type("resumed\r")
      terminal:expect("resumed: interrupts=0")
    end)

    it("sees a resize while it doesn't have the keys", function()
      local terminal = shell_for({ "sh", "-c", SIZE_AT_RESIZE })
      terminal:type('"$@" </dev/null\r')
      terminal:expect("ready")
      terminal:resize(30, 100)
      terminal:expect("30 100")
    end)

    it("gets a Ctrl-D that was typed ahead as the end of its input", function()
      local terminal = shell_for({ "sh", "-c", 'echo "got=$(od -An -tx1)."' })
      terminal:type('echo "$((6 * 7))"; until test -e typed; do sleep 0.01; done; "$@"\r')
      terminal:expect("42")
      terminal:type("a\rb" .. Terminal.CTRL_D .. Terminal.CTRL_D .. "later")
      terminal:expect("later")
      files.write(world.project .. "/typed", "")
      assert.equal(" 61 0a 62", terminal:expect("got=([ %x]*)%."))
    end)

    it("leaves a pager its keys", function()
      local terminal = shell_for({ "sh", "-c", "until test -e paged; do sleep 0.01; done" })
      local modes = terminal:modes()
      local pager = "exec </dev/tty; was=$(stty -g); stty -icanon -echo; echo $((6 * 7));"
        .. ' sleep 0.6; echo "key=$(head -c1)."; stty "$was"; touch paged'
      terminal:type(('"$@" | (%s)\r'):format(pager))
      terminal:expect("42")
      terminal:type("q")
      terminal:expect("key=q%..*host> ")
      assert.equal(modes, terminal:modes())
    end)

    it("doesn't bring back the modes of a pager that has ended", function()
      local script = "until test -e paging; do sleep 0.01; done; stty -echo; touch asked;"
        .. " until test -e paged; do sleep 0.01; done"
      local terminal = shell_for({ "sh", "-c", script })
      local modes = terminal:modes()
      local pager = "exec </dev/tty; was=$(stty -g); stty -icanon; touch paging;"
        .. ' until test -e asked; do sleep 0.01; done; stty "$was"; touch paged'
      terminal:type(('"$@" | (%s)\r'):format(pager))
      terminal:expect("host> ")
      assert.equal(modes, terminal:modes())
    end)

    it("lets other programs' lines begin at the margin, and its raw newline stay raw", function()
      local script = "echo a; touch up; until test -e shown; do sleep 0.01; done;"
        .. " stty raw; echo c; stty -raw"
      local around = '(until test -e up; do sleep 0.01; done; echo b; touch shown) & "$@"'
      local run = world:run_argv({ "sh", "-c", script }, { on = on })
      local terminal = world:terminal(World.join({ "sh", "-c", around, "sh" }, run))
      expect.success(terminal:wait())
      expect.mentions(terminal.process:stdout(), "a\r\n", "b\r\n", "c\n")
    end)

    it("ends at TERM while the terminal takes no output, and loses none otherwise", function()
      local sleeper = world:sleeper()
      local script = 'echo ready; until test -e held; do sleep 0.01; done; seq 5000 & exec "$@"'
      for _, is_ended in ipairs({ false, true }) do
        os.remove(world.project .. "/held")
        local terminal = shell_for(World.join({ "sh", "-c", script, "sh" }, sleeper.argv))
        terminal:type([[sh -c 'echo "pid=$$."; exec "$@"' sh "$@" </dev/null]] .. "\r")
        local pid = tonumber(terminal:expect("pid=(%d+)%."))
        terminal:expect("ready")
        terminal:type(Terminal.CTRL_S)
        files.write(world.project .. "/held", "")
        sleeper:await(1)
        if not is_ended then
          terminal:type(Terminal.CTRL_Q)
          assert.equal(5000, select(2, terminal:expect("\n(1\n.*5000\n)"):gsub("\n", "")))
        end
        uv.kill(pid, "sigterm")
        assert.same({}, sleeper:await(0))
        poll.until_true("pcsh to end", function()
          return (procfs.state(pid) or "Z") == "Z"
        end)
      end
    end)

    it("finds its input at an end once it has outlived the terminal", function()
      local script = "touch up; read line; echo $? >status"
      local around = 'trap "" HUP; "$@"'
      local run = world:run_argv({ "sh", "-c", script }, { on = on })
      local terminal = world:terminal(World.join({ "sh", "-c", around, "sh" }, run))
      poll.until_true("the command", function()
        return files.exists(world.project .. "/up")
      end)
      terminal.process:kill("sigkill")
      poll.until_true("the read to fail", function()
        return files.read(world.project .. "/status") == "1\n"
      end)
    end)

    it("shows what it writes to /dev/tty, if the terminal is only its stdin", function()
      local terminal = shell_for({ "sh", "-c", "echo $((6 * 7)) >/dev/tty" })
      terminal:type('"$@" </dev/tty >log 2>&1\r')
      terminal:expect("42")
    end)

    it("leaves the modes as they were, whatever the command did to its own", function()
      local terminal = shell_for({ "sh", "-c", "stty raw -echo; kill -9 $$" })
      local modes = terminal:modes()
      terminal:type('"$@"; echo "status=$?."\r')
      assert.equal("137", terminal:expect("status=(%d+)%."))
      assert.equal(modes, terminal:modes())
    end)

    it("shows every byte of 1 MiB with no newline", function()
      local screen =
        expect.success(start({ "sh", "-c", "head -c 1M /dev/zero | tr '\\0' x" }):wait())
      assert.equal(1 << 20, #screen)
      assert.is_nil(screen:find("[^x]"))
    end)

    it("leaves a piped stream a pipe", function()
      local terminal = shell_for({ "sh", "-c", "test -t 1 || printf 'a\\nb\\n'" })
      terminal:type('echo "bytes=$("$@" | wc -c)."\r')
      assert.equal("4", terminal:expect("bytes=(%d+)%."))
    end)

    for _, pipeline in ipairs({ '"$@"', 'true | "$@"', '"$@" | cat' }) do
      it("ends each line once, before and after it sets its modes, in " .. pipeline, function()
        local script = "exec >&2; echo a; stty -echo </dev/tty; echo b; echo c"
        local run = world:run_argv({ "sh", "-c", script }, { on = on })
        local terminal = world:terminal(World.join({ "sh", "-c", pipeline, "sh" }, run))
        expect.success(terminal:wait())
        assert.equal("a\r\nb\r\nc\r\n", terminal.process:stdout())
      end)
    end

    it("keeps its output blocking when it makes its input non-blocking", function()
      local script = "import os; os.set_blocking(0, False); print('blocks', os.get_blocking(1))"
      start({ "python3", "-c", script }):expect("blocks True")
    end)

    it("ends when the terminal is closed", function()
      local sleeper = world:sleeper()
      local terminal = start(sleeper.argv)
      sleeper:await(1)
      terminal.process:kill("sigkill")
      assert.same({}, sleeper:await(0))
    end)
  end)
end

describe("a script that is busy beside a run on the terminal", function()
  local world = World.per_spec()

  it("stops at Ctrl-Z", function()
    local sleeper = world:sleeper()
    local script = config.script(
      world,
      [[
      local command = { "sh", "-c", 'touch begun; exec "$@"', "sh", ... }
      pcsh.map({ 1, 2 }, function(number)
        if number == 1 then
          return pcsh.run({ image = "host", command = command, interactive = true })
        end
        while not io.open("begun") do
          pcsh.sleep(0.02)
        end
        io.stderr:write("blocked\n")
        io.read()
      end, { jobs = 2 })]]
    )
    local argv = World.join({ "dash", "-is", "--", World.PCSH, "do", script }, sleeper.argv)
    local terminal = world:terminal(argv, { env = { PS1 = "host> " } })
    terminal:expect("host> ")
    terminal:type('"$@" >log\r')
    terminal:expect("blocked")
    local pid = sleeper:await(1)[1]
    terminal:type(Terminal.CTRL_Z)
    terminal:expect("Stopped")
    await_state(pid, "T")
  end)
end)

describe("two runs of one job", function()
  local world = World.per_spec()

  it("both get the terminal, and leave it as it was when the first ends first", function()
    local first = "touch up; until test -e went; do sleep 0.01; done"
    local second = "stty -a | grep -q ' icanon' && stty -echo && touch went"
      .. " && until test -e ended; do sleep 0.01; done"
    local around = 'stty -g; exec 3<&0; ("$@" "$FIRST" <&3; touch ended) &'
      .. ' until test -e up; do sleep 0.01; done; "$@" "$SECOND" </dev/tty; wait; stty -g'
    local argv = world.join({ "sh", "-c", around, "sh" }, world:run_argv({ "sh", "-c" }))
    local terminal = world:terminal(argv, { env = { FIRST = first, SECOND = second } })
    assert.equal(terminal:expect("(%x+:[%x:]+)\n"), terminal:expect("(%x+:[%x:]+)\n"))
    expect.success(terminal:wait())
  end)

  it("both start with the user's modes, whichever makes the terminal raw first", function()
    local around = "stty iutf8 erase ^H; stty -g; exec 3<&0; for _ in 1 2 3 4 5 6 7 8; do"
      .. ' "$@" <&3 & "$@"; wait; done'
    local run = world:run_argv({ "sh", "-c", "stty -g >>modes; sleep 0.05" })
    local terminal = world:terminal(world.join({ "sh", "-c", around, "sh" }, run))
    local users = terminal:expect("(%x+:[%x:]+)\n")
    expect.success(terminal:wait())
    assert.equal((users .. "\n"):rep(16), files.read(world.project .. "/modes"))
  end)
end)

describe("pcsh shell", function()
  local world = World.per_spec()

  it("is an interactive shell in the machine, in the project, with its exit status", function()
    world:create("box")
    expect.success(world:sh("echo inside >/tmp/mark", { on = "box" }))
    local terminal = world:terminal({ World.PCSH, "shell", "box" })
    terminal:expect("[$#] ")
    terminal:type('echo "[$(cat /tmp/mark) $PWD]"; exit 3\r')
    assert.equal(world.project, terminal:expect("%[inside (.-)%]"))
    expect.exit(3, terminal:wait())
  end)

  it("starts zsh at its prompt, not at its wizard for new users", function()
    local terminal = world:terminal({ World.PCSH, "shell" }, { env = { SHELL = "/usr/bin/zsh" } })
    terminal:expect("dev%% ")
    terminal:type("exit 3\r")
    expect.exit(3, terminal:wait())
  end)

  it("reads a script from a pipe", function()
    expect.output("42\n", world:pcsh({ "shell" }, { stdin = "echo $((6 * 7))\n" }))
  end)
end)
