local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local vm = require("support.vm")

describe("a run in a VM that is up #kernel", function()
  local world = vm.world()
  vm.share_machine(world, "box", function()
    expect.success(world:pcsh({ "create", "host", "box", "--backend", "vm" }))
  end)

  local function argv(script, ...)
    return world:run_argv({ "sh", "-c", script, "sh", ... }, { on = "box" })
  end

  it("is refused from another project, and with other rules", function()
    local other = files.mkdir(world.home .. "/other")
    local function run(options)
      options.on = "box"
      return world:run({ "true" }, options)
    end
    expect.refusal(run({ cwd = other }), world.project, "pcsh stop box")
    expect.refusal(run({ flags = { "--allow-read", other } }), "allow_read", "fixed")
    expect.refusal(run({ flags = { "--allow-socket", other } }), "Unix socket")
    expect.success(run({}))
  end)

  it("goes on beside one whose reader doesn't read, and takes long arguments", function()
    local stalled = argv("echo >started; exec yes")
    local reader = world:spawn(
      { "sh", "-c", '"$@" | { read -r _ <&3; }', "sh", table.unpack(stalled) },
      {
        stdin = true,
        via = { "sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh" },
      }
    )
    poll.until_true("the first run", function()
      return files.exists(world.project .. "/started")
    end)
    local long = ("x"):rep(100 * 1000)
    expect.output("100000 100000\n", world:host(argv("echo ${#1} ${#2}", long, long)))
    reader:finish_input("\n")
    expect.success(reader:wait())
  end)

  it("keeps the order of two outputs that go to one place", function()
    local script = "for i in 1 2 3; do echo out; echo err >&2; done"
    local via = { "sh", "-c", '"$@" 2>&1', "sh" }
    expect.output(("out\nerr\n"):rep(3), world:host(argv(script), { via = via }))
  end)

  it("sees the host's edits at once", function()
    for _, text in ipairs({ "one", "two" }) do
      files.write(world.project .. "/file", text)
      expect.output(text, world:host(argv("cat file")))
    end
  end)

  it("has FIFOs in /dev/shm", function()
    expect.output("through\n", world:host(argv("cd /dev/shm; mkfifo f; echo through >f & cat f")))
  end)

  it("has a terminal, with its keys, its size and Ctrl-C", function()
    local terminal = world:terminal(argv([[
trap 'stty size' WINCH; trap 'echo interrupted; exit 7' INT
test -t 0 && test -t 1 && echo ready; read -r line; echo "got $line"
while :; do sleep 0.1; done]]))
    terminal:expect("ready")
    terminal:type("typo\127ed\r")
    terminal:expect("got typed\n")
    terminal:resize(31, 97)
    terminal:expect("31 97")
    terminal:type(terminal.CTRL_C)
    terminal:expect("interrupted")
    expect.exit(7, terminal:wait())
  end)

  it("stops at Ctrl-Z, and goes on at fg", function()
    local script = '"$@"; echo "status $?"; fg'
    local inner = argv('echo ready; read -r line; echo "got $line"')
    local terminal = world:terminal({ "sh", "-mc", script, "sh", table.unpack(inner) })
    terminal:expect("ready")
    terminal:type(terminal.CTRL_Z)
    terminal:expect("status 148")
    terminal:type("more\r")
    terminal:expect("got more")
    expect.success(terminal:wait())
  end)
end)
