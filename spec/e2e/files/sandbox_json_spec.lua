local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")

local TYPICAL = [[
{
  // As pi-sandbox has it, with "quotes" and a /* in a comment.
  "enabled": true,
  "allowBrowserProcess": true, /* for
  Playwright */
  "network": {
    "allowLocalBinding": true,
    "allowUnauthenticatedSocksProxy": true,
    "allowedDomains": ["api.test"],
    "deniedDomains": []
  },
  "filesystem": {
    "denyRead": ["/Users", "/home"],
    "allowRead": [".", "~/notes", "~/a//b", "Library"],
    "allowWrite": ["."],
    "denyWrite": [".env", ".env.*", "*.pem", "*.key", "db/*.sql"]
  }
}
]]

describe("sandbox.json", function()
  local world = World.per_spec()

  local function verdicts(kind, ...)
    local found = {}
    for index, target in ipairs({ ... }) do
      found[index] = policy.check(world, kind, target)
    end
    return table.concat(found, " ")
  end

  it("loads with its comments and no warning, and its patterns bind a command #root", function()
    policy.json(world, TYPICAL)
    files.write(world.home .. "/notes/diary", "dear")
    local script = "cat ~/notes/diary; mkdir db; touch a.pem .env.local db/a.sql b.sql 2>&-; true"
    local result = world:sh(script)
    assert.same({ "dear", "" }, { result.stdout, result.stderr })
    assert.same({ "b.sql", "db" }, files.tree(world.project))
  end)

  it("gives the same rules however it was saved", function()
    policy.json(world, TYPICAL)
    local clean = expect.success(world:pcsh({ "policy" }))
    for _, saved in ipairs({
      "\u{FEFF}" .. TYPICAL,
      (TYPICAL:gsub("\n", "\r\n")),
      (TYPICAL:gsub("\n", "\r")),
      (TYPICAL:gsub("  ", "\t")),
      (TYPICAL:gsub('"db/', '"db\\/')),
      (TYPICAL:gsub('"deniedDomains": %[%]', '"deniedDomains": null')),
      TYPICAL .. "// the end",
    }) do
      policy.json(world, saved)
      expect.output(clean, world:pcsh({ "policy" }))
    end
  end)

  it("unites the lists of both files, in place of pi-sandbox's defaults alone", function()
    files.write(world.home .. "/.config/app/rc", "")
    files.write(world.home .. "/.gitconfig", "")
    files.write(world.home .. "/.ssh/id", "")
    local global =
      policy.json(world, { filesystem = { denyWrite = { "*.a" }, allowRead = { "." } } })
    local own = policy.project_json(world, { filesystem = { denyWrite = { "*.b" } } })
    assert.equal("deny deny allow deny", verdicts("write", "x.a", "x.b", "x.pem", "pcsh.lua"))
    assert.equal("ask allow ask", verdicts("read", "~/.config/app/rc", "~/.gitconfig", "~/.ssh/id"))
    expect.mentions(expect.success(world:pcsh({ "policy" })), global .. ": *.a", own .. ": *.b")
  end)

  it("drops a default with an empty list", function()
    policy.json(world, '{"filesystem": {"allowWrite": []}}')
    files.write(world.project .. "/file", "code")
    assert.equal("code", expect.failure(world:sh("cat file; touch file")).stdout)
  end)

  it("shares the host's /tmp where it names that", function()
    local path = os.tmpname()
    finally(function()
      os.remove(path)
    end)
    policy.json(world, { filesystem = { allowWrite = { ".", "/tmp" } } })
    expect.success(world:sh('printf inside >"$1"', { args = { path } }))
    assert.equal("inside", files.read(path))
  end)

  it("is found by PI_CODING_AGENT_DIR", function()
    files.write(world.home .. "/agent/sandbox.json", '{"filesystem": {"denyWrite": ["x"]}}')
    assert.equal(
      "deny",
      (policy.check(world, "write", "x", { env = { PI_CODING_AGENT_DIR = "~/agent" } }))
    )
  end)

  it(
    "has Pi's credentials hidden beside it, and a relative PI_CODING_AGENT_DIR warned of",
    function()
      local moved = { env = { PI_CODING_AGENT_DIR = "~/.config/pi" } }
      expect.failure(
        world:run({ "cat", files.write(world.home .. "/.config/pi/auth.json", "") }, moved)
      )
      expect.success(
        world:run({ "cat", files.write(world.home .. "/.config/pi/other", "") }, moved)
      )
      local result = world:run({ "true" }, { env = { PI_CODING_AGENT_DIR = "./agent" } })
      expect.mentions(expect.exit(0, result).stderr, "PI_CODING_AGENT_DIR is ignored")
    end
  )

  it("denies all that pi-sandbox's tools do, by brackets and by * across folders", function()
    policy.json(
      world,
      { filesystem = { denyWrite = { "app/[id]/page.tsx", "config/*.json", "p/*/*.md" } } }
    )
    policy.rules(world, { deny_write = { "config/*.json" } })
    assert.equal("deny", verdicts("write", "p/a/b/c.md"))
    local denied = { "app/[id]/page.tsx", "config/a.json", "config/prod/a.json" }
    assert.equal("deny deny deny", verdicts("write", table.unpack(denied)))
    assert.equal(
      "allow allow",
      verdicts("write", "app/[id]/other.tsx", "config/node_modules/a.json")
    )
  end)

  it("that drops ~/.local shows of its data only what the programs there need", function()
    policy.json(world, { filesystem = { allowRead = { "." } } })
    local tool = files.write(world.home .. "/.local/share/venvs/tool", "#!/bin/sh\necho ran", "755")
    files.link(world.home .. "/.local/bin/tool", tool)
    local options = { env = { PATH = world.home .. "/.local/bin:/usr/bin:/bin" } }
    files.write(world.home .. "/.local/share/tool-1.2/data", "data")
    local script = "tool && cd ~/.local/share && cat tool-1.2/data && mkdir new"
    expect.output("ran\ndata", world:sh(script, options))
    local secret = files.write(world.home .. "/.local/share/tool/secret", "")
    expect.failure(world:run({ "cat", secret }, options))
  end)

  it("of a project takes effect only once it is trusted", function()
    files.write(world.project .. "/.pi/sandbox.json", '{"filesystem": {"allowRead": ["~"]}}')
    local diary = files.write(world.home .. "/diary", "dear")
    expect.refusal(world:run({ "cat", diary }), "pcsh trust")
    config.trust(world)
    expect.output("dear", world:run({ "cat", diary }))
  end)

  it("lies beneath the Lua file beside it", function()
    policy.json(world, { filesystem = { denyWrite = { "*.a", "*.b" } } })
    policy.rules(world, { deny_write = { "!*.a" } })
    assert.equal("allow deny", verdicts("write", "x.a", "x.b"))
  end)

  it("takes no key at the top for one of a section", function()
    policy.json(world, { ["filesystem.denyWrite"] = { "other" } })
    expect.mentions(expect.failure(world:sh("echo >.env")).stderr, "is unknown", "its section")
  end)

  it("denies in subfolders by **.x as by *.x", function()
    policy.json(world, { filesystem = { denyWrite = { "db/**.x" } } })
    assert.equal("deny", (policy.check(world, "write", "db/deep/a.x")))
    assert.equal("allow", (policy.check(world, "write", "db/deep/a.y")))
  end)

  it("warns once of a key that is unknown, mistyped or not honoured, and stays strict", function()
    local filesystem = { denyWrites = { "x" }, denyWrite = "*.a", disabled = true }
    local file = policy.json(world, { enabled = false, filesystem = filesystem, network = "off" })
    local warned = expect.failure(world:run({ "touch", "a.pem" })).stderr
    local words = { file, '"filesystem.denyWrite"', "array of strings", "stay on", "an object" }
    expect.mentions(warned, table.unpack(words))
    assert.equal("", expect.exit(0, world:run({ "true" })).stderr)
    expect.mentions(expect.success(world:pcsh({ "policy" })), table.unpack(words))
  end)

  it("warns of a switch that is not honoured only where it asks for something", function()
    policy.json(world, { filesystem = { denyMandatoryCwdFiles = true, disabled = false } })
    assert.equal("", expect.exit(0, world:run({ "true" })).stderr)
    policy.json(world, { filesystem = { denyMandatoryCwdFiles = false } })
    expect.mentions(expect.exit(0, world:run({ "true" })).stderr, "denyMandatoryCwdFiles")
  end)

  it("puts that one warning into the answer of a request that fails", function()
    policy.json(world, { filesytem = {} })
    local answer =
      world:tool({ action = "run", name = "dev", command = { "true" }, workdir = "/missing" })
    assert.equal("bad_workdir", answer.details.code)
    expect.mentions(answer.details.notes[1], '"filesytem"')
    expect.mentions(answer.text, "/missing", '"filesytem"')
  end)

  it("warns of rules that are written as for a shell or for git, in Lua too", function()
    files.mkdir(world.project .. "/migrations")
    local meant = { "./migrations", "/usr/local", "/no-such/folder", "!x.pem" }
    policy.json(world, { filesystem = { denyWrite = meant } })
    assert.equal("", expect.exit(0, world:run({ "true" })).stderr)
    local slips = { denyWrite = { "/migrations", "/later/" }, allowRead = { "!~/notes/todo" } }
    local file = policy.json(world, { filesystem = slips })
    local lua = policy.rules(world, { deny_read = { "$HOME/notes", "{.env,a.pem}" } })
    local warned = expect.exit(0, world:run({ "true" })).stderr
    expect.mentions(
      warned,
      file,
      "put a dot",
      '"/later/"',
      "an exception",
      lua,
      '"$HOME/notes"',
      '"{.env,a.pem}"'
    )
  end)

  it("warns of a misspelt section, and of a folder that is never shared", function()
    local file = policy.json(world, { filesytem = {}, filesystem = { allowRead = { "/" } } })
    local warned = expect.exit(0, world:run({ "true" })).stderr
    expect.mentions(
      warned,
      'mean "filesystem"',
      file .. ': in filesystem.allowRead, "/" is ignored'
    )
    local lua = policy.rules(world, { allow_read = { "/" } })
    expect.refusal(world:run({ "true" }), lua .. ":1", "never shared")
  end)

  it("still denies by the strings of a list of the wrong type, and by its defaults", function()
    local network = { allowedDomains = { "*.x.test" }, deniedDomains = { 7, "a.x.test" } }
    policy.json(world, { filesystem = { denyWrite = "*.db" }, network = network })
    expect.mentions(expect.failure(world:sh("echo >a.db")).stderr, "only the strings", "blocked")
    expect.failure(world:sh("echo >.env"))
    expect.success(world:sh("echo >a.txt"))
    assert.matches("^deny", world:pcsh({ "policy", "check", "net", "a.x.test" }).stdout)
    assert.matches("^allow", world:pcsh({ "policy", "check", "net", "b.x.test" }).stdout)
  end)

  it("unlocks git's config with allowGitConfig, and not its hooks", function()
    world:git({ "init", "-q" })
    local command = { "git", "config", "user.name", "Ada" }
    expect.mentions(world:run(command).stderr, "blocked: write")
    policy.json(world, { filesystem = { allowGitConfig = true } })
    expect.success(world:run(command))
    assert.equal("deny", verdicts("write", ".git/hooks/pre-push"))
  end)

  it("stops the run when it is broken, with the file, the line and the cause", function()
    for text, cause in pairs({
      ['{\n"filesystem": {"denyRead": ["a",\n]}}'] = ":3: not valid JSON: a comma after the last",
      ["{\n\u{201C}enabled\u{201D}: true}"] = ":2: not valid JSON: a quote other than",
      ["{}\n/* open"] = ":2: not valid JSON: a comment that is never closed",
      ['{"enabled": tru'] = ":1: not valid JSON",
      ["[]"] = ":1: the file must hold one JSON object",
      [""] = ":1: not valid JSON: it is empty",
      ["\xFF\xFE{\0}\0"] = " is not UTF-8",
      [(" "):rep(1000001)] = " is over 1 MB",
    }) do
      local file = policy.json(world, text)
      expect.refusal(world:run({ "touch", "ran" }), file .. cause)
    end
    assert.same({}, files.list(world.project))
  end)

  it("warns of a mistake in its parentProxy", function()
    policy.json(world, '{"network": {"parentProxy": {"HTTPS": "http://a:1", "noProxy": ["b"]}}}')
    local rules = expect.success(world:pcsh({ "policy" }))
    expect.mentions(rules, '"HTTPS" is ignored', '"noProxy" is ignored')
    expect.omits(rules, "parent_proxy")
  end)

  it("has its parentProxy in `pcsh policy`, without the password", function()
    local file = policy.json(world, '{"network": {"parentProxy": {"http": "http://me:hush@a:1"}}}')
    local rules = expect.success(world:pcsh({ "policy" }))
    expect.mentions(rules, ("parent_proxy\n  %s: http=a:1"):format(file))
    expect.omits(rules, "me:hush")
  end)
end)
