local World = require("support.world")
local cjson = require("cjson")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")

describe("pcsh allow and revoke", function()
  local world = World.per_spec()
  local diary, other

  before_each(function()
    diary = files.write(world.home .. "/notes/diary", "dear")
    other = files.mkdir(world.home .. "/other")
  end)

  local function is_readable(cwd)
    return world:run({ "cat", diary }, { cwd = cwd }).code == 0
  end

  it("store a grant for this project, outside it, and take it back #root", function()
    expect.success(world:pcsh({ "allow", "read", "../notes" }))
    assert.same({ true, false }, { is_readable(), is_readable(other) })
    local grant = { kind = "read", target = world.home .. "/notes", project = world.project }
    local stored = cjson.decode(files.read(world.state .. "/grants.json"))
    assert.same({ version = 1, grants = { grant } }, stored)
    assert.same({}, files.list(world.project))
    expect.success(world:pcsh({ "revoke", "read", "~/notes/" }))
    assert.is_false(is_readable())
    local again = expect.refusal(world:pcsh({ "revoke", "read", "~/notes" }), "no such grant")
    expect.omits(again.stderr, "--global")
  end)

  it("name the project that has a grant, and take it from one that has moved", function()
    expect.success(world:pcsh({ "allow", "read", diary }, { cwd = other }))
    expect.refusal(world:pcsh({ "revoke", "read", diary }), "in " .. other)
    assert.is_true(is_readable(other))
    assert(os.rename(other, other .. ".moved"))
    expect.success(world:pcsh({ "revoke", "read", diary }))
    assert.is_false(is_readable(files.mkdir(other)))
  end)

  it("take it from a project that has left a link behind, too", function()
    expect.success(world:pcsh({ "allow", "read", diary }, { cwd = other }))
    assert(os.rename(other, other .. ".moved"))
    files.link(other, other .. ".moved")
    expect.success(world:pcsh({ "revoke", "read", diary }, { cwd = other }))
  end)

  it("blame the project, if its path is what can't be stored", function()
    local cwd = files.mkdir(world.home .. "/caf\xe9")
    expect.refusal(world:pcsh({ "allow", "net", "a.test" }, { cwd = cwd }), "project", "--global")
    expect.success(world:pcsh({ "allow", "net", "a.test", "--global" }, { cwd = cwd }))
  end)

  it("take a prompt's grant for localhost back by its address too", function()
    expect.exit(0, world:pcsh({ "allow", "net", "localhost:5001" }))
    expect.success(world:pcsh({ "revoke", "net", "127.0.0.1:5001" }))
    expect.exit(1, world:pcsh({ "policy", "check", "net", "localhost:5001" }))
  end)

  it("do the same for every project with --global", function()
    expect.success(world:pcsh({ "allow", "write", diary, "--global" }))
    expect.success(world:sh('printf new >"$1"', { args = { diary }, cwd = other }))
    assert.equal("new", files.read(diary))
    expect.refusal(world:pcsh({ "revoke", "write", diary }), "with --global")
    expect.success(world:pcsh({ "revoke", "write", diary, "--global" }))
    assert.is_false(is_readable(other))
  end)

  it("say when the other of two grants still holds", function()
    expect.success(world:pcsh({ "allow", "read", diary }))
    expect.success(world:pcsh({ "allow", "read", diary, "--global" }))
    expect.mentions(
      expect.success(world:pcsh({ "revoke", "read", diary })),
      "still",
      "with --global"
    )
    assert.is_true(is_readable())
    expect.omits(expect.success(world:pcsh({ "revoke", "read", diary, "--global" })), "still")
    assert.is_false(is_readable())
  end)

  it("take back a session's grant, also while the config is not trusted", function()
    local terminal = policy.attend(world, "cat ~/notes/diary", { on = "dev" })
    policy.prompt(terminal, "s")
    expect.success(terminal:wait())
    config.untrusted(world, "")
    expect.success(world:pcsh({ "revoke", "read", diary }))
    config.trust(world)
    expect.failure(world:run({ "cat", diary }, { on = "dev" }))
  end)

  it("grant a file or a folder that doesn't exist yet", function()
    for _, name in ipairs({ "new", "build" }) do
      expect.success(world:pcsh({ "allow", "write", "~/notes/" .. name }))
    end
    expect.success(
      world:sh("cd ~ && echo a >notes/new && mkdir notes/build && echo >notes/build/b")
    )
    assert.same({ "build", "build/b", "diary", "new" }, files.tree(world.home .. "/notes"))
  end)

  it("read a path literally, and never follow a link that comes to stand there", function()
    local star = files.write(world.home .. "/notes/*", "star")
    expect.success(world:pcsh({ "allow", "read", star }))
    assert.equal("star", world:run({ "cat", star, diary }).stdout)
    os.remove(star)
    files.link(star, diary)
    assert.equal("", world:run({ "cat", star, diary }).stdout)
    expect.success(world:pcsh({ "revoke", "read", star }))
  end)

  it("follow a link in the project, but not to home or a credential store", function()
    local key = files.write(world.home .. "/.ssh/id", "secret")
    files.link(world.project .. "/.ssh", world.home .. "/.ssh")
    files.link(world.project .. "/all", world.home)
    files.link(world.home .. "/alias", world.project)
    for _, name in ipairs({ ".ssh", ".ssh/id", "all", "missing/../all", "~/alias/all" }) do
      expect.refusal(world:pcsh({ "allow", "read", name }), "a link in the project")
    end
    assert.equal("", world:run({ "cat", key, diary }).stdout)
    files.link(world.project .. "/diary", diary)
    expect.success(world:pcsh({ "allow", "read", "diary" }))
    expect.success(world:pcsh({ "allow", "read", "~/.ssh" }))
    expect.output("secretdear", world:run({ "cat", key, diary }))
  end)

  it("are named as the way to a --workdir that is hidden", function()
    local options = { flags = { "--workdir", world.home .. "/notes" } }
    expect.refusal(world:run({ "ls" }, options), "hides", "pcsh allow read " .. options.flags[2])
    expect.exit(0, world:pcsh({ "allow", "read", "~/notes" }))
    expect.output("diary\n", world:run({ "ls" }, options))
  end)

  it("name, when one is revoked, another that gives the same", function()
    local function revoke_beneath(wide, kind, target)
      expect.exit(0, world:pcsh({ "allow", kind, target }))
      expect.exit(0, world:pcsh(World.join({ "allow" }, wide)))
      return expect.exit(0, world:pcsh({ "revoke", kind, target })).stdout
    end
    local notes = world.home .. "/notes"
    expect.mentions(revoke_beneath({ "write", notes }, "read", diary), notes .. '" still')
    expect.mentions(revoke_beneath({ "net", "*.site.test" }, "net", "a.site.test"), "still")
    local store = files.mkdir(world.home .. "/.config/gh")
    expect.omits(revoke_beneath({ "read", "~/.config" }, "read", store), "still")
  end)

  it("name, when one is revoked, a session's that gives the same", function()
    local terminal = policy.attend(world, "ls ~/notes", { on = "dev" })
    policy.prompt(terminal, "s")
    expect.success(terminal:wait())
    local function revoke()
      expect.exit(0, world:pcsh({ "allow", "read", diary }))
      return expect.exit(0, world:pcsh({ "revoke", "read", diary })).stdout
    end
    expect.mentions(revoke(), "still allows it in dev, until that stops")
    expect.success(world:pcsh({ "stop", "dev" }))
    expect.omits(revoke(), "still")
  end)

  it("are listed without the rules for home where a machine has none", function()
    world:create("box", "--home-mount", "none")
    local function lists_config(...)
      for _, entry in ipairs(expect.json(world:pcsh({ "policy", "--json", ... })).details.rules) do
        if entry.rule == "allow_read" and entry.value == "~/.config" then
          return true
        end
      end
      return false
    end
    assert.same({ true, false }, { lists_config(), lists_config("box") })
  end)

  it("refuse a grant that could not take effect", function()
    for _, case in ipairs({
      { "write", "pcsh.lua", "run it on the host" },
      { "write", ".git/hooks/pre-push", "protected" },
      { "write", ".git/hooks/", "protected" },
      { "read", world.state, "protected" },
      { "read", "~/none", "no such file" },
      { "write", "~/none/deep", "folder doesn't exist" },
      { "write", diary .. "/page", "is a file" },
      { "write", "~/notes/**", "no wildcards" },
      { "read", "~/notes/day-?.md", "no wildcards" },
      { "write", "/usr/lib", "on the host" },
      { "read", "/", "no sandbox" },
      { "raed", diary, '"read"' },
    }) do
      expect.refusal(world:pcsh({ "allow", case[1], case[2] }), case[3])
    end
    expect.refusal(world:pcsh({ "allow", "read", diary }, { cwd = world.home }), "--global")
    assert.is_false(files.exists(world.state .. "/grants.json"))
  end)

  it("lose no grant when many are stored at once", function()
    local processes = {}
    for index = 1, 8 do
      local target = files.mkdir(world.home .. "/folder" .. index)
      processes[index] = world:spawn({ World.PCSH, "allow", "read", target })
    end
    for _, process in ipairs(processes) do
      expect.success(process:wait(30))
    end
    assert.equal(8, #cjson.decode(files.read(world.state .. "/grants.json")).grants)
  end)

  it("leave a damaged or newer store alone, and runs go on without it", function()
    for text, cause in pairs({ ["{"] = "damaged", ['{"version":99}'] = "newer" }) do
      local store = files.write(world.state .. "/grants.json", text)
      expect.refusal(world:pcsh({ "allow", "read", diary }), store, cause)
      expect.mentions(expect.exit(0, world:run({ "true" })).stderr, "warning", cause)
      assert.equal(text, files.read(store))
    end
  end)
end)

describe("pcsh policy", function()
  local world = World.per_spec()

  it("shows each rule of each layer with its source, and all of them hold", function()
    local paths = {}
    for index, name in ipairs({ "a/open", "a/secret", "b/open" }) do
      paths[index] = files.write(world.home .. "/" .. name, name .. " ")
    end
    local global = policy.rules(world, { allow_read = { "~/a" }, deny_read = { "~/a/secret" } })
    local own = config.project(world, '\npcsh.policy({ filesystem = { allow_read = { "~/b" } } })')
    assert.equal("a/open b/open ", world:run(World.join({ "cat" }, paths)).stdout)
    local shown = expect.success(world:pcsh({ "policy" }))
    expect.mentions(shown, global .. ":1: ~/a\n", global .. ":1: ~/a/secret", own .. ":2: ~/b")
    local last
    for _, entry in ipairs(expect.json(world:pcsh({ "policy", "--json" })).details.rules) do
      last = entry.rule == "allow_read" and entry or last
    end
    assert.same({ rule = "allow_read", value = "~/b", source = own .. ":2" }, last)
  end)

  it("check gives the verdict, the rule and its source", function()
    files.write(world.home .. "/notes/diary", "")
    files.link(world.project .. "/link", files.mkdir(world.home .. "/notes/sub"))
    for _, case in ipairs({
      { "write", "src/new.c", "allow allow_write . (built-in)" },
      { "write", "a/b.pem", "deny deny_write *.pem (built-in)" },
      { "write", ".git/config", "ask ask_write **/.git/config (built-in)" },
      { "read", "link/../diary", "ask deny_read ~ (built-in)" },
      { "write", "/tmp/new", "allow the sandbox's own /tmp (built-in)" },
      { "write", "/usr/new", "ask outside allow_write (built-in)" },
    }) do
      assert.equal(case[3] .. "\n", select(2, policy.check(world, case[1], case[2])))
    end
  end)

  it("says what is wrong with its words", function()
    expect.refusal(world:pcsh({ "policy", "check" }), "read, write or net")
    expect.refusal(world:pcsh({ "policy", "check", "read" }), "give a target")
    expect.refusal(world:pcsh({ "policy", "nosuch" }), "nosuch")
  end)
end)

describe("the flags of a run", function()
  local world = World.per_spec()

  it("let a new file be made in an opened folder by way of a link to it", function()
    local folder = files.mkdir(world.home .. "/real")
    files.link(world.home .. "/link", "real")
    local script = "echo made >~/link/new"
    expect.failure(world:sh(script, { flags = { "--no-ask" } }))
    expect.success(world:sh(script, { flags = { "--no-ask", "--allow-write", folder } }))
    assert.equal("made\n", files.read(folder .. "/new"))
  end)

  it("open a path for that run alone, from the current folder", function()
    local diary = files.write(world.home .. "/notes/diary", "dear")
    local script = "cat ~/notes/diary && printf ' more' >>~/notes/diary"
    local function try(...)
      return world:sh(script, { on = "dev", flags = { ... } })
    end
    assert.equal("dear", expect.failure(try("--allow-read", "../notes")).stdout)
    expect.success(try("--allow-write", "../notes/diary"))
    assert.equal("", expect.failure(try()).stdout)
    assert.equal("dear more", files.read(diary))
    expect.refusal(try("--allow-read", "none"), '"none"', "no such file")
  end)
end)
