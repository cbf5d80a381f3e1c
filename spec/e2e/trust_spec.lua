local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

describe("a project's config", function()
  local world = World.per_spec()
  local marker, MARK

  before_each(function()
    marker = world.root .. "/ran"
    MARK = ('io.open(%q, "a"):write("x"):close()\n'):format(marker)
  end)

  it("does not run before `pcsh trust`, nor during it, and runs after it #root", function()
    local path = config.untrusted(world, MARK)
    expect.one_line(expect.refusal(world:run({ "true" }), path, "pcsh trust").stderr)
    expect.mentions(config.trust(world), "pcsh.lua", "new")
    assert.is_false(files.exists(marker))
    expect.output("", world:run({ "true" }))
    assert.equal("x", files.read(marker))
    assert.same({ "pcsh.lua" }, files.list(world.project))
  end)

  it("lets a script be trusted anew once its folder is part of a larger project", function()
    local inner = { cwd = files.mkdir(world.root .. "/app/scripts") }
    local script = files.write(inner.cwd .. "/s.lua", 'print("first")')
    expect.success(world:pcsh({ "trust", "s.lua" }, inner))
    config.project(world, "", world.root .. "/app")
    files.write(script, 'print("second")')
    expect.refusal(world:pcsh({ "do", "s.lua" }, inner), "pcsh trust " .. script)
    expect.success(world:pcsh({ "trust", script }, inner))
    expect.output("second\n", world:pcsh({ "do", "s.lua" }, inner))
  end)

  it("is trusted by `pcsh trust .` too, and not by another folder's name", function()
    config.untrusted(world, "")
    expect.refusal(world:pcsh({ "trust", files.mkdir(world.root .. "/other") }), "is a folder")
    expect.refusal(world:run({ "true" }), "pcsh trust")
    expect.success(world:pcsh({ "trust", "." }))
    expect.success(world:run({ "true" }))
  end)

  it("until trusted, refuses what depends on it, on every surface", function()
    config.untrusted(world, MARK)
    for _, words in ipairs({
      { "create", "host" },
      { "shell" },
      { "do", "a", "--help" },
      { "its-own" },
    }) do
      expect.refusal(world:pcsh(words), "pcsh trust")
    end
    local request = { action = "run", image = "host", command = { "true" } }
    expect.tool_error("untrusted", (world:tool(request)))
    expect.tool_error("untrusted", expect.json(world:run({ "true" }, { flags = { "--json" } })))
    assert.is_false(files.exists(marker))
  end)

  it("until trusted, leaves help, status, list, stop and remove working", function()
    config.project(world, 'pcsh.sandbox("web", {})')
    expect.success(world:run({ "true" }, { on = "web" }))
    config.untrusted(world, MARK)
    expect.mentions(expect.exit(0, world:pcsh({ "status" })).stderr, "pcsh trust")
    expect.success(world:pcsh({ "help" }))
    expect.success(world:pcsh({ "run", "--help" }))
    expect.success(world:pcsh({ "stop", "web" }))
    assert.equal("stopped", world:machine("web").status)
    expect.tool_ok((world:tool({ action = "remove", name = "web", force = true })))
    assert.same({}, world:machines())
    assert.is_false(files.exists(marker))
  end)

  it("until trusted, keeps `remove` from a machine whose name it may have taken", function()
    expect.success(world:run({ "true" }, { on = "dev" }))
    config.untrusted(world, 'pcsh.sandbox("dev", {})')
    expect.refusal(world:pcsh({ "remove", "dev", "--force" }), "pcsh trust", "remove dev@builtin")
    expect.success(world:pcsh({ "remove", "dev@builtin", "--force" }))
    expect.success(world:run({ "true" }, { on = "dev", cwd = world.home }))
    config.untrusted(world, 'for _, name in ipairs({ "dev" }) do pcsh.sandbox(name, {}) end')
    expect.refusal(world:pcsh({ "remove", "dev", "--force" }), "pcsh trust")
    files.write(
      world.project .. "/boxes.lua",
      "for n, d in pairs({ dev = {} }) do sandbox(n, d) end"
    )
    config.untrusted(world, 'require("boxes")')
    expect.refusal(world:pcsh({ "remove", "dev", "--force" }), "pcsh trust")
    config.untrusted(world, 'pcsh.sandbox("web", { env = { NODE_ENV = "dev" } })')
    expect.success(world:pcsh({ "remove", "dev", "--force" }))
  end)

  it("until trusted, keeps a machine of its back end, which would be left behind", function()
    local backend = 'pcsh.backend("mine", { run = print, remove = function() print("gone") end })'
    config.project(world, backend)
    world:create("box", "--backend", "mine")
    config.untrusted(world, backend .. " ")
    expect.refusal(world:pcsh({ "stop", "box" }), "pcsh trust")
    expect.refusal(world:pcsh({ "remove", "box", "--force" }), "pcsh trust")
    config.trust(world)
    expect.mentions(expect.success(world:pcsh({ "remove", "box", "--force" })), "gone")
  end)

  it("is asked about on the terminal, although stderr goes to a log", function()
    config.untrusted(world, "")
    local argv =
      World.join({ "sh", "-c", '"$@" >log 2>&1', "sh" }, world:run_argv({ "echo", "ran" }))
    local terminal = world:terminal(argv)
    terminal:expect("Trust it%?")
    terminal:type("y\r")
    expect.success(terminal:wait())
    assert.equal("ran\n", files.read(world.project .. "/log"))
  end)

  it("needs trust again after an edit, even one that keeps its size and time", function()
    local path = config.project(world, "-- one")
    local before = uv.fs_stat(path).mtime.sec
    config.untrusted(world, "-- two")
    uv.fs_utime(path, before, before)
    expect.refusal(world:run({ "true" }), path, "changed")
    expect.mentions(config.trust(world), "changed")
    expect.success(world:run({ "true" }))
  end)

  it("includes .pi/sandbox.json, whether it is added, edited or removed", function()
    config.project(world, "")
    local path = world.project .. "/.pi/sandbox.json"
    for _, text in ipairs({ "{}", "{ }", false }) do
      assert(text and files.write(path, text) or os.remove(path))
      expect.refusal(world:run({ "true" }), path, "pcsh trust")
      config.trust(world)
      expect.success(world:run({ "true" }))
    end
  end)

  it("is not trusted in a subfolder where a sandbox put a copy", function()
    config.project(world, MARK)
    local inner = files.mkdir(world.project .. "/inner")
    files.write(inner .. "/pcsh.lua", files.read(world.project .. "/pcsh.lua"))
    expect.refusal(world:run({ "true" }, { cwd = inner }), inner .. "/pcsh.lua")
    assert.is_false(files.exists(marker))
  end)

  it("keeps its rules in a subfolder where a sandbox makes a pcsh.lua come and go", function()
    local part = files.mkdir(world.project .. "/part")
    files.write(part .. "/secret", "secret")
    config.project(world, 'pcsh.policy({ filesystem = { deny_read = { "part/secret" } } })')
    -- This runs between the search for the project and the loading of its config.
    config.user(world, ("os.remove(%q)"):format(part .. "/pcsh.lua"))
    files.write(part .. "/pcsh.lua", "")
    expect.refusal(world:run({ "cat", "secret" }, { cwd = part }), "pcsh trust")
    assert.equal("", expect.failure(world:run({ "cat", "secret" }, { cwd = part })).stdout)
  end)

  it("guards a trusted script where there is no pcsh.lua, and notices its edit", function()
    local script = files.write(world.project .. "/s.lua", 'print("as read")')
    expect.success(world:pcsh({ "trust", "s.lua" }))
    expect.failure(world:sh("echo >s.lua"))
    expect.output("as read\n", world:pcsh({ "do", "s.lua" }))
    files.write(script, MARK)
    expect.refusal(world:pcsh({ "do", "./s.lua" }), "has changed")
    local from_home = world:pcsh({ "do", script }, { cwd = world.home })
    expect.refusal(from_home, "has changed", script .. "` in " .. world.project)
    assert.is_false(files.exists(marker))
    os.remove(script)
    config.trust(world)
    expect.success(world:sh("echo >s.lua"))
  end)

  it("takes no new file for a module that it has, until the user names it", function()
    files.write(world.project .. "/lua/util.lua", 'return "real"')
    config.project(world, 'print((require("util")))')
    files.write(world.project .. "/util.lua", 'return "planted"')
    config.project(world, 'print((require("util"))) -- edited')
    expect.output("real\n", world:run({ "true" }))
    expect.success(world:pcsh({ "trust", "util.lua" }))
    expect.output("planted\n", world:run({ "true" }))
  end)

  it("stays the recipe's own when a pcsh.lua appears in the current folder", function()
    config.project(
      world,
      [[pcsh.recipe("go", { run = function()
          io.open("pcsh.lua", "w"):close()
          return pcsh.run({ image = "host", command = { "test", "-e", "../pcsh.lua" } })
        end })]]
    )
    expect.success(world:pcsh({ "do", "go" }, { cwd = files.mkdir(world.project .. "/inner") }))
  end)

  it("is no longer trusted after --revoke, or when the record is damaged", function()
    config.project(world, "")
    expect.success(world:pcsh({ "trust", "--revoke" }))
    expect.refusal(world:run({ "true" }), "not trusted")
    config.trust(world)
    local record = world.state .. "/trust/" .. files.list(world.state .. "/trust")[1]
    files.write(record, files.read(record):sub(1, -3))
    expect.refusal(world:run({ "true" }), "not trusted")
  end)

  it("is not mistaken for one inside it, by `trust` or by its advice", function()
    local shared, part =
      files.write(world.project .. "/shared.lua", ""), { cwd = world.project .. "/part" }
    config.project(world, 'dofile("../shared.lua")', files.mkdir(part.cwd))
    config.project(world, "")
    expect.refusal(world:pcsh({ "trust", "--revoke", "part/pcsh.lua" }), part.cwd, "run it there")
    expect.success(world:run({ "true" }))
    files.write(shared, "-- new")
    expect.refusal(world:run({ "true" }, part), "`pcsh trust` in " .. part.cwd)
    expect.mentions(
      expect.success(world:pcsh({ "trust", "part/pcsh.lua" })),
      "For runs in " .. part.cwd
    )
    expect.mentions(
      expect.success(world:pcsh({ "trust", "--revoke", "part/pcsh.lua" })),
      "not trusted"
    )
  end)

  it("is named when a new one inside it is to take its place", function()
    local part = files.mkdir(world.project .. "/part")
    expect.omits(expect.success(world:pcsh({ "trust", config.untrusted(world, "") })), "no longer")
    config.untrusted(world, "", part)
    local displaced = "the config of " .. world.project .. " no longer holds"
    local terminal = world:terminal(world:run_argv({ "true" }), { cwd = part })
    terminal:expect("Trust it%?")
    expect.mentions(terminal:screen(), displaced)
    expect.mentions(config.trust(world, part), displaced)
    expect.omits(config.trust(world, part), displaced)
  end)

  it("is not said to be revoked while its record can't be removed", function()
    config.project(world, "")
    expect.success(world:host({ "chmod", "a-w", world.state .. "/trust" }))
    expect.refusal(world:pcsh({ "trust", "--revoke" }), "cannot take back the trust")
    expect.success(world:host({ "chmod", "u+w", world.state .. "/trust" }))
    expect.mentions(expect.success(world:pcsh({ "trust", "--revoke" })), "is not trusted")
  end)

  it("can't be trusted by a sandbox", function()
    config.project(world, "")
    local record = world.state .. "/trust/" .. files.list(world.state .. "/trust")[1]
    local before = files.read(record)
    world:create("box", "--home-mount", "rw")
    world:sh('echo >>"$1"; touch ~/written', { on = "box", args = { record } })
    assert.is_true(files.exists(world.home .. "/written"))
    assert.equal(before, files.read(record))
  end)

  -- stylua: ignore
  for what, plant in pairs({
    ["not a regular file"] = function(path) world:host({ "mkfifo", path }) end,
    ["regular file"] = function(path) files.link(path, "/dev/zero") end,
    ["a regular file"] = files.mkdir,
    ["link to nothing"] = function(path) files.link(path, "gone") end,
    ["over 1 MB"] = function(path) world:host({ "truncate", "-s", "8G", path }) end,
  }) do
    it(("is refused at once, as %q, when it is no small file"):format(what), function()
      local path = config.project(world, "")
      os.remove(path)
      plant(path)
      expect.refusal(world:run({ "true" }), path, what)
      expect.refusal(world:pcsh({ "trust" }), path, what)
      expect.success(world:pcsh({ "list" }))
    end)
  end

  it("may be a link, and then what it leads to is what is trusted", function()
    local target = files.write(world.project .. "/shared/config.lua", "")
    files.link(world.project .. "/pcsh.lua", target)
    config.trust(world)
    expect.success(world:run({ "true" }))
    files.write(target, MARK)
    expect.refusal(world:run({ "true" }), "changed")
  end)

  it("can't hold up the search for its modules, or make it take in too many", function()
    local paths = ("package.path = %q\n"):format(("?.lua;"):rep(80)):rep(500)
    config.project(world, paths .. ('require("a" .. b) require(c, "d") '):rep(20000))
    for number = 1, 501 do
      files.write(("%s/many/%d.lua"):format(world.project, number), "")
    end
    config.untrusted(world, 'require("many." .. 1)')
    expect.refusal(world:pcsh({ "trust" }), "500 files")
  end)

  it(
    "still counts once it has another owner; where all may write, only if trusted #root_only",
    function()
      local path =
        config.project(world, 'pcsh.policy({ filesystem = { deny_read = { "secret" } } })')
      local secret = files.write(world.project .. "/secret", "hush")
      assert(require("luv").fs_chown(path, 12345, 12345))
      local options = { cwd = files.mkdir(world.project .. "/sub") }
      local check = { "policy", "check", "read", secret }
      expect.mentions(world:pcsh(check, options).stdout, "deny_read secret")
      expect.success(world:pcsh({ "trust", "--revoke" }))
      expect.refusal(world:run({ "true" }, options), "not trusted")
      expect.success(world:host({ "chmod", "1777", world.project }))
      expect.success(world:run({ "true" }, options))
    end
  )

  it("is needed for a link in the project, also by way of a link to the project", function()
    files.link(world.project .. "/local.lua", files.write(world.root .. "/other.lua", "print(42)"))
    config.user(world, ("dofile(%q)"):format(world.root .. "/other.lua"))
    expect.mentions(expect.success(world:pcsh({ "list" })), "42")
    config.user(
      world,
      ("dofile(%q)"):format(files.link(world.home .. "/app", world.project) .. "/local.lua")
    )
    expect.refusal(world:pcsh({ "list" }), "not trusted")
  end)

  it("has its own module on package.path, beside the user's of that name", function()
    files.write(world.home .. "/.config/pcsh/lua/rules.lua", 'print("users")')
    config.user(world, 'require("rules")')
    files.write(world.project .. "/ci/rules.lua", 'print("projects")')
    config.project(world, 'package.path = "./ci/?.lua;" .. package.path; require("rules")')
    expect.mentions(expect.success(world:pcsh({ "list" })), "users", "projects")
  end)

  it("is never loaded as bytecode", function()
    files.write(world.project .. "/pcsh.lua", string.dump(load(MARK)))
    config.trust(world)
    expect.refusal(world:run({ "true" }), "pcsh.lua", "compiled")
    assert.is_false(files.exists(marker))
  end)

  describe("at a terminal", function()
    local function start(...)
      return world:terminal(world:run_argv({ "echo", "in" .. "side" }, { flags = { ... } }))
    end

    it("runs after a yes, which lasts", function()
      config.untrusted(world, MARK)
      local terminal = start()
      terminal:expect("pcsh%.lua %(new%).*%[y/N%]")
      assert.is_false(files.exists(marker))
      terminal:type("y\n")
      expect.mentions(expect.success(terminal:wait()), "inside")
      expect.success(world:run({ "true" }))
    end)

    it("is asked about once for all the calls of a map", function()
      config.untrusted(world, MARK)
      config.user(
        world,
        [[pcsh.command("both", { run = function()
        local request = { image = "host", command = { "true" } }
        pcsh.map({ request, request }, pcsh.run, { jobs = 2 })
      end })]]
      )
      local terminal = world:terminal({ World.PCSH, "both" })
      terminal:expect("%[y/N%]")
      terminal:type("y\n")
      expect.success(terminal:wait())
    end)

    it("is said to run code only if it holds some", function()
      files.write(world.project .. "/.pi/sandbox.json", "{}")
      start():expect("can widen or turn off the sandbox: %.pi/sandbox%.json")
      config.untrusted(world, "")
      start():expect("can run code on this computer")
    end)

    it("does not run after a no, and is not asked about under --no-ask", function()
      config.untrusted(world, MARK)
      local terminal = start()
      terminal:expect("%[y/N%]")
      terminal:type("\n")
      expect.exit(125, terminal:wait())
      expect.omits(expect.exit(125, start("--no-ask"):wait()).stdout, "y/N")
      assert.is_false(files.exists(marker))
    end)

    it("does not run an edit that was made while the question was open", function()
      config.untrusted(world, "")
      local terminal = start()
      terminal:expect("%[y/N%]")
      config.untrusted(world, MARK)
      terminal:type("y\n")
      expect.mentions(expect.exit(125, terminal:wait()).stdout, "changed")
      assert.is_false(files.exists(marker))
    end)
  end)
end)
