local Terminal = require("support.terminal")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local poll = require("support.poll")

describe("a prompt", function()
  local world = World.per_spec()
  local diary

  before_each(function()
    diary = files.write(world.home .. "/notes/diary", "dear diary\n")
  end)

  local function attend(script, options)
    return policy.attend(world, script or "cat ~/notes/diary", options)
  end

  local function is_readable(options)
    return world:run({ "cat", diary }, options).code == 0
  end

  it("comes for a look at a named path, which finds nothing after a no #root", function()
    local terminal = world:terminal(world:run_argv({ "sort", diary }))
    expect.mentions(policy.prompt(terminal, "n"), "sort wants to read " .. diary)
    expect.failure(terminal:wait())
    expect.mentions(terminal:screen(), "No such file", "blocked: read " .. diary)
    assert.equal(1, policy.count_prompts(terminal))
  end)

  it("comes before a run that Ctrl-C then ends, and not for what is only text", function()
    local terminal = attend("touch ran; ls ~/notes")
    policy.prompt(terminal, "\3")
    terminal:wait()
    assert.is_false(files.exists(world.project .. "/ran"))
    local script = "echo ls ~/notes # ls ~/notes\nls . >~/out; cat <<END\nls ~/notes\nEND"
    terminal = attend(script)
    expect.success(terminal:wait())
    assert.equal(0, policy.count_prompts(terminal))
  end)

  it("before a run outlasts a stop of its machine", function()
    local terminal = attend("ls ~/notes", { on = "dev" })
    policy.prompt(terminal)
    expect.success(world:pcsh({ "stop" }))
    terminal:type("p")
    terminal:expect("diary")
    expect.success(terminal:wait())
  end)

  it("doesn't come ahead for a folder that the sandbox has of its own", function()
    expect.success(world:sh("mkdir ~/mine", { on = "dev" }))
    files.mkdir(world.home .. "/mine")
    local terminal = attend("ls /var /run ~/mine >/dev/null", { on = "dev" })
    expect.success(terminal:wait())
    assert.equal(0, policy.count_prompts(terminal))
  end)

  it("doesn't come ahead for a file that the sandbox has or makes of its own", function()
    expect.success(world:sh("printf own >~/old", { on = "dev" }))
    local hosts =
      { files.write(world.home .. "/old", "host"), files.write(world.home .. "/new", "host") }
    local terminal = attend("printf own >~/new; cp ~/old ~/new .", { on = "dev" })
    expect.success(terminal:wait())
    assert.equal(0, policy.count_prompts(terminal))
    assert.equal(
      "ownown",
      files.read(world.project .. "/old") .. files.read(world.project .. "/new")
    )
    assert.equal("hosthost", files.read(hosts[1]) .. files.read(hosts[2]))
  end)

  it("comes ahead through a link, which then leads there in later runs too", function()
    files.link(world.home .. "/.journal", "notes")
    local list = "timeout 9 ls ~/.journal/"
    expect.mentions(
      expect.failure(world:sh(list)).stderr,
      "pcsh allow read " .. world.home .. "/notes"
    )
    local terminal = attend(list)
    expect.mentions(policy.prompt(terminal, "p"), "ls wants to read " .. world.home .. "/notes")
    expect.mentions(expect.success(terminal:wait()), "diary")
    expect.output("diary\n", world:sh(list))
  end)

  it("comes ahead through a link of which a machine still has a copy", function()
    files.link(world.home .. "/.journal", "notes")
    local shown = { on = "dev", flags = { "--allow-read", world.home .. "/notes" } }
    expect.output("diary\n", world:sh("ls ~/.journal/", shown))
    local terminal = attend("ls ~/.journal/", { on = "dev" })
    policy.prompt(terminal, "s")
    expect.mentions(expect.success(terminal:wait()), "diary")
  end)

  it("comes ahead for a copy of what is hidden in the project, and not for a look", function()
    files.write(world.project .. "/secrets/key", "key ")
    files.write(world.project .. "/token", "token ")
    files.link(world.project .. "/vendor", "../notes")
    policy.rules(world, { deny_read = { "secrets", "token" } })
    local terminal = attend("ls -ld secrets vendor " .. world.project .. "/token")
    expect.success(terminal:wait())
    assert.equal(0, policy.count_prompts(terminal))
    terminal = attend("ls secrets/key")
    expect.mentions(policy.prompt(terminal, "s"), "/secrets/key")
    expect.success(terminal:wait())
    terminal = attend("cp secrets/key token /tmp && cd /tmp && cat key token")
    expect.mentions(policy.prompt(terminal, "s"), "/secrets/key")
    expect.mentions(policy.prompt(terminal, "s"), "/token")
    expect.mentions(expect.success(terminal:wait()), "key token")
  end)

  it("is not got around: a link in the project brings no hidden link in", function()
    files.link(world.home .. "/.hidden", "project")
    files.link(world.project .. "/planted", "../.hidden")
    expect.failure(world:sh("cp -P planted /tmp; readlink ~/.hidden"))
    expect.output("project\n", world:sh("cd ~/.hidden; readlink ~/.hidden"))
  end)

  describe("for a whole folder", function()
    local function asked_for(script, keys)
      local terminal, targets = attend(script), {}
      for key in keys:gmatch(".") do
        targets[#targets + 1] = policy.prompt(terminal, key):match("write .-/home/notes(%S*)")
      end
      terminal:wait()
      assert.equal(#keys, policy.count_prompts(terminal), terminal:screen())
      return table.concat(targets, ",")
    end

    it("comes third for writers that start together, and Ctrl-C there ends the asking", function()
      local script = 'trap "" INT; for n in 1 2 3 4 5; do echo >~/notes/$n$$ & done; wait'
      assert.matches("^/%d+,/%d+,$", asked_for(script, "sss"))
      expect.success(world:host({ "sh", "-c", "rm ~/notes/[0-9]*" }))
      assert.matches("^/%d+,/%d+,$", asked_for(script, "ss\3"))
    end)

    it("doesn't come after a no, or above the folder of the yeses", function()
      local script = "for n in %s; do echo >~/notes/$n; done"
      assert.equal("/1,/2,/3,/4", asked_for(script:format("1 2 3 4"), "nsss"))
      files.mkdir(world.home .. "/notes/a")
      assert.equal("/a/1,/a/2,/5", asked_for(script:format("a/1 a/2 5"), "sss"))
    end)

    it("doesn't come for `rm -r` of what a rule hides in it", function()
      files.mkdir(world.home .. "/notes/secret")
      policy.rules(world, { allow_read = { "~/notes" }, deny_read = { "~/notes/secret" } })
      local terminal = attend("echo began; rm -rf ~/notes/secret")
      expect.mentions(policy.prompt(terminal, "n"), "/notes/secret ")
    end)

    it("doesn't come ahead for that where the folder is hidden too", function()
      files.mkdir(world.home .. "/notes/secret")
      policy.rules(world, { deny_read = { "~/notes/secret" } })
      attend("echo began; rm -rf ~/notes/secret"):expect("began")
    end)
  end)

  it("comes for a remote of git's that is a hidden folder, which a failure names too", function()
    local remote = world.home .. "/remote.git"
    world:git({ "init", "-q", "-b", "main" })
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "clone", "-q", "--bare", ".", remote })
    world:git({ "remote", "add", "origin", remote })
    local fetch = { "git", "fetch", "-q", "origin" }
    expect.mentions(expect.exit(128, world:run(fetch)).stderr, "pcsh allow read " .. remote)
    expect.omits(expect.exit(128, world:run({ "git", "show", "nothing" })).stderr, remote)
    local terminal = world:terminal(world:run_argv(fetch))
    expect.mentions(policy.prompt(terminal, "s"), "wants to read " .. remote .. " ")
    expect.success(terminal:wait())
    assert.is_true(files.exists(world.project .. "/.git/refs/remotes/origin/main"))
  end)

  it("shows the program, the path and the rule, and the call goes on after a yes #root", function()
    local terminal = attend("echo ran >>log; cat ~/notes/diary; echo went on")
    local question = policy.prompt(terminal, "s")
    assert.equal("/usr/bin/cat wants to read " .. diary .. " (deny_read ~)", question)
    expect.mentions(expect.success(terminal:wait()), "dear diary\nwent on\n")
    assert.equal("ran\n", files.read(world.project .. "/log"))
  end)

  for name, key in pairs({
    n = "n",
    N = "N",
    Escape = "\27",
    ["Ctrl-D"] = Terminal.CTRL_D,
    ["kitty's Escape"] = "\27[27u",
    ["kitty's Ctrl-D with Num Lock"] = "\27[100;133u",
    ["xterm's Ctrl-D"] = "\27[27;5;100~",
  }) do
    it("takes " .. name .. " as no, asks only once, and says how to allow it", function()
      local terminal = attend("cat ~/notes/diary || cat ~/notes/diary")
      policy.prompt(terminal, key)
      local screen = expect.failure(terminal:wait()).stdout
      expect.omits(screen, "dear")
      expect.mentions(screen, "pcsh allow read " .. diary)
      assert.equal(1, policy.count_prompts(terminal))
    end)
  end

  it("comes despite an older grant, for a run that has replaced the list", function()
    expect.success(world:pcsh({ "allow", "read", diary }))
    local script = config.script(
      world,
      [[
      for _, rules in ipairs({ {}, { allow_read = { ".", replace = true } } }) do
        pcsh.run({ image = "host", command = { "cat", ... }, filesystem = rules, stream = true })
      end]]
    )
    local terminal = world:terminal({ World.PCSH, "do", script, diary })
    terminal:expect("dear diary")
    policy.prompt(terminal, "n")
    assert.equal(1, select(2, terminal:wait().stdout:gsub("dear diary", "")))
  end)

  it("ends the run on Ctrl-C, before the paused call can go on", function()
    for _ = 1, 5 do
      local terminal = attend("cat ~/notes/diary; echo >went-on; sleep 99")
      policy.prompt(terminal, Terminal.CTRL_C)
      expect.omits(expect.exit(130, terminal:wait()).stdout, "cat:")
      assert.is_false(files.exists(world.project .. "/went-on"))
    end
  end)

  it("doesn't bring back the modes of a pager that has ended meanwhile", function()
    local around = 'stty -g; "$@" | (exec </dev/tty; was=$(stty -g); stty -icanon -echo;'
      .. ' touch paging; until [ -e asked ]; do sleep 0.01; done; stty "$was"; echo paged); stty -g'
    local script = "until [ -e paging ]; do sleep 0.01; done; cat ~/notes/diary"
    local run = world:run_argv({ "sh", "-c", script })
    local terminal = world:terminal(World.join({ "sh", "-c", around, "sh" }, run))
    local modes = terminal:expect("(%x+:[%x:]+)\n")
    policy.prompt(terminal)
    files.write(world.project .. "/asked", "")
    terminal:expect("paged")
    terminal:type("n\r")
    assert.equal(modes, terminal:expect("(%x+:[%x:]+)\n"))
  end)

  it("ends only the job on Ctrl-C in a shell, each time", function()
    files.write(world.home .. "/notes/other", "")
    local terminal = world:terminal({ World.PCSH, "shell" }, { env = { SHELL = "/bin/bash" } })
    -- Two in a row would end the run.
    for _, line in ipairs({ "sh -c 'cat ~/notes/diary", "sleep 3; sh -c 'cat ~/notes/other" }) do
      terminal:expect("[$#] ")
      terminal:type(line .. "; touch went-on'\r")
      policy.prompt(terminal, Terminal.CTRL_C)
    end
    terminal:expect("[$#] ")
    terminal:type("exit 3\r")
    expect.exit(3, terminal:wait())
    assert.is_false(files.exists(world.project .. "/went-on"))
  end)

  it("doesn't go on to the other questions of a job that Ctrl-C has ended", function()
    files.write(world.home .. "/notes/other", "")
    local terminal = world:terminal({ World.PCSH, "shell" }, { env = { SHELL = "/bin/bash" } })
    terminal:expect("[$#] ")
    terminal:type("cat ~/notes/diary | cat ~/notes/other\r")
    policy.prompt(terminal, Terminal.CTRL_C)
    terminal:expect("[$#] ")
    poll.pause(1)
    assert.equal(1, policy.count_prompts(terminal))
    terminal:type("cat ~/notes/diary; cat ~/notes/other\r")
    policy.prompt(terminal)
  end)

  -- Whether it holds: in the machine, after its restart, in an ephemeral run, in another project.
  for key, holds in pairs({
    s = { true, false, false, false },
    p = { true, true, true, false },
    a = { true, true, true, true },
  }) do
    it("keeps the answer " .. key .. " for its scope", function()
      local terminal = attend(nil, { on = "dev" })
      policy.prompt(terminal, key)
      expect.success(terminal:wait())
      local found = { is_readable({ on = "dev" }) }
      found[3] = is_readable()
      found[4] = is_readable({ on = "dev", cwd = files.mkdir(world.home .. "/other") })
      expect.success(world:pcsh({ "stop", "dev" }))
      found[2] = is_readable({ on = "dev" })
      assert.same(holds, found)
    end)
  end

  it("is not answered by a key typed before it appeared", function()
    local script = "echo ready; until test -e go; do sleep 0.01; done; cat ~/notes/diary"
    local terminal = attend(script, { around = 'exec "$@" </dev/null' })
    terminal:expect("ready")
    -- Only one, since several would be taken for typing at any time.
    terminal:type("a\r")
    terminal:expect("\na\n")
    files.write(world.project .. "/go", "")
    policy.prompt(terminal, "n")
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\n")
    terminal = attend(script, { around = 'exec "$@" </dev/null' })
    policy.prompt(terminal, "a\r")
    expect.mentions(expect.success(terminal:wait()), "always: always\n", "dear diary")
  end)

  it("is not answered by a terminal's reply, a paste or another key", function()
    local terminal = attend()
    policy.prompt(terminal)
    for _, noise in ipairs({ "\27]lsap\27\\", "\27[A", "\27[200~a\27[201~", "pass", "y", "\r" }) do
      terminal:type(noise)
      -- Longer than the pause that tells an answer from typing.
      poll.pause(0.7)
    end
    poll.until_true("a no to be taken", function()
      terminal:type("n")
      poll.pause(0.3)
      return terminal.process.exit
    end)
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\n")
  end)

  it("can't be answered or painted over by the command", function()
    local script = [[
import fcntl, os, termios, threading, time
def meddle():
    while not os.path.exists("go"): time.sleep(0.01)
    with open("/dev/tty", "wb", 0) as tty:
        tty.write(b"painted a\r")
        try: fcntl.ioctl(tty, termios.TIOCSTI, b"a")
        except OSError: pass
    open("meddled", "w")
threading.Thread(target=meddle).start()
print(open(os.path.expanduser("~/notes/diary")).read())]]
    local terminal = attend('exec python3 -ISc "$1"', { args = { script } })
    policy.prompt(terminal)
    files.write(world.project .. "/go", "")
    poll.until_true("the meddling", function()
      return files.exists(world.project .. "/meddled")
    end)
    terminal:type("n")
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\npainted")
  end)

  it("is not answered by a word that is typed as it comes, or while it is up", function()
    local script = "stty -icanon; echo name; head -c 1; cat ~/notes/diary"
    local terminal = attend(script)
    local function type_slowly(word)
      for key in word:gmatch(".") do
        terminal:type(key)
        poll.pause(0.12)
      end
    end
    terminal:expect("name")
    type_slowly("Maps")
    policy.prompt(terminal)
    for _, word in ipairs({ "pwd\r", "ssh", "maps" }) do
      type_slowly(word)
      poll.pause(0.6)
    end
    terminal:type("n")
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\n")
  end)

  for name, press in pairs({ ["their release"] = "s", ["all keys as codes"] = "\27[115u" }) do
    it("takes a yes where the terminal reports " .. name, function()
      local terminal = attend()
      policy.prompt(terminal, "\27[97;1:3u")
      poll.pause(0.7)
      terminal:type(press)
      poll.pause(0.15)
      terminal:type("\27[115;1:3u")
      expect.mentions(expect.success(terminal:wait()), "always: session\n")
    end)
  end

  for name, enter in pairs({ ["as a code"] = "\27[13u", ["with a release"] = "\27[115;1:3u\r" }) do
    it("takes a yes and an Enter that comes " .. name, function()
      local terminal = attend()
      policy.prompt(terminal, "\27[115u")
      poll.pause(0.15)
      terminal:type(enter)
      expect.mentions(expect.success(terminal:wait()), "always: session\n")
    end)
  end

  it("is not answered by the repeat of a key that was pressed before it", function()
    local terminal = attend()
    policy.prompt(terminal, "\27[115;1:2u")
    poll.pause(0.8)
    terminal:type("n")
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\n")
  end)

  it("is not answered by a word whose keys are reported as codes", function()
    local terminal = attend()
    policy.prompt(terminal, "\27[97u")
    for _, keys in ipairs({ "\27[97;1:3u\27[112u", "\27[112;1:3u\27[116u" }) do
      poll.pause(0.12)
      terminal:type(keys)
    end
    poll.pause(0.7)
    terminal:type("n")
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\n")
  end)

  it("comes on a terminal that pcsh has only as its streams, as after `su -c`", function()
    local around = 'chmod 0 "$(tty)"; exec 3<&0; setsid -w "$@" <&3 & wait $!'
    local terminal = attend(nil, { around = around })
    policy.prompt(terminal, "s")
    expect.mentions(expect.success(terminal:wait()), "dear diary")
    world:create("a")
    terminal = world:terminal({ "sh", "-c", around, "sh", World.PCSH, "remove", "a" })
    terminal:expect("y/N")
    terminal:type("y\r")
    expect.success(terminal:wait())
  end)

  it("takes a yes that is pressed again and again after a wrong key", function()
    local terminal = attend()
    policy.prompt(terminal, "y")
    poll.until_true("the yes to count", function()
      poll.pause(0.2)
      terminal:type("s")
      return terminal:screen():find("always: session")
    end)
  end)

  it("stops the clock of another job whose output it holds, and loses none of that", function()
    local around = 'set -m; "$@" talk </dev/null & "$@" read; wait $!'
    local script = [[
      if test $1 = read; then exec cat ~/notes/diary; fi
      until test -e go; do sleep 0.01; done; seq 30000]]
    local terminal = attend(script, { around = around, flags = { "--timeout", poll.timeout(2) } })
    policy.prompt(terminal)
    files.write(world.project .. "/go", "")
    poll.outlast(2)
    terminal:type("s")
    expect.mentions(expect.success(terminal:wait()), "\n30000\n")
  end)

  local PAINT_OR_READ = [[
    test $1 = read || { until test -e go; do sleep 0.01; done; echo painted; touch tried; } &
    test $1 = paint || cat ~/notes/diary; wait]]
  for name, around in pairs({
    ["through a pipe"] = '"$@" both | cat',
    ["by another job"] = 'set -m; "$@" paint </dev/null & "$@" read; wait',
    ["by a run of its job that ends"] = '"$@" paint </dev/null & "$@" read; wait',
  }) do
    it("can't be painted over " .. name, function()
      local terminal = attend(PAINT_OR_READ, { around = around })
      policy.prompt(terminal)
      files.write(world.project .. "/go", "")
      poll.until_true("the painting", function()
        return files.exists(world.project .. "/tried")
      end)
      poll.pause(0.2)
      terminal:type("s")
      expect.mentions(expect.success(terminal:wait()), "always: session\n", "painted")
    end)
  end

  it("can't be painted over by a recipe's runs, whose output and clocks wait", function()
    local recipe = [[
      local wait = "until test -e go; do sleep 0.01; done; "
      pcsh.map({
        { "(" .. wait .. "echo own; touch own) & cat ~/notes/diary; wait", true },
        { wait .. "touch flood; seq 50000", true, %q },
        { wait .. "printf unended; touch label", "label" },
        { wait .. "echo captured; touch kept" },
      }, function(job)
        local command = { "sh", "-c", job[1] }
        local result = pcsh.run({ command = command, stream = job[2], timeout = job[3] })
        print(result.exit_code, job[2] and "streamed" or result.stdout)
      end, { jobs = 4 })]]
    local file = config.script(world, recipe:format(poll.timeout(4)))
    local terminal = world:terminal({ World.PCSH, "do", file })
    policy.prompt(terminal)
    files.write(world.project .. "/go", "")
    for _, name in ipairs({ "own", "flood", "label", "kept" }) do
      poll.until_true("the painting", function()
        return files.exists(world.project .. "/" .. name)
      end)
    end
    poll.outlast(4)
    terminal:type("s")
    local screen = expect.success(terminal:wait())
    expect.mentions(screen, "always: session\n", "own\n", "label | unended\n", "0\tcaptured")
    expect.mentions(screen, "50000\n")
    assert.equal(3, select(2, screen:gsub("0\tstreamed", "")))
  end)

  it("can't be painted over by a recipe's other tasks, and times out no setup", function()
    local busy = "until test -e done; do echo busy; touch began; sleep 0.05; done"
    local definition = 'pcsh.sandbox("box", { timeout = %q, setup = { { "sh", "-c", %q } } })'
    config.user(world, definition:format(poll.timeout(1), busy))
    local recipe = [[
      local read = "until test -e began; do sleep 0.01; done; cat ~/notes/diary; touch done"
      pcsh.map({
        function() assert(pcsh.run({ image = "host", command = { "sh", "-c", read } }).ok) end,
        function() assert(pcsh.run({ machine = "box", command = { "true" } }).ok) end,
        function() repeat pcsh.sleep("50ms"); print("slept") until io.open("done") end,
      }, function(job) job() end, { jobs = 3 })]]
    local file = config.script(world, recipe)
    local terminal = world:terminal({ World.PCSH, "do", file })
    policy.prompt(terminal)
    poll.outlast(2)
    terminal:type("s")
    expect.mentions(expect.success(terminal:wait()), "always: session\n", "slept")
  end)

  it("waits for a terminal that takes no output, and takes no yes until then", function()
    local script = "echo ready; until test -e go; do sleep 0.01; done; cat ~/notes/diary"
    local terminal = attend(script, { around = 'exec "$@" </dev/null' })
    local function set_flow(action)
      local program = "import termios as t, sys; t.tcflow(open(sys.argv[1]), t.%s)"
      expect.success(world:host({ "python3", "-ISc", program:format(action), terminal.path }))
    end
    terminal:expect("ready")
    set_flow("TCOOFF")
    files.write(world.project .. "/go", "")
    poll.until_true("the prompt to take the terminal", function()
      return terminal:is_raw()
    end)
    poll.outlast(1)
    terminal:type("a")
    poll.outlast(1)
    set_flow("TCOON")
    policy.prompt(terminal, "n")
    expect.mentions(expect.failure(terminal:wait()).stdout, "always: no\n")
  end)

  it("has a full-screen program draw itself again, at the same size", function()
    local script = [[
      trap 'echo "drawn $(stty size)."; exit' WINCH
      stty -icanon; stty size; cat ~/notes/diary; while :; do sleep 0.05; done]]
    local terminal = attend(script)
    local size = terminal:expect("(%d+ %d+)\n")
    policy.prompt(terminal, "s")
    assert.equal(size, terminal:expect("drawn ([%d ]+)%."))
  end)

  it("is shown whole, whatever margins the command has left", function()
    local script = [[printf '\033[2J\033[1;20r\033[?7l\033[24;1H'; cat ~/notes/diary]]
    local tmux = { "tmux", "-S", world.root .. "/tmux", "-f", "/dev/null" }
    local start = World.join(tmux, { "new", "-d", "-x", "60", "-y", "24" })
    expect.success(
      world:host(
        World.join(start, world:run_argv({ "sh", "-c", script })),
        { env = { NO_COLOR = "1" } }
      )
    )
    finally(function()
      world:host(World.join(tmux, { "kill-server" }))
    end)
    local screen = poll.until_true("the prompt", function()
      local shown = world:host(World.join(tmux, { "capture-pane", "-pJ" })).stdout
      return shown:find("[n] no", 1, true) and shown
    end)
    expect.mentions(screen, "wants to read " .. diary .. " (deny_read ~)")
  end)

  it("says so where a yes to a write would show what is hidden", function()
    local question = policy.prompt(attend(": >>~/notes/diary"), "n")
    expect.mentions(question, "wants to write " .. diary, "a yes lets it read there too")
    expect.mentions(question, "it exists, but the command may take it for missing")
    expect.omits(policy.prompt(attend(": >>.mcp.json"), "n"), "read")
  end)

  it("says so where a yes would open a whole folder", function()
    expect.mentions(policy.prompt(attend(": <~/notes"), "n"), "a yes opens all in it")
    expect.omits(policy.prompt(attend(": <~/notes/diary"), "n"), "all in it")
    expect.mentions(policy.prompt(attend("mkdir ~/notes/new"), "n"), "a yes opens all in it")
  end)

  it("quotes a program whose name could pass for the question", function()
    local script = 'cp /bin/cat "/tmp/a wants to" && "/tmp/a wants to" ~/notes/diary'
    assert.matches('^"/tmp/a wants to" wants to read /', policy.prompt(attend(script), "n"))
  end)

  it("spells out control characters, and shows where a link leads", function()
    local odd = files.write(world.home .. "/notes/a\27[2K\r\n\u{202E}b", "odd text")
    files.link(world.project .. "/harmless", odd)
    local terminal = attend("cat harmless")
    expect.mentions(policy.prompt(terminal, "p"), [[/notes/a\x1b[2K\x0d\x0a\u{202e}b]])
    expect.mentions(expect.success(terminal:wait()), "odd text")
    expect.output("odd text", world:run({ "cat", odd }))
  end)

  it("stops the timeout's clock, which runs again afterwards", function()
    local terminal =
      attend("cat ~/notes/diary; sleep 99", { flags = { "--timeout", poll.timeout(2) } })
    policy.prompt(terminal)
    poll.outlast(2)
    terminal:type("s")
    expect.mentions(expect.exit(124, terminal:wait()).stdout, "dear diary")
  end)

  it("takes silence as no", function()
    policy.json(world, { permissionPromptTimeoutSeconds = 0.2 })
    expect.mentions(expect.failure(attend():wait()).stdout, "always: no\n")
  end)

  it("comes once for one path ten times, and in turn for two", function()
    files.write(world.home .. "/notes/list", "eggs\n")
    local script = "for n in $(seq 10); do cat ~/notes/diary & done; cat ~/notes/list & wait"
    local terminal = attend(script)
    assert.not_equal(policy.prompt(terminal, "s"), policy.prompt(terminal, "s"))
    local screen = expect.success(terminal:wait())
    assert.equal(10, select(2, screen:gsub("dear diary", "")))
    assert.equal(2, policy.count_prompts(terminal))
  end)

  -- After `su`, the user can't open the terminal by its name.
  for which, first_step in pairs({
    ["the terminal"] = "",
    ["another's terminal"] = 'chmod 0 "$(tty)"; ',
  }) do
    it("comes in turn for two runs of one job, which leave " .. which .. " as it was", function()
      files.write(world.home .. "/notes/list", "eggs\n")
      local around = 'stty -g; exec 3<&0; "$@" diary <&3 & "$@" list <&3 & wait; stty -g'
      local terminal = attend('cat ~/notes/"$1"; sleep 0.5', { around = first_step .. around })
      local before = terminal:expect("(%x+:[%x:]+)\n")
      local first = policy.prompt(terminal)
      poll.pause(0.6)
      assert.equal(1, policy.count_prompts(terminal))
      terminal:type("s")
      assert.not_equal(first, policy.prompt(terminal, "s"))
      assert.equal(before, terminal:expect("(%x+:[%x:]+)\n"))
      expect.mentions(expect.success(terminal:wait()), "dear diary", "eggs")
    end)
  end

  it("comes once for two runs of one job that want the same", function()
    local terminal = attend(nil, { on = "dev", around = '"$@" & "$@" & wait' })
    policy.prompt(terminal)
    poll.pause(0.5)
    terminal:type("s")
    assert.equal(2, select(2, expect.success(terminal:wait()):gsub("dear diary", "")))
    assert.equal(1, policy.count_prompts(terminal))
  end)

  it("gets the keys from another run of its job, and gives them back", function()
    local around = 'exec 3<&0; "$@" reader <&3 & until test -e up; do sleep 0.01; done; "$@"; wait'
    local script =
      'if test "$1"; then touch up; read line; echo "got $line"; else cat ~/notes/diary; fi'
    local terminal = attend(script, { around = around })
    policy.prompt(terminal, "s")
    terminal:expect("dear diary")
    poll.pause(0.5)
    terminal:type("more\r")
    expect.mentions(expect.success(terminal:wait()), "got more")
  end)

  it("lets TERM end a run that waits for it in the background", function()
    local terminal = attend(nil, { around = 'timeout 1 "$@"; echo "status $?"' })
    expect.mentions(expect.success(terminal:wait()), "status 124")
    assert.equal(0, policy.count_prompts(terminal))
  end)

  it("stops a job in the background, and comes after `fg`", function()
    local around = 'set -m; "$@" & until jobs >jobs; grep -q Stopped jobs; do sleep 0.01; done; fg'
    local terminal = attend(nil, { around = around })
    policy.prompt(terminal, "s")
    expect.mentions(expect.success(terminal:wait()), "dear diary")
  end)

  it("doesn't come for what another run has been granted meanwhile", function()
    local waiting =
      attend("echo up; until test -e go; do sleep 0.01; done; cat ~/notes/diary", { on = "dev" })
    waiting:expect("up")
    local first = attend(nil, { on = "dev" })
    policy.prompt(first, "s")
    expect.success(first:wait())
    files.write(world.project .. "/go", "")
    expect.mentions(expect.success(waiting:wait()), "dear diary")
    assert.equal(0, policy.count_prompts(waiting))
  end)

  local function attend_with_late_grant(script, kind, target)
    local waiting =
      attend("echo own >~/mine; echo up; until test -e go; do sleep 0.01; done;" .. script)
    waiting:expect("up")
    expect.success(world:pcsh({ "allow", kind, target }))
    files.write(world.project .. "/go", "")
    return waiting
  end

  for _, kind in ipairs({ "read", "write" }) do
    it("doesn't come for the files of a folder that was meanwhile allowed to " .. kind, function()
      files.write(world.home .. "/notes/list", "a list")
      local script = "cat ~/notes/diary ~/notes/list"
      local waiting = attend_with_late_grant(script, kind, world.home .. "/notes")
      expect.mentions(expect.success(waiting:wait()), "dear diary", "a list")
      assert.equal(0, policy.count_prompts(waiting))
    end)
  end

  it("brings in a folder that was allowed meanwhile with a file that it still hides", function()
    files.write(world.home .. "/notes/list", "a list")
    policy.rules(world, { deny_read = { "~", "~/notes/diary" } })
    local script = "cat ~/notes/diary ~/notes/list"
    local waiting = attend_with_late_grant(script, "read", world.home .. "/notes")
    policy.prompt(waiting, "s")
    expect.mentions(expect.success(waiting:wait()), "dear diary", "a list")
  end)

  it("brings in a hidden folder of the project whole, if it was allowed meanwhile", function()
    files.write(world.project .. "/private/list", "a list")
    files.write(world.project .. "/private/diary", "dear diary")
    policy.rules(world, { deny_read = { "~", "./private", "./private/diary" } })
    local script = "cat private/diary private/list"
    local waiting = attend_with_late_grant(script, "read", world.project .. "/private")
    policy.prompt(waiting, "s")
    expect.mentions(expect.success(waiting:wait()), "dear diary", "a list")
  end)

  it("leaves a run its own home when all of home has been allowed meanwhile", function()
    local waiting = attend_with_late_grant("cat ~/notes/diary ~/mine", "read", world.home)
    policy.prompt(waiting, "s")
    expect.mentions(expect.success(waiting:wait()), "dear diary", "own")
  end)

  it("is withdrawn when the command ends, and leaves the terminal as it was", function()
    local script = "cat ~/notes/diary & until test -e go; do sleep 0.01; done"
    local terminal = attend(script, { around = 'stty -g; "$@"; stty -g' })
    local before = terminal:expect("(%x+:[%x:]+)\n")
    policy.prompt(terminal)
    files.write(world.project .. "/go", "")
    terminal:expect("no longer needed")
    assert.equal(before, terminal:expect("(%x+:[%x:]+)\n"))
  end)

  it("gives the keys back to the command", function()
    local terminal = attend('cat ~/notes/diary; read line; echo "got $line"')
    policy.prompt(terminal, "s")
    terminal:expect("dear diary")
    terminal:type("more\r")
    expect.mentions(expect.success(terminal:wait()), "got more")
  end)

  it("never comes with --no-ask, for deny_write, or for a file that the host lacks", function()
    for _, terminal in ipairs({
      attend("cat ~/notes/diary; echo >~/notes/new", { flags = { "--no-ask" } }),
      attend("echo >a.pem; chmod 600 ~/notes/none; unlink ~/notes/none; cat ~/notes/none"),
    }) do
      expect.failure(terminal:wait())
      assert.equal(0, policy.count_prompts(terminal))
    end
  end)

  it("and a report are both spared for what a shell looks for", function()
    files.write(world.home .. "/.bashrc", "")
    local terminal = world:terminal({ World.PCSH, "shell" }, { env = { SHELL = "/bin/bash" } })
    terminal:expect("%$ ")
    terminal:type("exit 4\r")
    expect.omits(expect.exit(4, terminal:wait()).stdout, "bashrc")
  end)

  it("spares the quiet list, which users can change, and reports it", function()
    local script = "cat ~/.npmrc ~/notes/diary"
    local npmrc = files.write(world.home .. "/.npmrc", "token")
    policy.rules(world, { quiet = { "~/notes" } })
    expect.mentions(expect.failure(attend(script):wait()).stdout, "blocked: read " .. npmrc, diary)
    policy.rules(world, { quiet = { "~/notes", replace = true } })
    expect.mentions(policy.prompt(attend(script), "n"), npmrc)
  end)

  it("of yes or no waits its turn, so that each answer is for the one that is shown", function()
    world:create("a")
    world:create("b")
    local script = '"$0" remove a </dev/tty & "$0" remove b </dev/tty; wait'
    local terminal, question = world:terminal({ "sh", "-c", script, World.PCSH }), '"(%a)".-y/N'
    local agreed = terminal:expect(question)
    poll.pause(0.3)
    assert.equal(1, select(2, terminal:screen():gsub("y/N", "")))
    terminal:type("y\r")
    local spared = terminal:expect("emove machine " .. question)
    terminal:type("n\r")
    terminal:wait()
    assert.is_nil(world:machine(agreed))
    assert.is_table(world:machine(spared))
  end)

  it("of yes or no takes a line that was typed before it only for `pcsh remove`", function()
    local function after_a_yes(...)
      local script = 'until rm go 2>/dev/null; do sleep 0.01; done; "$@"'
      local terminal = world:terminal({ "sh", "-c", script, "sh", World.PCSH, ... })
      terminal:type("y\r")
      terminal:expect("y\n")
      files.write(world.project .. "/go", "")
      terminal:expect("y/N")
      terminal:type("n\r")
      return terminal:wait()
    end
    world:create("a")
    expect.exit(1, after_a_yes("do", config.script(world, 'pcsh.remove({ name = "a" })')))
    expect.success(after_a_yes("remove", "a"))
    config.untrusted(world, "")
    expect.exit(125, after_a_yes("run", "--", "true"))
  end)

  it("of yes or no holds up none of a recipe's other runs", function()
    world:create("a")
    local recipe = [[
    local work = "touch began; until test -e go; do sleep 0.01; done; cat ~/missing; touch done"
    pcsh.map({
      function() pcsh.run({ image = "host", command = { "sh", "-c", work } }) end,
      function() repeat pcsh.sleep("10ms") until io.open("began"); pcsh.remove({ name = "a" }) end,
    }, function(job) job() end, { jobs = 2 })]]
    local terminal = world:terminal({ World.PCSH, "do", config.script(world, recipe) })
    terminal:expect("y/N")
    files.write(world.project .. "/go", "")
    poll.until_true("the other run's end", function()
      return files.exists(world.project .. "/done")
    end)
    terminal:type("y\r")
    expect.success(terminal:wait())
  end)

  it("of yes or no ends at Ctrl-C or Ctrl-D, in a recipe too", function()
    world:create("a")
    local script = config.script(world, 'pcsh.remove({ name = "a" })')
    for _, case in ipairs({
      { { "remove", "a" }, Terminal.CTRL_C, 130 },
      { { "remove", "a" }, Terminal.CTRL_D, 125 },
      { { "do", script }, Terminal.CTRL_C, 130 },
    }) do
      local terminal = world:terminal(World.join({ World.PCSH }, case[1]))
      terminal:expect("y/N")
      terminal:type(case[2])
      expect.exit(case[3], terminal:wait())
    end
    assert.is_table(world:machine("a"))
  end)
end)
