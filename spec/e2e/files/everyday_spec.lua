local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local uv = require("luv")

-- stylua: ignore
local LIVED_IN = {
  ".bashrc", ".profile", ".bash_history", ".inputrc", ".npmrc", ".netrc", ".curlrc", ".sqliterc",
  ".python_history", ".editorconfig", ".ssh/config", ".ssh/id_ed25519", ".aws/credentials",
  ".npm/_logs/old.log", ".npm/_cacache/index-v5/a", ".cargo/config.toml", ".cargo/registry/a",
  ".cargo/credentials.toml", ".cache/pip/selfcheck/a", ".cache/fontconfig/a", ".pki/nssdb/cert9.db",
  ".config/pip/pip.conf", ".config/gh/hosts.yml", ".config/chromium/Local State", ".fonts/a",
  ".config/configstore/a.json", ".local/share/keyrings/a", "Downloads/a", "Documents/a",
  "code/other/package.json", "code/.editorconfig", "code/notes.txt",
}

-- stylua: ignore
local CHROMIUM = {
  "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
  "--disable-background-networking", "--disable-component-update", "--disable-sync",
  "--user-data-dir=/tmp/profile", "--dump-dom",
}

describe("everyday work under the built-in policy asks nothing", function()
  local world = World.per_spec()

  before_each(function()
    for _, path in ipairs(LIVED_IN) do
      files.write(world.home .. "/" .. path, "")
    end
    files.write(world.home .. "/.gitconfig", "[user]\nname = Ada\nemail = ada@example.test\n")
    world.project = files.mkdir(world.home .. "/code/app")
    world:git({ "init", "-q", "-b", "main" })
  end)

  local function write(path, text)
    return files.write(world.project .. "/" .. path, text)
  end

  -- Returns what the script wrote to stdout. A prompt would be a no at once.
  local function work(script, ...)
    policy.json(world, { permissionPromptTimeoutSeconds = 0.01 })
    local terminal =
      policy.attend(world, "exec >.git/out; set -e\n" .. script, { on = "dev", args = { ... } })
    local result = terminal:wait(120)
    expect.omits(result.stdout, "wants to")
    expect.success(result)
    return files.read(world.project .. "/.git/out")
  end

  it("of git, with the author, hook and ignored files that its config names elsewhere", function()
    local config = '[includeIf "gitdir:~/code/"]\r\n\tpath = "git/at work" # note\r\n'
    files.write(
      world.home .. "/.gitconfig",
      "[user]\nname = Ada\nemail = home@example.test\n" .. config
    )
    local more = "[user]\nemail = work@example.test\n[core]\nhooksPath = ~/git/hooks\n"
    files.write(world.home .. "/git/at work", more .. "excludesFile = ~/git/ignored ; note\n")
    files.write(world.home .. "/git/ignored", "*.log\n")
    files.write(world.home .. "/git/diary", "")
    local hook = files.write(world.home .. "/git/hooks/pre-commit", "#!/bin/sh\ntest ! -e secret")
    expect.success(world:host({ "chmod", "+x", hook }))
    local script = [[
      touch a.log secret; git status --short; git add .; git commit -qm no || echo stopped
      git rm -qf secret; git commit -q --allow-empty -m yes; git log --format=%ae
      test ! -e ~/git/diary]]
    assert.equal("?? secret\nstopped\nwork@example.test\n", work(script))
  end)

  it("of pnpm, which takes turns with the host at one node_modules #pnpm #node", function()
    local tools = {
      uv.fs_realpath(".tools/node") .. "/bin",
      uv.fs_realpath(".tools/pnpm") .. "/node_modules/.bin",
    }
    world.env.PATH = table.concat(tools, ":") .. ":" .. world.env.PATH
    for _, name in ipairs({ "one", "two", "three" }) do
      write("package/package.json", ('{"name":"%s","version":"1.0.0"}'):format(name))
      expect.success(world:host({ "tar", "-czf", name .. ".tgz", "package" }))
    end
    write("package.json", "{}")
    write(".npmrc", "offline=true\nupdate-notifier=false\n")
    expect.success(world:host({ "pnpm", "add", "./one.tgz" }, { deadline = 60 }))
    assert.equal("one\ntwo\n", work("pnpm add ./two.tgz >&2; ls node_modules"))
    expect.success(world:host({ "pnpm", "add", "./three.tgz" }, { deadline = 60 }))
    assert.is_false(files.exists(world.project .. "/.pnpm-store"))
    -- With no lock file yet, it looks for a place for a store of its own.
    work("rm -r node_modules pnpm-lock.yaml")
    assert.equal("one\nthree\ntwo\n", work("pnpm install >&2; ls node_modules"))
  end)

  it("leaves pnpm a store that is in the project, or one that it can write", function()
    local function named_store(env)
      return expect.success(world:sh('echo "$npm_config_store_dir"', { env = env }))
    end
    world:git({ "init", "-q" })
    write("web/pnpm-lock.yaml", "")
    local below = { cwd = files.mkdir(world.project .. "/web/src") }
    expect.success(world:sh('test -n "$npm_config_store_dir"', below))
    write("pnpm-workspace.yaml", "storeDir: .store")
    expect.success(world:sh('test -z "$npm_config_store_dir"', below))
    os.remove(world.project .. "/pnpm-workspace.yaml")
    write("pnpm-lock.yaml", "")
    assert.equal(world.home .. "/.local/share/pnpm/store\n", named_store())
    local tools = files.mkdir(world.home .. "/.pnpm")
    assert.equal("\n", named_store({ PNPM_HOME = tools, PATH = tools .. ":" .. world.env.PATH }))
    files.mkdir(world.project .. "/.pnpm-store")
    assert.equal("\n", named_store())
  end)

  it("of git: commit, switch, merge, stash, rebase, fetch, push and gc", function()
    world:git({ "init", "-q", "--bare", ".git/remote" })
    world:git({ "remote", "add", "origin", ".git/remote" })
    local script = [[
      mkdir src; echo a >src/a; git add .; git commit -qm one
      git switch -qc side; git mv src lib; git commit -qm two
      git switch -q main; echo b >b; git add b; git stash -q; git stash pop -q; git commit -qm three
      git rebase -q main side; git switch -q main; git merge -q side
      git push -q origin main; git fetch -q; git gc -q; git fsck --no-dangling; git clean -fdq
      git log --format=%s origin/main; git status --short]]
    assert.equal("two\nthree\none\n", work(script))
  end)

  it("of npm, with a package that holds keys and a program", function()
    write("dep/package.json", '{"name":"dep","version":"1.0.0","bin":{"greet":"cli.js"}}')
    write("dep/cli.js", '#!/usr/bin/env node\nconsole.log("hello")')
    write("dep/test/server.key", "key")
    expect.success(world:host({ "tar", "-czf", "dep.tgz", "--transform=s/^dep/package/", "dep" }))
    write("package.json", "{}")
    write(
      ".npmrc",
      "offline=true\naudit=false\nfund=false\nupdate-notifier=false\nloglevel=silent\n"
    )
    local script =
      "npm install ./dep.tgz; npm ci; cat node_modules/dep/test/*; node_modules/.bin/greet"
    assert.equal("keyhello\n", work(script .. "; rm -r node_modules"))
  end)

  it("of venv and pip, with a wheel that holds a certificate", function()
    local wheel = "certs-1-py3-none-any.whl"
    write("wheel/certs/__init__.py", "")
    write("wheel/certs/ca.pem", "trusted")
    write("wheel/certs-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: certs\nVersion: 1\n")
    write("wheel/certs-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
    write("wheel/certs-1.dist-info/RECORD", "")
    local zip =
      { "python3", "-m", "zipfile", "-c", wheel, "wheel/certs", "wheel/certs-1.dist-info" }
    expect.success(world:host(zip))
    local script = [[
      python3 -m venv .venv; . .venv/bin/activate
      pip install -q --no-index --disable-pip-version-check "$1"
      cat .venv/lib/*/site-packages/certs/ca.pem; rm -r .venv]]
    assert.equal("trusted", work(script, wheel))
  end)

  it("of pixi, whose environments hold a bundle of CAs", function()
    local script = [[
      mkdir -p .pixi/envs/default/ssl; cd .pixi
      echo trusted >envs/default/ssl/cacert.pem; cat envs/*/ssl/*.pem; rm -r envs
      ! touch ../own.pem 2>&-]]
    assert.equal("trusted\n", work(script))
  end)

  it("of a parallel C build", function()
    local calls = {}
    for index = 1, 12 do
      write(index .. ".c", ("#include <stdio.h>\nvoid f%d(void) { putchar('.'); }\n"):format(index))
      calls[index] = ("void f%d(void); f%d();"):format(index, index)
    end
    write("main.c", "int main(void) { " .. table.concat(calls) .. " }\n")
    write(
      "Makefile",
      "app: $(patsubst %.c,%.o,$(wildcard *.c))\n\tar rcs all.a $^\n\tgcc -o $@ all.a\n"
    )
    assert.equal(("."):rep(12), work("make -s -j8 CC=gcc; ./app"))
  end)

  it("of cargo", function()
    write("Cargo.toml", '[package]\nname = "hello"\nversion = "0.1.0"\n')
    write("src/main.rs", 'fn main() { println!("hello"); }')
    assert.equal("hello\n", work("cargo run -q --offline; cargo clean -q"))
  end)

  it("of SQLite, with writers side by side", function()
    local script = [[
      sqlite3 a.db 'pragma journal_mode=wal; create table t(n)'
      for n in 1 2 3 4; do sqlite3 -cmd '.timeout 60000' a.db "insert into t values($n)" & done
      wait; sqlite3 a.db 'pragma journal_mode=delete; vacuum'
      sqlite3 a.db 'select sum(n) from t; pragma integrity_check']]
    assert.equal("wal\ndelete\n10\nok\n", work(script))
  end)

  it("of tar and cp, which keep modes, times and links #root", function()
    local make = [[
      mkdir -p tree/closed; echo a >tree/closed/a; ln tree/closed/a tree/hard; ln -s hard tree/soft
      mkfifo tree/pipe; touch -hd 2001-02-03 tree/* tree; chmod 751 tree/hard; chmod 500 tree/closed
      tar -cf tree.tar tree]]
    local list = 'cd "$1"; find tree -printf "%p %y %m %n %TF %l\\n" | sort'
    expect.success(world:host({ "sh", "-ec", make }))
    local wanted = expect.success(world:host({ "sh", "-c", list, "sh", "." }))
    assert.equal(wanted, work("mkdir a b; tar -xpf tree.tar -C a; cp -a a/tree b; " .. list, "b"))
  end)

  it("of a login shell, and of a tool that lists every folder above the project", function()
    local script =
      "bash -lic true 2>/dev/null; for up in . .. ../.. ../../.. ../../../..; do ls $up; done"
    expect.omits(work(script), "notes.txt")
  end)

  it("of headless Chromium, with a page from the sandbox's own server", function()
    write("index.html", "<script>document.write(6 * 7)</script>")
    local script = [[
      python3 -um http.server -b 127.0.0.1 8000 >log 2>&1 &
      until grep -qs Serving log; do sleep 0.05; done
      "$@" http://127.0.0.1:8000/ 2>&1]]
    files.write(
      world.home .. "/.config/pcsh/init.lua",
      'require("pcsh").policy({ network = { denied_domains = { "*" } } })'
    )
    local said = work(script, table.unpack(CHROMIUM))
    expect.mentions(said, "<body>42")
    -- Whether the browser outlives its crash handler's failure is a race.
    expect.omits(said, "chrome_crashpad_handler")
  end)

  it("and gives Chromium a folder for crash reports if its profile has been moved", function()
    local env = { XDG_CONFIG_HOME = files.mkdir(world.home .. "/.local/etc") }
    local command = { "printenv", "BREAKPAD_DUMP_LOCATION" }
    expect.success(world:host({ "rm", "-r", world.home .. "/.config/chromium" }))
    expect.failure(world:run(command, { env = env }))
    files.mkdir(env.XDG_CONFIG_HOME .. "/chromium")
    expect.success(world:run(command, { env = env }))
  end)

  it("and leaves Chromium a folder for crash reports that the user chose", function()
    local rules = 'require("pcsh").policy({ env = { "BREAKPAD_*" } })'
    files.write(world.home .. "/.config/pcsh/init.lua", rules)
    local env = { BREAKPAD_DUMP_LOCATION = "/tmp/mine" }
    expect.output("/tmp/mine\n", world:run({ "printenv", "BREAKPAD_DUMP_LOCATION" }, { env = env }))
  end)
end)

describe("git's edits to its config", function()
  local world = World.per_spec()

  before_each(function()
    world:git({ "init", "-q", "-b", "main" })
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "init", "-q", "--bare", "remote" })
    world:git({ "remote", "add", "origin", "./remote" })
  end)

  for script, file in pairs({
    ["git push -qu origin main && git config branch.main.remote"] = ".git/config",
    ["git init -q sub"] = "sub/.git/config",
    ["git clone -q . sub"] = "sub/.git/config",
  }) do
    it("take one yes for: " .. script, function()
      local terminal = policy.attend(world, script)
      expect.mentions(policy.prompt(terminal, "s"), "write " .. world.project .. "/" .. file)
      expect.success(terminal:wait())
      assert.equal(1, policy.count_prompts(terminal))
    end)

    it("are named, with a way that works, for: " .. script, function()
      local target = world:sh(script).stderr:match("run `pcsh allow write (.-)`")
      assert.equal(world.project .. "/" .. file, target)
      expect.success(world:pcsh({ "allow", "write", target }))
      expect.success(world:host({ "rm", "-rf", "sub" }))
      expect.success(world:sh(script))
    end)
  end
end)
