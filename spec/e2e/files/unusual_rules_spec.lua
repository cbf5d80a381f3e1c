local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local poll = require("support.poll")
local uv = require("luv")

describe("a rule", function()
  local world = World.per_spec()

  it("takes brackets in the project's own path for no wildcard", function()
    local here = files.mkdir(world.home .. "/app[12]")
    local own = files.write(world.home .. "/out/x/file", "")
    local other = files.write(world.home .. "/app1/data/x/file", "")
    files.mkdir(here .. "/data/x")
    local function append(flags)
      local options = { cwd = here, flags = flags, args = { own, other } }
      return world:sh('echo new >>"$1"; echo new >>"$2"', options)
    end
    append({ "--no-ask", "--allow-write", "data/*", "--allow-write", "../out*/x" })
    assert.same({ "new\n", "" }, { files.read(own), files.read(other) })
    files.mkdir(world.home .. "/app1/build")
    expect.refusal(append({ "--allow-write", "build" }), "no such file or folder")
    policy.rules(world, { allow_write = { "data/*" } })
    append({ "--no-ask" })
    local script = [[
      local pcsh = require("pcsh")
      for _, command in ipairs({ { "rmdir", "sub" }, { "sh", "-c", 'echo new >>"$0"', arg[1] } }) do
        pcsh.run({ image = "host", workdir = arg[2], command = command })
      end]]
    local file = files.write(world.root .. "/script.lua", script)
    world:git({ "init", "-q", here })
    expect.success(world:pcsh({ "do", file, other, here }, { cwd = files.mkdir(here .. "/sub") }))
    assert.is_false(files.exists(here .. "/sub"))
    assert.equal("", files.read(other))
  end)

  it("opens no sibling by brackets in the name of a folder that exists", function()
    local meant, other = files.mkdir(world.home .. "/lib[12]"), files.mkdir(world.home .. "/lib1")
    policy.rules(world, { allow_write = { "~/lib[12]/**" } })
    assert.equal("allow", (policy.check(world, "write", meant .. "/new")))
    assert.equal("ask", (policy.check(world, "write", other .. "/new")))
    files.mkdir(world.home .. "/lib*")
    policy.rules(world, { allow_write = { "~/lib*/**" } })
    assert.equal("allow", (policy.check(world, "write", other .. "/new")))
  end)

  it("guards a name with brackets as it is written", function()
    local folder = files.mkdir(world.project .. "/app/[id]")
    policy.rules(world, {
      deny_write = { "app/[id]/page*", "!app/[id]/page2" },
      ask_write = { "app/[id]/form", "app/[id]/part" },
      allow_write = { "app/[id]/part/own" },
    })
    files.write(folder .. "/part/own", "")
    world:sh("cd app/?id?; for name in page page2 form other part/own; do echo >$name; done")
    assert.same({ "other", "page2", "part" }, files.list(folder))
    assert.equal("\n", files.read(folder .. "/part/own"))
  end)

  for _, name in ipairs({ "app[12]", "why?", "**", "a\\b", "two\nlines", "spaced " }) do
    describe(("in a project named %q"):format(name), function()
      local here

      before_each(function()
        here = { cwd = files.mkdir(world.home .. "/" .. name) }
        world:git({ "init", "-q", here.cwd })
      end)

      it("hides what its wildcard matches", function()
        files.write(here.cwd .. "/secret/key", "hush")
        expect.output("hush", world:sh("cat secret/key", here))
        policy.rules(world, { deny_read = { "secret/*" } })
        assert.equal("", world:sh("cat secret/key", here).stdout)
      end)

      it("protects the hooks behind a link, also from a linked work tree", function()
        world:git({ "-C", here.cwd, "commit", "-q", "--allow-empty", "-m", "Start" })
        world:git({ "-C", here.cwd, "config", "core.hooksPath", name })
        world:git({ "-C", here.cwd, "worktree", "add", "-q", world.home .. "/tree" })
        policy.rules(world, { allow_write = { "tools" } })
        for _, top in ipairs({ here.cwd, world.home .. "/tree" }) do
          files.link(top .. "/" .. name, files.mkdir(top .. "/tools/hooks"))
          world:sh("echo >tools/hooks/pre-commit; echo >tools/plain", { cwd = top })
          assert.same({ "hooks", "plain" }, files.list(top .. "/tools"))
          assert.same({}, files.list(top .. "/tools/hooks"))
        end
      end)

      it("can be granted for a file that is yet to be made", function()
        expect.success(world:pcsh({ "allow", "write", here.cwd .. "/.envrc" }, here))
        expect.refusal(world:pcsh({ "allow", "write", here.cwd .. "/*.rc" }, here), "wildcards")
      end)
    end)
  end

  it("follows git's config to the hooks by ~USER", function()
    local account = assert(uv.os_get_passwd())
    local by_user = "~" .. account.username .. account.homedir:gsub("[^/]+", "..") .. world.project
    world:git({ "init", "-q" })
    assert.equal("allow", (policy.check(world, "write", "hooks/pre-commit")))
    world:git({ "config", "core.hooksPath", by_user .. "/hooks" })
    assert.equal("deny", (policy.check(world, "write", "hooks/pre-commit")))
  end)

  it("guards both readings of a hooks path that begins with :(optional)", function()
    world:git({ "init", "-q" })
    world:git({ "config", "core.hooksPath", ":(optional)hooks" })
    for _, folder in ipairs({ "hooks", ":(optional)hooks" }) do
      assert.not_equal("allow", (policy.check(world, "write", folder .. "/pre-commit")))
    end
  end)

  describe("for a file that doesn't exist yet", function()
    for way, script in pairs({
      ["cp"] = 'cp source "$1"',
      ["cp of a read-only file"] = 'chmod 444 source; cp source "$1"',
      ["mv from the project"] = 'mv source "$1"',
      ["mv from the sandbox's home"] = 'cp source ~/own; mv ~/own "$1"',
    }) do
      for _, name in ipairs({ "out", "notes/out" }) do
        it(("gets ~/%s to the host by %s #root"):format(name, way), function()
          files.mkdir(world.home .. "/notes")
          files.write(world.project .. "/source", "text")
          local target = world.home .. "/" .. name
          expect.success(world:pcsh({ "allow", "write", target }))
          expect.success(world:sh(script, { args = { target } }))
          assert.equal("text", files.read(target))
        end)
      end
    end

    it("takes git's config, which is written aside and renamed", function()
      expect.success(world:pcsh({ "allow", "write", "~/.gitconfig" }))
      expect.success(world:run({ "git", "config", "--global", "user.name", "Ada" }))
      expect.mentions(files.read(world.home .. "/.gitconfig"), "name = Ada")
    end)

    it("gets it to the host although the machine has made its own", function()
      for name, script in pairs({ a = 'echo new >"$1"', b = 'echo new >~/t; mv -f ~/t "$1"' }) do
        local options = { on = "dev", args = { world.home .. "/" .. name } }
        expect.success(world:sh('echo own >"$1"', options))
        expect.success(world:pcsh({ "allow", "write", "~/" .. name }))
        expect.success(world:sh(script, options))
        assert.equal("new\n", files.read(options.args[1]))
      end
    end)

    it("keeps the mode of the machine's own that cp writes over", function()
      expect.success(world:sh("touch ~/tool; chmod 700 ~/tool", { on = "dev" }))
      expect.success(world:pcsh({ "allow", "write", "~/tool" }))
      expect.success(world:sh("echo text >source; cp source ~/tool", { on = "dev" }))
      expect.output("700\n", world:host({ "stat", "-c", "%a", world.home .. "/tool" }))
    end)

    it("holds for one that the host makes while another is made inside", function()
      policy.rules(world, { allow_write = { "~/a", "~/b" } })
      local script = "touch ready; read go; echo 1 >~/a; echo 2 >~/b"
      local run = world:spawn(world:run_argv({ "sh", "-c", script }), { stdin = true })
      poll.until_true("the run", function()
        return files.exists(world.project .. "/ready")
      end)
      files.write(world.home .. "/b", "")
      run:write("\n")
      expect.success(run:wait())
      assert.equal("1\n2\n", files.read(world.home .. "/a") .. files.read(world.home .. "/b"))
    end)

    it("holds where HOME is a link", function()
      policy.rules(world, { allow_write = { "~/out" } })
      local env = { HOME = files.link(world.root .. "/linked", world.home) }
      expect.success(world:sh("echo text >~/out", { env = env }))
      assert.equal("text\n", files.read(world.home .. "/out"))
    end)

    it("fails the write if the host can't make it", function()
      local closed = files.mkdir(world.home .. "/.tool")
      policy.rules(world, { allow_write = { "~/.tool/out" } })
      assert(uv.fs_chmod(closed, tonumber("555", 8)))
      local failed = expect.failure(world:sh("mkdir -p ~/.tool; echo >~/.tool/out"))
      expect.mentions(failed.stderr, "the host can't make it")
      assert(uv.fs_chmod(closed, tonumber("755", 8)))
      expect.success(world:sh("mkdir -p ~/.tool; echo >~/.tool/out"))
    end)

    it("lets only the first exclusive open succeed", function()
      expect.success(world:pcsh({ "allow", "write", "~/lock" }))
      local script = "import os, sys; os.open(sys.argv[1], os.O_CREAT | os.O_EXCL | os.O_WRONLY)"
      local open = { "python3", "-c", script, world.home .. "/lock" }
      expect.success(world:run(open))
      expect.mentions(expect.failure(world:run(open)).stderr, "FileExistsError")
    end)
  end)

  it("with a wildcard passes over the stores that it doesn't name, and pcsh's files", function()
    local note = files.write(world.home .. "/notes/a", "note")
    local key = files.write(world.home .. "/.ssh/id", "key")
    local token = files.write(world.home .. "/.config/gh/hosts.yml", "token")
    files.link(world.home .. "/notes/planted", "/proc")
    policy.rules(world, { allow_read = { "~/*", "~/*/*", "~/.config/*", "~/.local/share/*/**" } })
    assert.equal("note", world:run({ "cat", note, key, token }).stdout)
    policy.rules(world, { allow_read = { "~/.ssh/*" } })
    expect.output("key", world:run({ "cat", key }))
    policy.rules(world, { allow_read = { "/*" } })
    expect.refusal(world:run({ "true" }), "never shared")
  end)

  it("for a credential store's sockets shows those, and not its keys", function()
    local key = files.write(world.home .. "/.gnupg/key", "key")
    local socket, server = world.home .. "/.gnupg/S", world:own(uv.new_pipe())
    assert(server:bind(socket))
    assert(server:listen(1, function() end))
    local flags = { flags = { "--allow-socket", world.home .. "/.gnupg" } }
    local connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    expect.success(world:run({ "python3", "-c", connect, socket }, flags))
    expect.failure(world:run({ "cat", key }, flags))
    local note = files.write(world.home .. "/notes/a", "note")
    policy.rules(world, { allow_sockets = { "~", "~/.gnupg/*" } })
    expect.success(world:run({ "python3", "-c", connect, socket }))
    assert.equal("", world:run({ "cat", key, note }).stdout)
  end)

  it("follows no link in a folder that a later rule makes writable", function()
    local present = files.write(world.home .. "/elsewhere/present", "old")
    files.link(files.mkdir(world.home .. "/data") .. "/link", world.home .. "/elsewhere")
    policy.rules(world, { allow_write = { "~/data/link/present", "~/data/link/missing" } })
    local script = "cd ~; printf new >elsewhere/present; echo >elsewhere/missing"
    world:sh(script, { flags = { "--allow-write", "~/data" } })
    assert.same(
      { "old", { "present" } },
      { files.read(present), files.list(world.home .. "/elsewhere") }
    )
    expect.success(world:sh(script))
    assert.equal("new", files.read(present))
  end)

  it("says so when it is left out for a link, unless it would add nothing", function()
    local notes = files.mkdir(world.home .. "/notes")
    files.link(world.project .. "/out", notes)
    files.link(world.project .. "/in", files.mkdir(world.project .. "/src"))
    policy.rules(world, { allow_read = { "out/**", "ou?", "in", "absent" } })
    local first = world:run({ "true" })
    expect.one_line(first.stderr)
    expect.mentions(first.stderr, '"out/**" is left out')
    expect.omits(first.stderr, notes)
    assert.equal("", world:run({ "true" }).stderr)
    expect.mentions(expect.success(world:pcsh({ "policy" })), '"out/**" is left out')
    policy.rules(world, { allow_read = { "~/notes" } })
    expect.omits(expect.success(world:pcsh({ "policy" })), "left out")
  end)

  it("is only left out if a link leads it to the whole host, or to a store's name", function()
    local link = files.link(files.mkdir(world.home .. "/other") .. "/out", "/")
    files.link(world.home .. "/other/config", files.mkdir(world.home .. "/.config"))
    files.mkdir(world.home .. "/.config/gh")
    policy.rules(world, { allow_write = { link, "~/other/config/gh" } })
    expect.output("ran\n", world:run({ "echo", "ran" }))
    assert.equal("ask", (policy.check(world, "write", "~/.config/gh/hosts.yml")))
  end)

  it("with a wildcard leaves root's secrets hidden #root_only", function()
    policy.rules(world, { allow_read = { "/etc/sha*" } })
    assert.equal("ask", (policy.check(world, "read", "/etc/shadow")))
    policy.rules(world, { allow_read = { "/etc/*/*" } })
    assert.equal("ask", (policy.check(world, "read", "/etc/security/opasswd")))
    policy.rules(world, { allow_read = { "/etc/shadow" } })
    assert.equal("allow", (policy.check(world, "read", "/etc/shadow")))
  end)

  it("makes a new folder's parents, and spares a file, where HOME is a link", function()
    local options = { env = { HOME = files.link(world.root .. "/link", world.home) } }
    local shared = files.mkdir(world.home .. "/shared")
    policy.rules(world, {
      allow_write = { "~/out/logs", "~/shared" },
      deny_write = { "~/shared/*.db", "!~/shared/keep.db", "!" .. options.env.HOME .. "/*/b*" },
    })
    expect.success(world:sh("mkdir -p ~/out/logs && echo hi >~/out/logs/x", options))
    assert.equal("hi\n", files.read(world.home .. "/out/logs/x"))
    world:sh("cd ~/shared; touch a.db b.db keep.db", options)
    assert.same({ "b.db", "keep.db" }, files.list(shared))
  end)

  it("that takes a file off the quiet list holds where HOME is a link", function()
    local options = { env = { HOME = files.link(world.root .. "/link", world.home) } }
    files.write(world.home .. "/.npmrc", "")
    policy.rules(world, { quiet = { "!~/.npmrc" } })
    expect.mentions(policy.prompt(policy.attend(world, "cat ~/.npmrc", options), "n"), ".npmrc")
  end)

  it("shows Homebrew on PATH to a user whose home is not in /home #root_only", function()
    local install = [[
      brew=/home/linuxbrew/.linuxbrew
      mount -t tmpfs none /home && mkdir -p $brew/bin /home/ada &&
      mkdir $brew/Cellar && cp /bin/cat $brew/bin/tool && echo hush >/home/ada/notes &&
      PATH=$brew/bin:/home/ada:$PATH exec "$@"]]
    local options = { via = { "unshare", "--mount", "sh", "-c", install, "sh" } }
    expect.success(world:run({ "tool", "/dev/null" }, options))
    assert.equal("", expect.failure(world:run({ "tool", "/home/ada/notes" }, options)).stdout)
  end)

  it("for a device that every sandbox has leaves that working", function()
    policy.rules(
      world,
      { allow_write = { "/dev/null", "/dev/stdout" }, allow_read = { "/dev/zero" } }
    )
    expect.output("1\n", world:sh("echo >/dev/null && head -c1 /dev/zero | wc -c >/dev/stdout"))
  end)

  it("that leaves no /tmp to write in is warned of", function()
    policy.rules(world, { allow_read = { "/tmp" } })
    expect.mentions(expect.success(world:pcsh({ "policy" })), "makes /tmp read-only")
  end)

  it("for all in a folder lifts its questions, as one for the folder does", function()
    files.mkdir(world.project .. "/.vscode")
    expect.failure(world:sh("echo >.vscode/tasks.json"))
    policy.rules(world, { allow_write = { ".vscode/**" } })
    expect.success(world:sh("echo >.vscode/tasks.json"))
  end)

  it("for a folder leaves a question beneath it that is no older, and lifts one above", function()
    local ask = { "docs/", "src/schema.sql", "*.lock" }
    policy.rules(world, { allow_write = { "src", "docs/drafts" }, ask_write = ask })
    local function verdict(name)
      files.mkdir(world.project .. "/" .. name:match("^(.*)/"))
      local is_written = world:run({ "touch", name }).code == 0
      return policy.check(world, "write", name) .. (is_written and " written" or "")
    end
    assert.same({ "ask", "ask" }, { verdict("src/schema.sql"), verdict("src/a.lock") })
    assert.same({ "ask", "allow written" }, { verdict("docs/a"), verdict("docs/drafts/a") })
    expect.success(world:pcsh({ "allow", "write", "src" }))
    assert.equal("allow written", verdict("src/schema.sql"))
  end)

  it("that asks by a bare name spares the dependencies' folders of that name", function()
    policy.rules(world, { ask_write = { "migrations/" } })
    local script = 'mkdir -p "$1/migrations" && touch "$1/migrations/a"'
    expect.success(world:sh(script, { args = { "venv/site-packages/django" } }))
    expect.failure(world:sh(script, { args = { "app" } }))
  end)

  it("that denies at any depth holds in every share beneath its top", function()
    files.mkdir(world.home .. "/other")
    files.mkdir(world.project .. "/src")
    local rules = { allow_write = { "src", "~/other", replace = true } }
    rules.deny_write = { "~/**/token", ".env", replace = true }
    policy.rules(world, rules)
    expect.success(world:sh("touch ~/other/a src/a"))
    expect.failure(world:sh("touch ~/other/token"))
    expect.failure(world:sh("touch src/.env"))
    local linked = { env = { HOME = files.link(world.root .. "/link", world.home) } }
    expect.success(world:sh("touch ~/other/b", linked))
    expect.failure(world:sh("touch ~/other/token", linked))
  end)

  it("that makes a folder of the user's quiet doesn't keep the writes to it inside", function()
    files.mkdir(world.home .. "/notes")
    policy.rules(world, { quiet = { "~/notes" } })
    expect.mentions(
      expect.failure(world:sh("mkdir -p ~/notes && echo >~/notes/a")).stderr,
      "blocked"
    )
  end)

  it("for tools' leavings doesn't take in a home or a project that lies among them", function()
    local top = files.mkdir(world.root .. "/__pycache__")
    local secret = files.write(top .. "/home/notes", "hush")
    local options = { env = { HOME = top .. "/home" }, cwd = files.mkdir(top .. "/home/app") }
    expect.mentions(world:run({ "cat", secret }, options).stderr, "blocked: read " .. secret)
    policy.rules(world, { quiet = { world.root } })
    files.write(world.home .. "/notes", "hush")
    local terminal = policy.attend(world, "cat ~/notes")
    policy.prompt(terminal, "s")
    expect.mentions(expect.success(terminal:wait()), "hush")
  end)

  it("for tools' leavings holds beside a project that lies among them", function()
    files.write(world.home .. "/.cache/pip/old", "")
    local options = { cwd = files.mkdir(world.home .. "/.cache/builds/app") }
    expect.success(world:sh("mkdir -p ~/.cache/pip && echo >~/.cache/pip/new", options))
  end)

  it("that asks about the folder of a repository leaves git's questions at its grant", function()
    world:git({ "init", "-q" })
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    local options = { cwd = world.home .. "/tree" }
    world:git({ "worktree", "add", "-q", options.cwd })
    policy.rules(world, { ask_write = { "~/*" } })
    expect.exit(0, world:pcsh({ "allow", "write", world.project }, options))
    local check = { "policy", "check", "write", world.project .. "/.git/config" }
    expect.mentions(world:pcsh(check, options).stdout, "ask")
    local global = files.write(world.home .. "/dotfiles/gitconfig", "")
    os.remove(world.home .. "/.gitconfig")
    files.link(world.home .. "/.gitconfig", global)
    expect.exit(0, world:pcsh({ "allow", "write", "~/dotfiles" }))
    assert.equal("ask", (policy.check(world, "write", global)))
    files.write(global, "[include]\npath = ~/shared/work")
    files.link(world.home .. "/shared/work", files.write(world.home .. "/dotfiles/work", ""))
    expect.exit(0, world:pcsh({ "allow", "write", "~/shared" }))
    expect.failure(world:sh("unlink ~/shared/work"))
  end)

  it("that asks about a folder leaves the question on a config that was moved there", function()
    policy.rules(world, { ask_write = { "~/*" } })
    local moved = files.write(world.home .. "/moved/gitconfig", "")
    local options = { env = { GIT_CONFIG_GLOBAL = moved } }
    expect.exit(0, world:pcsh({ "allow", "write", "~/moved" }, options))
    expect.failure(world:sh("echo >>~/moved/gitconfig", options))
  end)

  it("that asks outside the project is lifted by a grant, also beside a flag", function()
    local file = files.write(world.home .. "/a.db", "")
    files.mkdir(world.home .. "/shared")
    local asking = { "~/*.db", "~/shared/*", "!~/shared/*/" }
    policy.rules(world, { allow_write = { "~/shared" }, ask_write = asking })
    local options = { flags = { "--allow-write", file } }
    for _, target in ipairs({ file, world.home .. "/shared/new" }) do
      options.args = { target }
      expect.failure(world:sh('echo >>"$1"', options))
      expect.exit(0, world:pcsh({ "allow", "write", target }))
      expect.success(world:sh('echo >>"$1"', options))
    end
  end)

  it("that denies at any depth in home guards what a link at its top leads to", function()
    files.link(world.home .. "/token", files.write(world.project .. "/real", "old"))
    expect.success(world:sh("echo >>real"))
    policy.rules(world, { deny_write = { "~/**/token" } })
    expect.failure(world:sh("echo >>real"))
  end)

  it("that asks about a folder is lifted by its grant, after one of a file in it", function()
    local docs = files.mkdir(world.home .. "/shared/docs")
    policy.rules(world, { allow_write = { "~/shared" }, ask_write = { "~/shared/docs/" } })
    expect.exit(0, world:pcsh({ "allow", "write", docs .. "/a" }))
    assert.equal("ask", (policy.check(world, "write", docs .. "/b")))
    expect.exit(0, world:pcsh({ "allow", "write", docs }))
    expect.success(world:sh("touch ~/shared/docs/b"))
  end)

  it("that denies a folder comes with advice that works where HOME is a link", function()
    local options = { env = { HOME = files.link(world.root .. "/link", world.home) } }
    local folder = files.mkdir(world.home .. "/shared/keys")
    policy.rules(world, { allow_write = { "~/shared" }, deny_write = { "~/shared/keys/" } })
    expect.mentions(world:sh("touch ~/shared/keys/a", options).stderr, '"!' .. folder .. '"')
  end)

  it("is not asked for where an image has its own /var", function()
    local image = require("support.images").busybox(world.root .. "/image")
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    expect.success(world:sh("mkdir -p /var/log && echo >/var/log/own", { on = "box" }))
    expect.success(world:pcsh({ "policy", "check", "write", "/var/log", "--machine", "box" }))
  end)

  it("that denies a file which is shared by itself is named", function()
    local notes = files.write(world.home .. "/notes.txt", "old")
    policy.rules(world, { allow_write = { "~/notes.txt" }, deny_write = { "~/*.txt" } })
    expect.mentions(expect.failure(world:sh("echo new >>~/notes.txt")).stderr, "deny_write ~/*.txt")
    expect.mentions(expect.failure(world:sh("rm -f ~/notes.txt")).stderr, "deny_write ~/*.txt")
    assert.equal("old", files.read(notes))
  end)

  it("that allows git's config holds in a linked work tree", function()
    local linked = { cwd = world.home .. "/linked" }
    world:git({ "init", "-q" })
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "worktree", "add", "-q", linked.cwd })
    expect.failure(world:run({ "git", "config", "a.b", "c" }, linked))
    policy.json(world, { filesystem = { allowGitConfig = true } })
    expect.success(world:run({ "git", "config", "a.b", "c" }, linked))
  end)

  it("can be lifted by following the advice, for a deep file and for a link", function()
    files.write(world.project .. "/secrets/a/b", "")
    files.link(world.project .. "/.env", files.write(world.project .. "/.env.local", ""))
    for _, name in ipairs({ "secrets/a/b", ".env" }) do
      local lines, result = { "secrets/**" }, nil
      for _ = 1, 3 do
        policy.rules(world, { deny_write = lines })
        result = world:sh('echo >>"$1"', { args = { name } })
        for line in result.stderr:gmatch('"(!%./[^"]*)"') do
          lines[#lines + 1] = line
        end
      end
      expect.success(result)
    end
  end)

  it("for what tools look for doesn't swallow a write beside the project", function()
    local project = { cwd = files.mkdir(world.home .. "/code/app") }
    files.write(project.cwd .. "/pyproject.toml", "text")
    local result = expect.failure(world:sh("mv pyproject.toml ..", project))
    expect.mentions(result.stderr, "blocked: write")
    assert.equal("text", files.read(project.cwd .. "/pyproject.toml"))
  end)

  it("is needed for a new folder's file in a folder of the host's, as `check` says", function()
    files.mkdir(world.home .. "/notes")
    assert.equal("ask", (policy.check(world, "write", "~/notes/new/file")))
    expect.failure(world:sh("mkdir -p ~/notes/new && echo >~/notes/new/file"))
    assert.equal("allow", (policy.check(world, "write", "~/other/new/file")))
  end)
end)
