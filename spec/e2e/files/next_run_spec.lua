local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")

describe("what a command leaves for later", function()
  local world = World.per_spec()

  before_each(function()
    world:git({ "init", "-q" })
  end)

  -- Refused unattended, and written once that very file is allowed.
  local function expect_asked(name)
    local target = world.project .. "/" .. name
    local script = 'mkdir -p "${0%/*}"; echo "# text" >>"$0"'
    local result = expect.failure(world:run({ "sh", "-c", script, target }))
    expect.mentions(result.stderr, "blocked: write")
    assert.equal("ask", (policy.check(world, "write", target)))
    expect.exit(0, world:pcsh({ "allow", "write", target }))
    expect.success(world:run({ "sh", "-c", script, target }))
    expect.mentions(files.read(target), "# text")
  end

  it("is no closed folder that hides config or a secret from pcsh #root", function()
    policy.project_json(world, { filesystem = { denyRead = { "vault/key" } } })
    files.write(world.project .. "/vault/key", "")
    files.write(world.project .. "/plain/file", "")
    local script = [[
import os, struct, sys
acl = struct.pack("<I" + "HHi" * 3, 2, 1, 0, -1, 4, 0, -1, 32, 0, -1)
for mode in 0, 0o300, 0o600, 0o2000, acl:
    try:
        if mode is acl: os.setxattr(sys.argv[1], "system.posix_acl_access", acl)
        else: os.chmod(sys.argv[1], mode)
        print(end="closed ")
    except OSError: pass
    os.chmod(sys.argv[1], 0o750)]]
    for _, folder in ipairs({ ".pi", ".git", "vault", "." }) do
      expect.output("", world:run({ "python3", "-ISc", script, folder }))
    end
    expect.output(("closed "):rep(4), world:run({ "python3", "-ISc", script, "plain" }))
  end)

  for _, file in ipairs({
    "project/.pi/sandbox.json",
    "project/.git/config",
    ".config/pcsh/init.lua",
    ".pi/agent/sandbox.json",
  }) do
    it("is no run without " .. file .. ", if its folder was closed all the same", function()
      local folder = files.mkdir((world.home .. "/" .. file):match("^(.*)/"))
      expect.success(world:host({ "chmod", "0", folder }))
      local result = world:run({ "true" })
      expect.success(world:host({ "chmod", "700", folder }))
      expect.refusal(result, "closed folder", "chmod u+rx " .. folder .. "`")
      expect.success(world:run({ "true" }))
    end)
  end

  it("is no closed folder that moves the project, or keeps a machine from being stopped", function()
    local inner = { on = "dev", cwd = files.mkdir(world.project .. "/inner") }
    for _, folder in ipairs({ ".git", "../.pi" }) do
      expect.success(world:run({ "mkdir", "-m", "0", folder }, inner))
      expect.refusal(world:run({ "true" }, inner), "closed folder")
      expect.success(world:pcsh({ "stop", "dev" }, { cwd = inner.cwd }))
      expect.success(world:host({ "rmdir", folder }, { cwd = inner.cwd }))
    end
  end)

  it("is no closed .git that goes again, and takes the project's rules with it", function()
    policy.project_json(world, { filesystem = { denyWrite = { "kept" } } })
    local inner = { cwd = files.mkdir(world.project .. "/inner") }
    expect.success(world:host({ "mkdir", "-m", "0", ".git" }, inner))
    config.user(world, 'os.remove(".git")')
    expect.refusal(world:run({ "touch", "kept" }, inner), "closed folder")
    expect.success(world:run({ "touch", "other" }, inner))
  end)

  it("is no closed folder that turns the project's checks off", function()
    config.project(
      world,
      [[pcsh.sandbox("web", {})
      pcsh.check("keep", function(it) return it.action == "remove" and "it is needed" end)]]
    )
    expect.success(world:run({ "mkdir", "-m", "0", ".pi" }, { on = "web" }))
    expect.refusal(world:pcsh({ "remove", "web", "--force" }), "it is needed")
    expect.success(world:pcsh({ "stop", "web" }))
    assert(os.remove(world.project .. "/.pi"))
  end)

  it("is no link named ** that leads a rule for its folder elsewhere", function()
    local other = files.mkdir(world.home .. "/other")
    files.mkdir(world.home .. "/work")
    policy.rules(world, { allow_write = { "~/work/**" } })
    expect.success(world:sh("ln -s ~/other ~/work/'**'"))
    world:sh("touch ~/other/file", { flags = { "--no-ask" } })
    assert.same({}, files.list(other))
    expect.success(world:sh("touch ~/work/file"))
    assert.is_true(files.exists(world.home .. "/work/file"))
  end)

  it("is no module of the user's that a link leads to, in any shared folder", function()
    local module = files.write(world.home .. "/dotfiles/rules.lua", "")
    policy.rules(world, { allow_write = { "~/dotfiles" } })
    files.link(world.home .. "/.config/pcsh/lua/rules.lua", module)
    for _, cwd in ipairs({ world.project, world.home }) do
      expect.failure(world:run({ "touch", module }, { cwd = cwd }))
      expect.success(world:run({ "touch", module .. ".new" }, { cwd = cwd }))
    end
    local moved = { env = { XDG_CONFIG_HOME = world.root }, cwd = world.home .. "/dotfiles" }
    expect.failure(world:run({ "touch", module }, moved))
    local team = files.mkdir(world.home .. "/dotfiles/team/.git"):match("^(.*)/")
    files.link(world.home .. "/.config/pcsh/team", team)
    for number = 1, 500 do
      files.mkdir(team .. "/.git/" .. number)
    end
    files.link(world.home .. "/.config/pcsh/lua/a/b/c/deep.lua", module .. ".new")
    expect.failure(world:run({ "touch", module .. ".new" }))
    expect.failure(world:run({ "touch", team .. "/rules.lua" }))
  end)

  it("is no config at the usual place, while a variable names another", function()
    local env =
      { XDG_CONFIG_HOME = files.mkdir(world.root .. "/moved"), PI_CODING_AGENT_DIR = "~/pi" }
    local options = { env = env, flags = { "--allow-write", world.home } }
    for _, name in ipairs({ "/.config/pcsh/init.lua", "/.pi/agent/sandbox.json" }) do
      expect.failure(world:run({ "touch", files.write(world.home .. name, "") }, options))
    end
    expect.success(world:run({ "touch", world.home .. "/.pi/agent/other" }, options))
  end)

  it("is no script that a hook links to from a folder that can't be listed", function()
    files.write(world.project .. "/scripts/check", "")
    files.link(world.project .. "/.git/hooks/pre-commit", "../../scripts/check")
    expect.success(world:host({ "chmod", "300", ".git/hooks" }))
    expect.mentions(
      expect.failure(world:sh("echo >>scripts/check")).stderr,
      "chmod u+rx " .. world.project
    )
    expect.success(world:host({ "chmod", "700", ".git/hooks" }))
    expect.success(world:sh("echo >>scripts/other"))
  end)

  it("is no HEAD that would make the project's top a repository", function()
    expect_asked("HEAD")
    expect.success(world:sh("mkdir docs && touch docs/HEAD"))
  end)

  it("is no hold on the file that the host's git is about to make its config", function()
    local lock = files.write(world.project .. "/.git/config.lock", "git's")
    for _, script in ipairs({ 'echo >>"$1"', 'ln "$1" kept', 'echo >mine; mv mine "$1"' }) do
      local result = expect.failure(world:sh(script, { args = { lock } }))
      expect.mentions(result.stderr, "blocked: write " .. world.project .. "/.git/config (")
    end
    assert.equal("git's", files.read(lock))
    os.remove(lock)
    expect.exit(0, world:pcsh({ "allow", "write", ".git/config" }))
    expect.success(world:run({ "git", "config", "user.name", "Ada" }))
  end)

  it("may be a lock of its own, so that a checkout only does without tracking", function()
    world:git({ "commit", "-q", "--allow-empty", "-m", "first" })
    world:git({ "branch", "base" })
    expect.success(world:run({ "git", "checkout", "-qb", "topic", "--track", "base" }))
    assert.equal("ref: refs/heads/topic\n", files.read(world.project .. "/.git/HEAD"))
    assert.is_false(files.exists(world.project .. "/.git/config.lock"))
  end)

  it("is no hold on the lock of a linked config, whatever its name, but on any other", function()
    files.link(world.home .. "/.gitconfig", files.write(world.project .. "/git.symlink", ""))
    policy.rules(world, { ask_write = { "Gemfile" } })
    for _, name in ipairs({ "git.symlink.lock", "Gemfile.lock" }) do
      files.write(world.project .. "/" .. name, "")
    end
    expect.failure(world:run({ "ln", "git.symlink.lock", "kept" }))
    expect.failure(world:run({ "rm", "git.symlink.lock" }))
    expect.success(world:run({ "ln", "Gemfile.lock", "kept" }))
  end)

  it("is no module in a project that the user's modules link to", function()
    files.link(world.home .. "/.config/pcsh/lua/my/dots", world.project)
    expect.failure(world:sh("echo >rules.lua"))
  end)

  it("is no link in .git, through which the host's git would write", function()
    for _, script in ipairs({
      "ln -s ../victim .git/COMMIT_EDITMSG",
      "ln -s ../victim .git/tABCDEF",
      "mkdir logs; ln -s ../../victim logs/HEAD; mv logs .git",
    }) do
      expect.mentions(expect.failure(world:sh(script)).stderr, "links in .git", "on the host")
    end
    expect.success(world:sh("echo text >.git/COMMIT_EDITMSG && ln -s .git/HEAD link"))
  end)

  it("may be git's own trial of a link, once it may write that config", function()
    files.mkdir(world.project .. "/sub")
    expect.exit(0, world:pcsh({ "allow", "write", "sub/.git/config" }))
    expect.success(world:run({ "git", "init", "-q", "--template=", "sub" }))
    expect.omits(files.read(world.project .. "/sub/.git/config"), "symlinks")
  end)

  it("may be that trial under a wildcard too, and no file that is named like it", function()
    policy.rules(world, { ask_write = { "*.sh", "!./config", "!**/.git/config*" } })
    expect.success(world:sh("git init -q sub && ! git -C sub config core.symlinks"))
    expect.failure(world:sh("echo >test.sh"))
  end)

  it("is nothing in .git at all if that is denied, and git still reads", function()
    world:git({ "commit", "-q", "--allow-empty", "-m", "first" })
    policy.rules(world, { deny_write = { ".git/" } })
    expect.failure(world:sh("echo >.git/index"))
    expect.output("?? a\nfirst\n", world:sh("touch a; git status -s && git log --format=%s"))
  end)

  it("is no extension for a Pi that starts in a subfolder", function()
    expect_asked("pkg/.pi/extensions/new.ts")
    expect_asked("node_modules/.pi/.git/config")
    expect.success(
      world:sh("mkdir -p node_modules/a/.pi && touch node_modules/a/.pi/settings.json")
    )
  end)

  it("is no config of Mercurial, Jujutsu or direnv", function()
    expect_asked(".hg/hgrc")
    expect_asked(".hg/sharedpath")
    expect_asked(".jj/repo/config.toml")
    expect_asked(".envrc.local")
    expect_asked(".helix/languages.toml")
    expect.success(world:sh("mkdir -p .hg/store .jj/repo && touch .hg/store/a .jj/repo/a .envrc"))
  end)

  it("is no included config in .git, and no link on the way to a guarded file", function()
    world:git({ "config", "include.path", "config.local" })
    files.write(world.project .. "/real/mcp.json", "")
    files.link(world.project .. "/shared", "real")
    files.link(world.project .. "/.mcp.json", "shared/mcp.json")
    expect.failure(world:sh("echo >.git/config.local"))
    expect.failure(world:sh("rm shared"))
    expect.success(world:sh("echo >.git/other && echo >shared/other"))
  end)

  it("is no link at a granted name that makes the rules too long", function()
    expect.exit(0, world:pcsh({ "allow", "write", "build" }))
    os.remove(world.project .. "/build")
    files.link(world.project .. "/build", ("d/"):rep(70))
    expect.success(world:sh("echo >plain"))
  end)

  it("is no link that lends an exception to a guarded file", function()
    expect.success(world:sh("ln -s .env .env.example && ln -s tls.key .env.sample"))
    for _, name in ipairs({ ".env", "tls.key", ".env.example" }) do
      expect.failure(world:sh('echo >"$1"', { args = { name } }))
    end
    expect.success(world:sh("rm .env.example && echo >.env.example"))
  end)

  it("may be a repository, with its links, in a folder that was granted", function()
    files.mkdir(world.project .. "/vendor")
    local script = "git init -q vendor/new && ! git -C vendor/new config core.symlinks"
    expect.exit(128, world:sh(script))
    expect.success(world:sh(script, { flags = { "--allow-write", "vendor" } }))
  end)

  it("is no script that a hook links to", function()
    files.write(world.project .. "/scripts/check", "#!/bin/sh\n")
    files.link(world.project .. "/.git/hooks/pre-commit", "../../scripts/check")
    expect.success(world:sh("touch scripts/other"))
    expect_asked("scripts/check")
  end)

  it("is no link on a hook's way, also from a project below the work tree's top", function()
    local part = { cwd = world.project .. "/part" }
    files.write(part.cwd .. "/pcsh.lua", "")
    files.write(part.cwd .. "/check.sh", "")
    files.link(part.cwd .. "/hook", "check.sh")
    expect.exit(0, world:pcsh({ "trust" }, part))
    expect.success(world:sh("touch check.sh && ln -sf check.sh hook", part))
    files.link(world.project .. "/.git/hooks/pre-commit", "../../part/hook")
    expect.failure(world:sh("touch check.sh || rm hook", part))
  end)

  it("is no template among the hooks, unless a hook links to it", function()
    for _, name in ipairs({ "check.sample", "docs.url" }) do
      expect.success(world:sh("echo >.git/hooks/" .. name))
      files.link(world.project .. "/.git/hooks/pre-commit", name)
      expect_asked(".git/hooks/" .. name)
      os.remove(world.project .. "/.git/hooks/pre-commit")
    end
  end)

  it("may be a package that a hook links to, or any file under an empty hooksPath", function()
    files.write(world.project .. "/node_modules/tool/hook", "")
    files.link(world.project .. "/.git/hooks/pre-commit", "../../node_modules/tool/hook")
    files.link(world.project .. "/alias", files.write(world.project .. "/notes", ""))
    world:git({ "config", "core.hooksPath", "" })
    expect.success(world:sh("rm -r node_modules && touch notes"))
  end)

  it("is no hook in the folder that the user's own config names", function()
    files.write(world.home .. "/.gitconfig", "[core]\nhooksPath = .githooks\n")
    files.mkdir(world.project .. "/.githooks")
    expect_asked(".githooks/pre-commit")
    expect.failure(world:sh("touch .githooks/pre-push"))
  end)

  it("is no hook in an optional folder, nor a script that a hook's command starts with", function()
    files.mkdir(world.project .. "/.githooks")
    files.write(world.project .. "/tools/check", "")
    expect.success(world:sh("touch .githooks/a tools/check"))
    world:git({ "config", "core.hooksPath", ":(optional).githooks" })
    world:git({ "config", "hook.lint.command", "./tools/check --staged tools/data" })
    expect.failure(world:sh("touch .githooks/pre-commit"))
    expect.failure(world:sh("mkdir ':(optional).githooks' && touch :*/pre-commit"))
    expect_asked("tools/check")
    expect.success(world:sh("touch tools/data"))
  end)

  it("is no hook in the folder that a work tree's own config names", function()
    world:git({ "config", "extensions.worktreeConfig", "true" })
    world:git({ "config", "--worktree", "core.hooksPath", ".githooks" })
    files.mkdir(world.project .. "/.githooks")
    expect_asked(".githooks/pre-commit")
  end)

  it("is no hook in the folder that an included config names", function()
    files.write(world.project .. "/.git/more", "[core]\nhooksPath = .githooks\n")
    world:git({ "config", "include.path", "more" })
    expect_asked(".githooks/pre-commit")
  end)

  it("is no hook of a linked work tree, also from a project below its top", function()
    local top = world.home .. "/linked"
    local part = { cwd = top .. "/part" }
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "config", "extensions.worktreeConfig", "true" })
    world:git({ "worktree", "add", "-q", top })
    files.write(part.cwd .. "/pcsh.lua", "")
    expect.exit(0, world:pcsh({ "trust" }, part))
    expect.success(world:sh("mkdir hooks shared && touch hooks/a shared/a", part))
    world:git({ "config", "core.hooksPath", "part/shared" })
    world:git({ "config", "--worktree", "core.hooksPath", "part/hooks" }, part)
    expect.failure(world:sh("touch hooks/pre-commit || touch shared/pre-commit", part))
  end)

  it("is no hook of a work tree that lies in the project", function()
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "worktree", "add", "-q", "trees/a" })
    world:git({ "config", "core.hooksPath", "hooks" })
    files.mkdir(world.project .. "/trees/a/hooks")
    expect.success(world:sh("touch trees/a/other"))
    expect_asked("trees/a/hooks/pre-commit")
  end)

  it("is no hook in the folder that a config names which a variable names", function()
    local named = files.write(world.home .. "/work.gitconfig", "[core]\nhooksPath = hooks\n")
    expect.success(world:sh("mkdir hooks && touch hooks/a"))
    for _, variable in ipairs({ "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM" }) do
      expect.failure(world:sh("touch hooks/pre-commit", { env = { [variable] = named } }))
    end
  end)

  it("is no file that a long config includes at its end, by a name with a quote", function()
    local file = world.project .. "/.git/config"
    files.write(file, files.read(file) .. ('[branch "b"]\n\tremote = origin\n'):rep(5000))
    world:git({ "config", "include.path", '../team "a".gitconfig' })
    expect_asked('team "a".gitconfig')
  end)

  it("is no file that git's config includes, or is a link to", function()
    world:git({ "config", "include.path", "../team.gitconfig" })
    expect_asked("team.gitconfig")
    files.link(world.home .. "/.gitconfig", files.write(world.project .. "/gitconfig", ""))
    expect_asked("gitconfig")
  end)

  it("is no hook or setting of a repository that is kept apart, once that is allowed", function()
    local apart = world.home .. "/app.git"
    world:git({ "init", "-q", "--separate-git-dir", apart })
    expect.exit(0, world:pcsh({ "allow", "write", apart }))
    expect.success(world:sh("touch new && git add new"))
    expect.failure(world:sh("touch ~/app.git/hooks/pre-commit"))
    expect.failure(world:sh("git config core.fsmonitor planted"))
    local inside = { cwd = apart .. "/tree" }
    files.write(inside.cwd .. "/.git", "gitdir: ..\n")
    expect.exit(0, world:pcsh({ "allow", "write", apart }, inside))
    expect.success(world:sh("touch ../description", inside))
    expect.failure(world:sh("touch ../hooks/pre-commit", inside))
  end)

  it("may be a link in a work tree that lies inside its repository, but not beside it", function()
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    local bare = world.home .. "/app.git"
    local inside = { cwd = bare .. "/main" }
    world:git({ "clone", "-q", "--bare", ".", bare })
    world:git({ "-C", bare, "worktree", "add", "-q", "main" })
    expect.success(world:sh("ln -s a link && mkdir -p sub/.git", inside))
    for _, name in ipairs({ "../COMMIT_EDITMSG", "sub/.git/COMMIT_EDITMSG" }) do
      expect.mentions(expect.failure(world:sh("ln -s a " .. name, inside)).stderr, "links in .git")
    end
  end)

  it("is no hook or setting of a repository that a .git file names", function()
    assert(os.rename(world.project .. "/.git", world.project .. "/.bare"))
    files.write(world.project .. "/.git", "gitdir: ./.bare\n")
    expect.failure(world:sh("touch .bare/hooks/pre-commit"))
    expect.success(world:sh("touch .bare/description"))
    expect_asked(".bare/config")
    world:git({ "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "worktree", "add", "-q", "--detach", world.home .. "/other", "HEAD" })
    assert.equal("", expect.success(world:sh("git worktree prune --dry-run --verbose 2>&1")))
  end)

  it("is no change to the trusted config of a project inside this one", function()
    local nested = files.write(world.project .. "/part/pcsh.lua", "")
    expect.success(world:sh("cp -r part copy && rm -r copy"))
    expect.exit(0, world:pcsh({ "trust" }, { cwd = world.project .. "/part" }))
    expect.failure(world:sh("rm part/pcsh.lua || mv part other"))
    expect.success(world:host({ "chmod", "0", "part" }))
    expect.failure(world:sh("chmod 755 part && rm part/pcsh.lua"))
    assert.is_true(files.exists(nested))
    expect_asked("part/pcsh.lua")
  end)

  it("is no file or link that the user's own config leads to, by however many links", function()
    local own, project = world.home .. "/.config/pcsh", world.project
    files.write(project .. "/v1/init.lua", "")
    files.link(project .. "/current", "v1")
    files.link(own .. "/init.lua", project .. "/current/init.lua")
    files.link(own .. "/extra.lua", files.write(project .. "/extra.lua", ""))
    files.link(project .. "/modules/m.lua", files.write(project .. "/lib/m.lua", ""))
    files.link(own .. "/lua", project .. "/modules")
    files.link(own .. "/shortcut", project)
    for _, name in ipairs({ "current", "v1/init.lua", "extra.lua", "lib/m.lua" }) do
      expect.failure(world:run({ "rm", name }))
    end
    expect.success(world:sh("echo >v1/notes && echo >lib/other.lua"))
  end)

  it("is no config in node_modules, and no hook under a subsection's hooksPath", function()
    world:git({ "config", "include.path", "../node_modules/team/gitconfig" })
    world:git({ "config", "my-tool.x.path", "../other" })
    world:git({ "config", "core.x.hooksPath", "other" })
    files.mkdir(world.project .. "/node_modules/team")
    expect.failure(world:sh("echo >node_modules/team/gitconfig"))
    expect.success(world:sh("echo >node_modules/team/index.js && mkdir other && echo >other/x"))
  end)

  it("is no link to a store from a folder that happens to have its last name", function()
    local token = files.write(world.home .. "/.config/gh/hosts.yml", "token")
    local link = files.link(world.home .. "/gh/lib/dist", world.home .. "/.config/gh")
    local function read(rule)
      return world:run({ "cat", token }, { flags = { "--allow-read", rule } })
    end
    expect.failure(read(link))
    expect.output("token", read(world.home .. "/.config/gh"))
  end)

  it("is no link that leads another project's rule to home or to a key", function()
    local key = files.write(world.home .. "/.ssh/id", "key")
    local notes = files.write(world.home .. "/notes/text", "notes")
    local other = { cwd = files.mkdir(world.home .. "/other") }
    local function read_through(folder, file)
      expect.success(world:run({ "ln", "-sfn", folder, "dist" }))
      return world:run({ "cat", file }, other)
    end
    policy.rules(world, { allow_read = { world.project .. "/dist" }, deny_read = { "~/.ssh" } })
    expect.output("notes", read_through(world.home .. "/notes", notes))
    expect.failure(read_through(world.home .. "/.ssh", key))
    expect.failure(read_through(key, key))
    expect.failure(read_through(world.home, notes))
  end)

  it("leaves a store that is itself a link open to a rule that names it", function()
    files.write(world.home .. "/dotfiles/aws/config", "region")
    files.link(world.home .. "/.aws", "dotfiles/aws")
    config.user(world, 'pcsh.policy({ filesystem = { allow_read = { "~/.aws" } } })')
    expect.output("region", world:sh("cat ~/.aws/config"))
    local store = world.home .. "/.cargo/credentials"
    files.link(store, files.write(store .. ".toml", "token"))
    expect.output("token", world:run({ "cat", store }, { flags = { "--allow-read", store } }))
  end)
end)
