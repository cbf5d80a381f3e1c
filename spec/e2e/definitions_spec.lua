local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local poll = require("support.poll")

describe("a definition", function()
  local world = World.per_spec()
  local WEB = { on = "web" }

  local function define(fields, folder)
    return config.project(world, ('pcsh.sandbox("web", { %s })'):format(fields), folder)
  end

  local function step(script)
    return ('{ "sh", "-c", %q }'):format(script)
  end

  local function setup(script)
    return ("setup = { %s }"):format(step(script))
  end

  it(
    "is told from its namesakes by its project, in advice, in `list` and in the question",
    function()
      local roots = {}
      for index, name in ipairs({ "one", "two", "gone" }) do
        roots[index] = files.mkdir(world.home .. "/" .. name)
        define("", roots[index])
        expect.success(world:run({ "true" }, { on = "web", cwd = roots[index] }))
      end
      expect.success(world:host({ "rm", "-r", roots[3] }))
      expect.refusal(world:pcsh({ "stop", "web" }), roots[1], roots[2], roots[3] .. " is gone")
      local listed = expect.success(world:pcsh({ "list" }))
      expect.mentions(listed, "PROJECT", roots[1] .. "\n", roots[3] .. " (gone)")
      local id = listed:match("(web@%x+)[^\n]*%(gone%)")
      world:terminal({ World.PCSH, "remove", id }):expect("/gone and all its files")
    end
  )

  it("doesn't have its shared namesake removed from a folder that is gone", function()
    world:create("web")
    define("")
    expect.success(world:run({ "true" }, WEB))
    local lost = { via = { "sh", "-c", 'mkdir old; cd old; rmdir ../old; exec "$@"', "sh" } }
    expect.refusal(world:pcsh({ "remove", "web", "--force" }, lost), "was removed", "web@created")
    expect.refusal(world:pcsh({ "do", "build" }, lost), "was removed")
    expect.success(world:pcsh({ "remove", "web@created", "--force" }, lost))
    expect.refusal(world:pcsh({ "stop", "web" }, lost), "was removed")
  end)

  it("has no change noted for an image whose path is not UTF-8", function()
    local folder = files.mkdir(world.home .. "/caf\xE9")
    images.busybox(folder .. "/image")
    define('image = "oci:./image"', folder)
    expect.exit(0, world:run({ "true" }, { on = "web", cwd = folder }))
    expect.success(world:run({ "true" }, { on = "web", cwd = folder }))
  end)

  it("runs again in a project whose path is not UTF-8", function()
    local folder = files.mkdir(world.home .. "/caf\xE9")
    define("", folder)
    expect.success(world:sh("echo kept >~/file", { on = "web", cwd = folder }))
    expect.output("kept\n", world:sh("cat ~/file", { on = "web", cwd = folder }))
  end)

  it(
    "makes its machine on first use, and runs setup once, with progress on stderr #root",
    function()
      define(
        ("setup = { %s, %s }"):format(step("echo 1 >>~/log; echo busy"), step("echo 2 >>~/log"))
      )
      assert.same({}, world:machines())
      local first = world:sh("cat ~/log", WEB)
      expect.output("1\n2\n", first)
      expect.mentions(first.stderr, "step 1 of 2", "busy\n", "step 2 of 2")
      assert.equal("running", world:machine("web").status)
      expect.success(world:pcsh({ "stop", "web" }))
      local second = world:sh("cat ~/log", WEB)
      expect.output("1\n2\n", second)
      assert.equal("", second.stderr)
    end
  )

  it("runs setup from the project's top, with its env, and leaves stdin to the command", function()
    define('env = { A = "a" }, ' .. setup("{ pwd; echo $A; cat; } >~/log"))
    local options = { on = "web", stdin = "input", cwd = files.mkdir(world.project .. "/inner") }
    expect.output(world.project .. "\na\ninput", world:sh("cat ~/log -", options))
  end)

  it("runs setup once when several runs start together", function()
    define(setup("echo once >>~/log; sleep 0.2"))
    local runs = {}
    for index = 1, 4 do
      runs[index] = world:spawn(world:run_argv({ "sh", "-c", "cat ~/log" }, WEB))
    end
    for _, run in ipairs(runs) do
      expect.output("once\n", run:wait())
    end
  end)

  it("leaves no machine when its first setup fails, and tries again", function()
    local path = define(setup("echo why >&2; test -e ready || exit 7"))
    expect.refusal(world:run({ "touch", "made" }, WEB), path .. ":1", "exit status 7", "why\n")
    assert.same({}, world:machines())
    local answer = world:tool({ action = "run", machine = "web", command = { "touch", "made" } })
    expect.tool_error("setup_failed", answer)
    expect.mentions(answer.text, "ended with: why")
    assert.is_false(files.exists(world.project .. "/made"))
    files.write(world.project .. "/ready", "")
    expect.success(world:run({ "true" }, WEB))
  end)

  it("tells all the calls of a map why its first setup failed", function()
    define(setup("mkdir ~/many; cd ~/many; seq 5000 | xargs touch; exit 7"))
    local script = [[pcsh.map({ 1, 2 }, function()
      pcsh.run({ machine = "web", command = { "true" } })
    end, { jobs = 2 })]]
    expect.mentions(expect.exit(1, config.run_script(world, script)).stderr, "exit status 7")
  end)

  it("keeps the files, and lists the machine as unready, when a changed setup fails", function()
    define(setup("echo kept >~/log"))
    expect.success(world:run({ "true" }, WEB))
    define(setup("false"))
    expect.refusal(world:run({ "true" }, WEB), "files are kept")
    assert.equal("unready", world:machine("web").status)
    define(setup("echo again >>~/log"))
    expect.output("kept\nagain\n", world:sh("cat ~/log", WEB))
    assert.equal("running", world:machine("web").status)
  end)

  for signal, left in pairs({ sigkill = "unready", sigint = false }) do
    it("leaves no machine that looks ready when " .. signal .. " cuts setup short", function()
      local sleeper = world:sleeper()
      define(setup("test -e quick || sleep " .. sleeper.duration .. "; echo done >~/log"))
      local run = world:spawn(world:run_argv({ "true" }, WEB))
      sleeper:await(1)
      run:kill(signal)
      run:wait()
      assert.equal(left, (world:machine("web") or {}).status or false)
      files.write(world.project .. "/quick", "")
      expect.output("done\n", world:sh("cat ~/log", WEB))
    end)
  end

  it("times a step out only when it makes no progress", function()
    define(setup(("for i in $(seq 25); do echo $i; sleep %g; done"):format(0.1 * poll.SLOWNESS)))
    expect.success(world:run({ "true" }, { on = "web", flags = { "--timeout", poll.timeout(2) } }))
    define('timeout = "200ms", ' .. setup("sleep 99"))
    expect.refusal(world:run({ "true" }, WEB), "no output for 200ms")
  end)

  it("has its timeout come after --timeout and before PCSH_TIMEOUT_MS", function()
    define('timeout = "100ms"')
    local env = { PCSH_TIMEOUT_MS = "0" }
    expect.exit(124, world:run({ "sleep", "99" }, { on = "web", env = env }))
    expect.success(world:run({ "sleep", "0.3" }, { on = "web", flags = { "--timeout", "0" } }))
  end)

  it("applies a change of env, workdir or policy from the next run, without setup", function()
    local notes = files.write(world.home .. "/notes", "note\n")
    local once = setup("echo once >>~/log")
    define(once .. ', env = { A = "1", TOKEN = true }')
    local options = { on = "web", env = { TOKEN = "t" }, args = { notes } }
    local script = 'echo $A $TOKEN ${PWD##*/}; cat "$1" ~/log || :'
    expect.output("1 t project\nonce\n", world:sh(script, options))
    files.mkdir(world.project .. "/app")
    define(
      once .. ', env = { A = "2" }, workdir = "app", filesystem = { allow_read = { "~/notes" } }'
    )
    expect.output("2 app\nnote\nonce\n", world:sh(script, options))
    expect.output("3\n", world:sh("echo $A", { on = "web", flags = { "--env", "A=3" } }))
  end)

  it("reports a changed image or size, and keeps the machine until it is removed", function()
    images.busybox(world.project .. "/image", { { { "etc/motd", "image\n" } } })
    define('image = "host"')
    expect.success(world:sh("echo mine >~/file", WEB))
    define('image = "oci:./image:latest", cpus = 1')
    local result = world:sh("cat ~/file", WEB)
    expect.output("mine\n", result)
    expect.mentions(result.stderr, 'image "host"', '"1 CPU"', "pcsh remove web")
    expect.success(world:pcsh({ "remove", "web", "--force" }))
    local inner = files.mkdir(world.project .. "/inner")
    result = world:run({ "cat", "/etc/motd" }, { on = "web", cwd = inner })
    expect.output("image\n", result)
    expect.omits(result.stderr, "pcsh remove")
    assert.equal(1, world:machine("web").cpus)
  end)

  it("refuses a run on the old back end once it names another", function()
    define("")
    expect.success(world:run({ "true" }, WEB))
    config.user(world, 'pcsh.backend("other", { run = print })')
    define('backend = "other"')
    expect.refusal(world:run({ "true" }, WEB), '"native"', '"other"', "pcsh remove web")
  end)

  it("with require_limits refuses a machine that was made with no limit", function()
    define("")
    expect.success(world:run({ "true" }, WEB))
    define('size = "small", require_limits = true')
    expect.refusal(world:run({ "true" }, WEB), "require_limits", '"no limit"', "pcsh remove web")
    define("require_limits = true")
    expect.success(world:run({ "true" }, WEB))
  end)

  it("leaves alone the progress of a setup that a later pcsh stored", function()
    define(setup("true"))
    expect.success(world:run({ "true" }, WEB))
    local folder = world.state .. "/machines/" .. files.list(world.state .. "/machines")[1]
    local file = files.write(folder .. "/setup.json", '{"version": 999}')
    expect.refusal(world:run({ "true" }, WEB), "upgrade pcsh")
    assert.equal('{"version": 999}', files.read(file))
  end)

  it("has its rules checked by `pcsh policy` only where it is defined", function()
    define("")
    expect.success(world:run({ "true" }, WEB))
    local key = files.list(world.state .. "/machines")[1]
    expect.exit(0, world:pcsh({ "policy", key }))
    expect.refusal(world:pcsh({ "policy", key }, { cwd = world.home }), "no definition here")
    expect.refusal(world:pcsh({ "policy", "." }), "machine's name")
  end)

  it("with a workdir is refused from a removed folder, whose project is unknown", function()
    config.user(world, 'pcsh.sandbox("web", { workdir = "/tmp" })')
    local via = { "sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh" }
    expect.refusal(world:run({ "true" }, { on = "web", via = via }), "was removed")
    expect.success(world:run({ "true" }, WEB))
  end)

  it("refuses a size that is too small for a machine, and makes nothing", function()
    local path = define('size = "tiny"')
    expect.refusal(world:run({ "true" }, WEB), path .. ":1", "too small", 'size = "small"')
    assert.same({}, world:machines())
  end)

  it("extends another, declared before or after it, or the user's of the same name", function()
    config.user(world, 'pcsh.sandbox("base", { env = { A = "user", B = "user", C = "user" } })')
    config.project(
      world,
      ([[pcsh.sandbox("web", { extends = "base", env = { B = "web", C = false }, %s })
         pcsh.sandbox("base", { extends = "base", %s })
         pcsh.sandbox("bare", { extends = "web", setup = { replace = true } })]]):format(
        setup("echo web >>~/log"),
        setup("echo base >>~/log")
      )
    )
    local script = "echo $A $B $C; cat ~/log || :"
    expect.output("user web\nbase\nweb\n", world:sh(script, WEB))
    expect.output("user web\n", world:sh(script, { on = "bare" }))
  end)

  it("withholds a variable that is false, although the policy lets it in", function()
    config.user(world, 'pcsh.policy({ env = { "TOKEN" } })')
    define("env = { TOKEN = false, CI = false }")
    local script, env = "echo $TOKEN $CI", { TOKEN = "secret", CI = "1" }
    expect.output("secret 1\n", world:sh(script, { on = "dev", env = env }))
    expect.output("\n", world:sh(script, { on = "web", env = env }))
    expect.output("1\n", world:sh(script, { on = "web", env = env, flags = { "--env", "CI" } }))
  end)

  it("has its setup make the workdir, and go on there", function()
    define(
      ('workdir = "build", setup = { %s, %s }'):format(step("mkdir build"), step("touch made"))
    )
    expect.output("made\n", world:run({ "ls" }, WEB))
  end)

  it("has its setup make a workdir outside the project, also one that the host has", function()
    files.mkdir(world.home .. "/.w/app")
    local steps = step("mkdir -p ~/.w/app") .. ", " .. step("touch made")
    define(('workdir = "~/.w/app", setup = { %s }'):format(steps))
    expect.output("made\n", world:run({ "ls" }, WEB))
  end)

  it("runs no setup in the project that is meant for a folder outside it", function()
    local outside = files.mkdir(world.home .. "/frontend")
    for folder, words in pairs({ frontend = "hides", frontnd = "No such file" }) do
      for _, script in ipairs({
        "false",
        "touch made; find . -name pcsh.lua -execdir touch made ';'",
      }) do
        define(('workdir = "~/%s", setup = { %s }'):format(folder, step(script)))
        expect.mentions(expect.exit(125, world:run({ "true" }, WEB)).stderr, words, "not kept")
        assert.is_false(files.exists(world.project .. "/made"))
      end
    end
    define(('workdir = "~/frontend", setup = { %s }'):format(step("touch made")))
    expect.exit(0, world:pcsh({ "allow", "write", outside }))
    expect.output("made\n", world:run({ "ls" }, WEB))
  end)

  it("leaves a newer machine of its name alone when an old first setup fails", function()
    define(setup("test -e began || { touch began; sleep 300; }"))
    local old = world:spawn(world:run_argv({ "true" }, WEB))
    poll.until_true("the first setup", function()
      return files.exists(world.project .. "/began")
    end)
    old:kill("sigstop")
    expect.exit(0, world:pcsh({ "remove", "web", "--force" }))
    expect.exit(0, world:sh("echo mine >~/file", WEB))
    old:kill("sigcont")
    expect.exit(125, old:wait())
    expect.output("mine\n", world:sh("cat ~/file", WEB))
  end)

  it("names the machine that a project left behind when it moved", function()
    define("")
    expect.success(world:run({ "true" }, WEB))
    assert(os.rename(world.project, world.project .. "-moved"))
    world.project = world.project .. "-moved"
    local id = world:machines()[1].id
    expect.refusal(world:pcsh({ "stop", "web" }), "is gone", id)
    config.trust(world)
    expect.mentions(expect.exit(0, world:pcsh({ "stop", "web" })).stderr, "is gone", id)
    files.link((world.project:gsub("%-moved$", "")), world.project)
    expect.mentions(expect.exit(0, world:pcsh({ "stop", "web" })).stderr, "is gone", id)
    expect.success(world:pcsh({ "stop", id }))
    assert.equal("stopped", world:machine(id).status)
  end)

  it("is set up again if `stop` ended a step that then gave success", function()
    local first = 'trap "exit 0" TERM; touch begun; sleep 60 & wait'
    define(setup(("if test -e begun; then touch done; else %s; fi"):format(first)))
    local run = world:spawn(world:run_argv({ "true" }, WEB))
    poll.until_true("the step", function()
      return files.exists(world.project .. "/begun")
    end)
    expect.success(world:pcsh({ "stop", "web" }))
    expect.refusal(run:wait(), "the machine was stopped")
    expect.success(world:run({ "test", "-e", "done" }, WEB))
  end)

  it("is one project's alone: two that define web get two machines", function()
    local other = files.mkdir(world.home .. "/other")
    define("")
    define("", other)
    expect.success(world:sh("echo first >~/file", WEB))
    expect.failure(world:sh("cat ~/file", { on = "web", cwd = other }))
    local machines = world:machines()
    assert.equal(2, #machines)
    local foreign = machines[1].id == "web" and machines[2] or machines[1]
    assert.equal(other, foreign.project)
    expect.refusal(world:run({ "true" }, { on = foreign.id }), "no definition here", other)
    expect.success(world:pcsh({ "remove", foreign.id, "--force" }))
    expect.output("first\n", world:sh("cat ~/file", WEB))
  end)

  it("of the user's serves all projects, and dev takes the built-in one's place", function()
    expect.success(world:sh("echo builtin >~/file", { on = "dev" }))
    local path =
      config.user(world, ('pcsh.sandbox("dev", { %s })'):format(setup("echo user >>~/file")))
    for _, cwd in ipairs({ world.project, files.mkdir(world.home .. "/other") }) do
      expect.output("user\n", world:sh("cat ~/file", { on = { args = {} }, cwd = cwd }))
    end
    os.remove(path)
    expect.output("builtin\n", world:sh("cat ~/file", { on = "dev" }))
  end)

  it("comes before a created machine of its name, and keeps another from being made", function()
    world:create("web")
    define('env = { A = "defined" }')
    expect.output("defined\n", world:sh("echo $A", WEB))
    expect.output("\n", world:sh("echo $A", { on = "web@created" }))
    expect.refusal(world:pcsh({ "create", "host", "web" }), "`pcsh remove web@created`")
    expect.success(world:pcsh({ "remove", "web@created", "--force" }))
    expect.refusal(world:pcsh({ "create", "host", "web" }), "defined at")
  end)

  it("that is deleted leaves a machine that can be removed but not run", function()
    define("")
    expect.success(world:run({ "true" }, WEB))
    config.project(world, "")
    expect.refusal(world:run({ "true" }, WEB), "no definition", "pcsh remove web")
    expect.success(world:pcsh({ "remove", "web", "--force" }))
  end)

  it("says which project has a machine that is not here", function()
    config.project(world, 'pcsh.sandbox("web", {})')
    expect.success(world:run({ "true" }, { on = "web" }))
    expect.refusal(world:run({ "true" }, { on = "web", cwd = world.home }), world.project)
  end)

  it("finds an image in a file from home, or from the config's folder", function()
    require("support.images").busybox(world.home .. "/bb")
    config.project(world, 'pcsh.sandbox("a", { image = "oci:~/bb" })')
    config.user(world, 'pcsh.sandbox("b", { image = "oci:../../bb" })')
    for _, name in ipairs({ "a", "b" }) do
      expect.success(world:run({ "busybox", "true" }, { on = name }))
      assert.equal("oci:" .. world.home .. "/bb", world:machine(name).image)
    end
  end)

  it("says where a rule belongs that was written one level too high", function()
    config.project(world, 'pcsh.sandbox("web", { deny_write = { "x" } })')
    expect.refusal(world:run({ "true" }, { on = "web" }), '"deny_write"; it belongs in filesystem')
  end)
end)
