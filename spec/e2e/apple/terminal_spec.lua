local Terminal = require("support.terminal")
local backends = require("support.backends")
local expect = require("support.expect")
local heartbeat = require("support.heartbeat")
local poll = require("support.poll")

describe("a terminal, on Apple's CLI", function()
  local world = backends.apple_world()
  local LOOP = { "sh", "-c", heartbeat.LOOP, "beat" }

  it("gives a machine's shell a terminal, where Ctrl-C ends only the job", function()
    local terminal = world:terminal({ world.binary, "shell" })
    terminal:type("test -t 0 && echo has-$((1 + 1)); sh -c 'echo job-$((1 + 2)); sleep 200'\n")
    terminal:expect("has%-2.*job%-3")
    terminal:type(Terminal.CTRL_C)
    terminal:expect("%^C")
    terminal:type("exit 7\n")
    expect.exit(7, terminal:wait())
  end)

  it("leaves no container after Ctrl-C during the boot", function()
    world.apple:set({ boot_ms = 60000 })
    local terminal = world:terminal(world:run_argv(LOOP, { on = backends.ALPINE }))
    poll.until_true("the container", function()
      return world.apple:containers()[1]
    end)
    terminal:type(Terminal.CTRL_C)
    expect.exit(130, terminal:wait())
    assert.same({}, world.apple:containers())
  end)

  for _, on in ipairs({ backends.ALPINE, { label = "in a machine", args = { "dev" } } }) do
    for how, script in pairs({ ["has it"] = '"$@"', ["writes to a file"] = 'exec "$@" >out' }) do
      it(("ends at one Ctrl-C a command that %s, %s"):format(how, on.label), function()
        local argv = world:run_argv(LOOP, { on = on })
        local terminal = world:terminal({ "sh", "-c", script, "sh", table.unpack(argv) })
        heartbeat.await_beating(world, "beat")
        terminal:type(Terminal.CTRL_C)
        expect.omits(expect.exit(130, terminal:wait()).stdout, "failed to send")
        heartbeat.await_silence(world, "beat")
        assert.same({}, world.apple:containers())
      end)
    end

    it("tells a command's failure from the CLI's, " .. on.label, function()
      local function run(...)
        return world:terminal(world:run_argv({ ... }, { on = on })):wait()
      end
      expect.mentions(expect.exit(127, run("no-such-tool")).stdout, "no-such-tool")
      expect.exit(1, run("sh", "-c", "echo 'Error: mine' >&2; exit 1"))
      expect.success(world:pcsh({ "stop" }))
      world.apple:set({ no_kernel = true })
      expect.mentions(expect.exit(125, run("true")).stdout, "kernel set --recommended")
    end)

    it("ends a command at its timeout, " .. on.label, function()
      local terminal = world:terminal(world:run_argv(LOOP, { on = on, flags = { "--timeout=3s" } }))
      expect.exit(124, terminal:wait())
      heartbeat.await_silence(world, "beat")
    end)
  end
end)
