local Terminal = require("support.terminal")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local poll = require("support.poll")
local uv = require("luv")

describe("on a terminal", function()
  local world = World.per_spec()

  -- As Ctrl-S does. It writes its pid, which pcsh then has.
  local STALLED = [[
import os, sys, termios
termios.tcflow(1, termios.TCOOFF)
open("pid", "w").write(str(os.getpid()))
os.dup2(os.open("/dev/null", os.O_RDONLY), 0); os.dup2(os.open("said", os.O_WRONLY | os.O_CREAT), 2)
os.execvp(sys.argv[1], sys.argv[1:])]]

  local function on_stalled(script, flags)
    local argv = world:run_argv({ "sh", "-c", script }, { flags = flags })
    return world:terminal(World.join({ "python3", "-ISc", STALLED }, argv))
  end

  local function await_file(name)
    poll.until_true(name, function()
      return files.exists(world.project .. "/" .. name)
    end)
  end

  it("a command that is stopped again and again still has its timeout", function()
    local script = [[
import os, signal, time
command, _ = os.getpid(), open("first", "w")
signal.signal(signal.SIGTERM, lambda *_: (open("ended", "w"), os._exit(0)))
if not os.fork():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for number in (signal.SIGSTOP, signal.SIGCONT) * 600:
        os.kill(command, number); time.sleep(0.001)
    os._exit(0)
time.sleep(60)]]
    local run = world:run_argv({ "python3", "-ISc", script }, { flags = { "--timeout=4" } })
    local shell = world:terminal(World.join({ "dash", "-is", "--" }, run), { env = { PS1 = "> " } })
    shell:expect("> ")
    shell:type('"$@"\r')
    await_file("ended")
  end)

  it("the timeout ends a run whose output is stalled", function()
    expect.exit(124, on_stalled("echo hello; sleep 60", { "--timeout=1" }):wait())
  end)

  it("a signal that drops stalled output is not taken for success", function()
    local terminal = on_stalled("echo hello; : >done")
    await_file("done")
    local pid = assert(math.tointeger(tonumber(files.read(world.project .. "/pid"))))
    -- Long enough for pcsh to be waiting with the last output.
    uv.sleep(300)
    assert(pid > 1 and uv.kill(pid, "sigterm"))
    expect.exit(143, terminal:wait())
  end)

  it("the timeout goes on after a prompt during which the command has exited", function()
    files.write(world.home .. "/notes/diary", "")
    local script = "head -c 100000 /dev/zero; name=notes; cat ~/$name/diary & read go <gate"
    expect.success(world:host({ "mkfifo", "gate", "pipe" }))
    local around = 'exec 3<>pipe; "$@" >pipe'
    local options = { around = around, flags = { "--timeout=3" } }
    local terminal = policy.attend(world, script, options)
    policy.prompt(terminal)
    expect.success(world:host({ "sh", "-c", "echo >gate; sleep 0.5" }))
    terminal:type("n")
    expect.exit(124, terminal:wait())
  end)

  it("a recipe's os.exit gives the terminal back as it was", function()
    local script = config.script(
      world,
      [[pcsh.map({ 1, 2 }, function(number)
        if number == 1 then
          return pcsh.exec({ command = { "sh", "-c", ": >began; sleep 60" }, interactive = true })
        end
        repeat pcsh.sleep(0.2) until io.open("began")
        os.exit(3)
      end, { jobs = 2 })]]
    )
    local around = 'stty -g; "$@"; echo $?; stty -g'
    local result = world:terminal({ "sh", "-c", around, "sh", World.PCSH, "do", script }):wait()
    local before, after = result.stdout:match("^(%S+)%s+3%s+(%S+)")
    assert.equal(assert(before, result.stdout), after)
  end)

  it("echo stays off that a command turned off before it had the keys", function()
    local script = 'trap "" TTOU; stty -echo; echo ready; read secret; echo "${#secret} letters"'
    local terminal = policy.attend(world, script, { around = '"$@" | cat' })
    terminal:expect("ready")
    poll.until_true("pcsh to take the keys", function()
      return terminal:is_raw()
    end)
    terminal:type("hush\r")
    local screen = expect.success(terminal:wait())
    expect.mentions(screen, "4 letters")
    expect.omits(screen, "hush")
  end)

  describe("at a prompt", function()
    local function asked(after)
      files.write(world.home .. "/notes/diary", "")
      local terminal = policy.attend(world, "name=notes; cat ~/$name/diary; " .. after)
      policy.prompt(terminal)
      return terminal
    end

    it("the rest of a typed `no` doesn't reach the command", function()
      local terminal = asked('echo next; read answer; echo "got $answer."')
      for _, key in ipairs({ "n", "o", "n", "\r" }) do
        terminal:type(key)
        uv.sleep(30)
      end
      terminal:expect("next")
      terminal:type("mine\r")
      expect.mentions(expect.success(terminal:wait()), "got mine.")
    end)

    it("two Ctrl-Cs at once end the run", function()
      local terminal = asked("sleep 60")
      terminal:type(Terminal.CTRL_C:rep(2))
      expect.exit(130, terminal:wait())
    end)
  end)
end)
