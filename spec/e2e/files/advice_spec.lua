local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")

describe("the advice about a path outside the project leads to success", function()
  local world = World.per_spec()

  -- Returns the paths that it was told to allow.
  local function follow_advice(script)
    local granted = {}
    while #granted < 6 do
      local result = world:sh(script)
      if result.code == 0 then
        return granted
      end
      local kind, target = result.stderr:match("run `pcsh allow (%a+) (.-)`")
      assert(kind, result.stderr)
      expect.success(world:pcsh({ "allow", kind, target }))
      granted[#granted + 1] = target:sub(#world.home + 2)
    end
    error("it never ends: " .. table.concat(granted, ", "))
  end

  it("for a push, which makes a folder with a random name", function()
    world:git({ "init", "-q", "-b", "main" })
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "init", "-q", "--bare", world.home .. "/remote" })
    expect.success(world:pcsh({ "allow", "read", "~/remote" }))
    assert.same(
      { "remote/objects", "remote/refs/heads" },
      follow_advice("git push ~/remote main:new")
    )
    for name in ("templates MyDocs tmpfiles a-JavaScript a.myNote2 temp-20240101"):gmatch("%S+") do
      assert.same({ "remote/" .. name }, follow_advice("mkdir -m 700 ~/remote/" .. name))
    end
    assert.same({ "remote" }, follow_advice("mktemp -d -p ~/remote"))
    for index, name in ipairs({ "x.aB3dE7gH", "temp-123456789" }) do
      files.mkdir(world.home .. "/out" .. index)
      local script = ("mkdir -m 700 ~/out%d/%s"):format(index, name)
      assert.same({ "out" .. index }, follow_advice(script))
    end
  end)

  it("for a path that the command names, and only looks for", function()
    files.write(world.home .. "/lib/include/lib.h", "")
    files.write(world.home .. "/my notes/list", "")
    files.write(world.project .. "/main.c", "#include <lib.h>")
    assert.same({ "lib/include" }, follow_advice("gcc -I../lib/include -fsyntax-only main.c"))
    local copy = { "cp", world.home .. "/my notes/list", "." }
    local details = expect.json(world:run(copy, { flags = { "--json" } })).details
    assert.same({ {}, copy[2] }, { details.blocked, details.suspects[1].target })
    assert.is_nil(policy.details(world, "ls .. ~ ~/missing /usr /tmp /var/tmp ~/.bashrc").suspects)
    assert.is_nil(policy.details(world, ("echo %q"):format(copy[2])).suspects)
  end)

  it("and names no path that the image or the machine has itself", function()
    local images, shipped = require("support.images"), files.mkdir(world.root .. "/shipped")
    local image = images.busybox(world.root .. "/image", { { { shipped:sub(2) .. "/file", "" } } })
    local made, absent = files.mkdir(world.root .. "/made"), files.mkdir(world.root .. "/absent")
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    expect.success(world:run({ "mkdir", "-p", made }, { on = "box" }))
    local said = expect.failure(world:run({ "ls", shipped, made, absent }, { on = "box" })).stderr
    expect.mentions(said, "pcsh allow read " .. absent)
    expect.omits(said, shipped)
    expect.omits(said, made)
  end)

  it("and names no path that a process has open, or that the command writes", function()
    local notes = files.mkdir(world.home .. "/notes")
    local sleeper = world:spawn(world:sleeper().argv, { cwd = notes })
    local held = ("/proc/%d/cwd"):format(sleeper.pid)
    files.link(world.home .. "/held", held)
    assert.is_nil(policy.details(world, "false ~/held " .. held).suspects)
    assert.is_nil(
      policy.details(world, ("exit 1; echo >%s; echo >> %s"):format(notes, notes)).suspects
    )
    assert.equal(notes, policy.details(world, "true 2>/dev/null;" .. notes).suspects[1].target)
  end)

  it("is not needed for the sandbox's own devices, as `policy check` knows", function()
    for _, device in ipairs({ "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom" }) do
      expect.success(world:sh('echo >"$1"', { args = { device } }))
      assert.equal("allow", (policy.check(world, "write", device)))
    end
    assert.equal("deny", (policy.check(world, "write", "/dev/kmsg")))
  end)

  it("and opens no more of a credential store than the database", function()
    local history = files.write(world.home .. "/.mozilla/profile/history", "")
    files.write(history .. "-wal", "")
    assert.same({ ".mozilla/profile/history" }, follow_advice("cat " .. history))
    expect.success(world:pcsh({ "allow", "read", "~/.mozilla" }))
    assert.same({ ".mozilla/profile/history" }, follow_advice("echo >>" .. history))
    files.write(files.write(world.home .. "/data/a.db", "") .. "-wal", "")
    assert.same({ "data" }, follow_advice("test -e ~/data/a.db"))
  end)

  it("for a folder in home that is taken for a file's name", function()
    files.mkdir(world.home .. "/Downloads")
    files.write(world.project .. "/file", "")
    follow_advice(
      [[python3 -ISc 'import shutil, sys; shutil.copy("file", sys.argv[1])' ~/Downloads]]
    )
    assert.same({ "file" }, files.list(world.home .. "/Downloads"))
  end)

  it("for a link that is put into a folder in home", function()
    files.mkdir(world.home .. "/Downloads")
    follow_advice("ln -s /usr/bin/true ~/Downloads")
    assert.same({ "true" }, files.list(world.home .. "/Downloads"))
  end)

  it("for a folder that is moved", function()
    files.mkdir(world.home .. "/backup")
    files.write(world.project .. "/src/file", "")
    follow_advice("mv src ~/backup")
    assert.same({ "file" }, files.list(world.home .. "/backup/src"))
  end)

  it("for SQLite, which must find the journal of a crash", function()
    local database = files.mkdir(world.home .. "/data") .. "/a.db"
    local crash = [[
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("create table t(n, filler)")
database.executemany("insert into t values(1, zeroblob(500))", [()] * 2000)
database.executescript("pragma cache_size=5")
database.execute("update t set n=0")
os._exit(0)]]
    expect.success(world:host({ "python3", "-c", crash, database }))
    follow_advice("sqlite3 ~/data/a.db 'select sum(n) from t' >sum")
    assert.equal("2000\n", files.read(world.project .. "/sum"))
    expect.success(world:pcsh({ "revoke", "write", "~/data" }))
    world:pcsh({ "revoke", "read", "~/data" })
    assert.same({ "data/a.db" }, follow_advice("cat ~/data/a.db >copy"))
  end)

  it("for a package of Node's or Cargo's, and opens only the manifest to others", function()
    local node, crate = world.home .. "/node", world.home .. "/crate"
    files.write(node .. "/package.json", "{}")
    files.write(node .. "/index.js", "")
    files.link(world.project .. "/node_modules/shared", "../../node")
    expect.mentions(world:sh("cat ~/node/package.json").stderr, node .. "/package.json`")
    assert.same({ "node" }, follow_advice([[node -e 'require("shared")']]))
    local manifest = '[package]\nname = %q\nversion = "0.1.0"\n[dependencies]\n%s'
    files.write(crate .. "/Cargo.toml", manifest:format("dep", ""))
    files.write(crate .. "/src/lib.rs", "")
    files.write(world.project .. "/Cargo.toml", manifest:format("app", 'dep.path = "../crate"'))
    files.write(world.project .. "/src/lib.rs", "")
    assert.same({ "crate" }, follow_advice("cargo check -q --offline"))
    local build = "cargo check -q --offline --manifest-path ../crate/Cargo.toml"
    files.write(
      crate .. "/Cargo.lock",
      'version = 3\n[[package]]\nname = "dep"\nversion = "0.1.0"\n'
    )
    assert.same({ "crate" }, follow_advice(build .. " --locked"))
  end)
end)
