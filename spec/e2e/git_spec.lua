local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

local COMMIT = "echo text >file && git add file && git commit -qm inside"

for _, on in ipairs(World.TARGETS) do
  describe("git, " .. on.label, function()
    local world = World.per_spec()

    before_each(function()
      files.write(world.home .. "/.gitconfig", "[user]\nname = Ada\nemail = ada@example.test\n")
      world:git({ "init", "-q" })
      world:git({ "commit", "-q", "--allow-empty", "-m", "outside" })
    end)

    local function last_commit(cwd)
      return world:git({ "log", "-1", "--format=%an: %s" }, { cwd = cwd })
    end

    it("commits as the user #root", function()
      expect.success(world:sh(COMMIT, { on = on }))
      assert.equal("Ada: inside\n", last_commit(world.project))
    end)

    it("commits in a linked worktree, without seeing the main one's files", function()
      local linked = world.home .. "/linked"
      local draft = files.write(world.project .. "/draft", "secret")
      world:git({ "worktree", "add", "-q", linked })
      expect.success(world:sh(COMMIT, { on = on, cwd = linked }))
      assert.equal("Ada: inside\n", last_commit(linked))
      expect.failure(world:run({ "cat", draft }, { on = on, cwd = linked }))
    end)

    it("prunes the work trees that are gone, and no other", function()
      local first, second = world.home .. "/trees/first", world.home .. "/second"
      for _, linked in ipairs({ first, second, world.home .. "/gone" }) do
        world:git({ "worktree", "add", "-q", linked })
      end
      local draft = files.write(second .. "/draft", "secret")
      expect.success(world:host({ "rm", "-r", world.home .. "/gone" }))
      local prune, gone =
        { "git", "worktree", "prune", "-v" }, world.project .. "/.git/worktrees/gone"
      for _, cwd in ipairs({ world.project, first }) do
        expect.omits(world:run(prune, { on = on, cwd = cwd }).stderr, "first", "second")
        expect.failure(world:run({ "cat", draft }, { on = on, cwd = cwd }))
      end
      -- Removing commondir is asked for, like any change to it.
      assert.truthy(files.read(gone .. "/commondir"))
      expect.success(world:run(prune, { on = on, flags = { "--allow-write", gone } }))
      expect.failure(world:host({ "test", "-e", gone }))
      local listed = world:git({ "worktree", "list" })
      expect.mentions(listed, first, second)
      expect.omits(listed, "gone")
    end)

    it("neither commits nor writes in another work tree, until it is allowed", function()
      local other = world.home .. "/other"
      expect.success(world:sh(COMMIT, { on = on }))
      world:git({ "worktree", "add", "-q", other })
      expect.failure(world:run({ "cat", other .. "/.git" }, { on = on }))
      expect.exit(128, world:run({ "git", "-C", other, "commit", "-am", "emptied" }, { on = on }))
      assert.equal("Ada: inside\n", last_commit(other))

      local edit = { "sh", "-c", 'echo edited >"$0/file" && git -C "$0" commit -qam edited', other }
      expect.mentions(expect.failure(world:run(edit, { on = on })).stderr, "blocked: write")
      expect.success(world:run(edit, { on = on, flags = { "--allow-write", other } }))
      assert.equal("Ada: edited\n", last_commit(other))
    end)

    it("keeps another work tree, and shows the part of it that is allowed", function()
      local other = world.home .. "/other"
      world:git({ "worktree", "add", "-q", other })
      files.write(other .. "/docs/page", "shown")
      local look = { "sh", "-c", 'git worktree prune && cat "$0/docs/page"', other }
      local flags = { "--allow-read", other .. "/docs" }
      assert.equal("shown", expect.success(world:run(look, { on = on, flags = flags })))
      expect.mentions(world:git({ "worktree", "list" }), other)
    end)

    it("leaves nothing in the way once a work tree is removed", function()
      local other = world.home .. "/other"
      world:git({ "worktree", "add", "-q", other })
      expect.success(world:run({ "test", "-L", other .. "/.git" }, { on = on }))
      world:git({ "worktree", "remove", other })
      expect.success(world:run({ "git", "clone", "-q", ".", other }, { on = on }))
    end)

    it("writes in its own home beside a work tree of the host's", function()
      local trees = world.home .. "/trees"
      world:git({ "worktree", "add", "-q", trees .. "/a" })
      expect.success(world:run({ "mkdir", "-p", trees .. "/b" }, { on = on }))
      expect.failure(world:host({ "test", "-e", trees .. "/b" }))
    end)

    it("doesn't take the host's files beside a work tree for its own", function()
      local note = files.write(world.home .. "/papers/note", "kept\n")
      world:git({ "worktree", "add", "-q", world.home .. "/papers/a" })
      local function write(target, flags)
        return world:run({ "sh", "-c", 'echo new >"$0"', target }, { on = on, flags = flags })
      end
      for _, target in ipairs({ note, note .. ".new" }) do
        expect.mentions(expect.failure(write(target)).stderr, "blocked: write")
      end
      expect.success(write(note, { "--allow-write", note }))
      assert.equal("new\n", files.read(note))
    end)

    it("asks for a new folder in a work tree, or beside one that is next to a grant", function()
      local trees, shown = world.home .. "/trees", files.mkdir(world.home .. "/trees/shown")
      world:git({ "worktree", "add", "-q", trees .. "/a" })
      for target, flags in pairs({ ["/a/new"] = {}, ["/new"] = { "--allow-read", shown } }) do
        local result = world:run({ "mkdir", trees .. target }, { on = on, flags = flags })
        expect.mentions(expect.failure(result).stderr, "blocked: write")
      end
      expect.success(world:run({ "mkdir", trees .. "/new" }, { on = on }))
    end)

    it("keeps a work tree in a folder that once led to another", function()
      local outer = world.home .. "/trees/fix"
      world:git({ "worktree", "add", "-q", outer .. "/a" })
      expect.success(world:run({ "true" }, { on = on }))
      world:git({ "worktree", "remove", outer .. "/a" })
      world:git({ "worktree", "add", "-q", outer })
      expect.success(world:run({ "git", "worktree", "prune" }, { on = on }))
      expect.mentions(world:git({ "worktree", "list" }), outer)
    end)

    it("writes in its own /tmp beside a work tree of the host's", function()
      local trees = assert(require("luv").fs_mkdtemp("/tmp/pcsh-trees.XXXXXX"))
      finally(function()
        world:host({ "rm", "-r", trees })
      end)
      world:git({ "worktree", "add", "-q", trees .. "/a" })
      local beside = { "sh", "-c", 'test -L "$0/a/.git" && mkdir -p "$0/b"', trees }
      expect.success(world:run(beside, { on = on }))
      expect.failure(world:host({ "test", "-e", trees .. "/b" }))
    end)

    it("shows no credential, and nothing by a writable config, that git's config names", function()
      local notes, key = world.home .. "/notes", files.write(world.home .. "/.ssh/id", "key")
      local text = "[include]\npath = ~/notes\npath = ~/.ssh/id\npath = ~/.gitconfig\n"
      local config = files.write(world.home .. "/.gitconfig", text)
      files.write(notes, "notes")
      assert.equal("notes", world:run({ "cat", notes, key }, { on = on }).stdout)
      os.remove(config)
      files.link(config, files.write(world.project .. "/gitconfig", text))
      assert.equal("", world:run({ "cat", notes, key }, { on = on }).stdout)
    end)

    it("does without an included file once it is hidden", function()
      files.write(world.home .. "/.gitconfig", '[include] path = ~/"at work"/git ; see [2]\n')
      local included = files.write(world.home .. "/at work/git", "[user]\nname = Work\n")
      local name = { "git", "config", "--default", "none", "user.name" }
      expect.output("Work\n", world:run(name, { on = on }))
      require("support.policy").rules(world, { deny_read = { included } })
      expect.output("none\n", world:run(name, { on = on }))
    end)

    it("runs, and shows nothing more, with a work tree planted in pcsh's own files", function()
      local planted = world.project .. "/.git/worktrees/planted"
      local file = files.write(world.state .. "/planted/.git", "gitdir: " .. planted .. "\n")
      files.write(planted .. "/gitdir", file .. "\n")
      expect.exit(1, world:run({ "cat", file }, { on = on }))
    end)

    local function git_submodule(cwd, ...)
      world:git({ "-c", "protocol.file.allow=always", "submodule", "-q", ... }, { cwd = cwd })
    end

    local function add_library()
      local library = world.home .. "/library"
      world:git({ "clone", "-q", ".", library })
      git_submodule(world.project, "add", library)
    end

    it("commits in a submodule", function()
      local submodule = world.project .. "/library"
      add_library()
      expect.success(world:sh(COMMIT, { on = on, cwd = submodule }))
      assert.equal("Ada: inside\n", last_commit(submodule))
    end)

    it("commits in a submodule with a sparse checkout", function()
      local submodule = world.project .. "/library"
      add_library()
      world:git({ "sparse-checkout", "set", "src" }, { cwd = submodule })
      expect.success(world:sh(COMMIT, { on = on, cwd = submodule }))
    end)

    it("commits in a submodule that is named config, whose own config is kept", function()
      add_library()
      git_submodule(
        world.project,
        "add",
        world:git({ "config", "submodule.library.url" }):match("[^\n]+"),
        "config"
      )
      expect.success(world:sh("cd config && " .. COMMIT, { on = on }))
      expect.failure(world:sh(": >>.git/modules/config/config", { on = on }))
    end)

    describe("from a project below the top of the work tree", function()
      local project

      before_each(function()
        project = files.write(world.project .. "/packages/app/pcsh.lua", ""):match("^(.*)/")
        require("support.config").trust(world, project)
      end)

      local function sh(script, ...)
        return world:sh(script, { on = on, cwd = project, flags = { "--allow-write=../..", ... } })
      end

      local function expect_blocked(target, ...)
        expect.mentions(expect.failure(sh(": >>" .. target, ...)).stderr, "blocked: write")
      end

      it("keeps its hooks and settings", function()
        add_library()
        world:git({ "config", "include.path", "../more.config" })
        files.mkdir(world.project .. "/.husky")
        expect.success(sh(COMMIT))
        local guarded = ".git/hooks/pre-commit .git/config more.config HEAD library/.git"
        for target in (guarded .. " packages/.git .husky/pre-commit"):gmatch("%S+") do
          expect_blocked("../../" .. target)
        end
        expect.success(sh("git config user.name Bea", "--allow-write=../../.git/config"))
      end)

      it("keeps its hooks when the top is allowed during a run", function()
        local script = "echo ready; read go; : >../../notes && : >../../.git/hooks/pre-commit"
        local argv = world:run_argv({ "sh", "-c", script }, { on = on })
        local terminal = world:terminal(argv, { cwd = project })
        terminal:expect("ready")
        expect.exit(0, world:pcsh({ "allow", "write", "../.." }, { cwd = project }))
        terminal:type("\r")
        expect.mentions(expect.failure(terminal:wait()).stdout, "blocked: write", "pre-commit")
        assert.is_true(files.exists(world.project .. "/notes"))
        assert.is_false(files.exists(world.project .. "/.git/hooks/pre-commit"))
      end)

      it("protects the folder in core.hooksPath", function()
        world:git({ "config", "core.hooksPath", "tools/hooks" })
        files.mkdir(world.project .. "/tools/hooks")
        expect_blocked("../../tools/hooks/pre-commit", "--allow-write=../../tools")
        expect.success(sh(": >../../tools/other", "--allow-write=../../tools"))
      end)

      it("still asks in the project when a folder between them is allowed", function()
        files.write(project .. "/.mcp.json", "{}")
        expect_blocked(".mcp.json", "--allow-write=..")
        expect.success(sh(": >.mcp.json", "--allow-write=.mcp.json"))
      end)

      it("writes straight to a folder beside it that alone is allowed", function()
        files.mkdir(world.project .. "/target")
        local options = { on = on, cwd = project, flags = { "--allow-write=../../target" } }
        local flags = world:sh("findmnt -no VFS-OPTIONS ../../target", options)
        assert.matches("^rw,", expect.success(flags))
      end)

      it("prunes no other work tree", function()
        world:git({ "worktree", "add", "-q", world.home .. "/other" })
        expect.omits(sh("git worktree prune -v").stderr, "other")
        world:git({ "status" }, { cwd = world.home .. "/other" })
      end)
    end)

    it("has its config, ignores and hooks where each file is a link into dotfiles", function()
      local dotfiles, hooks = world.home .. "/dotfiles", world.home .. "/.githooks"
      os.remove(world.home .. "/.gitconfig")
      for link, text in pairs({
        [".config/git/config"] = "[user]\nname = Bea\nemail = bea@example.test\n"
          .. "[core]\nhooksPath = "
          .. hooks,
        [".config/git/ignore"] = "draft\n",
        [".githooks/commit-msg"] = '#!/bin/sh\necho hooked >"$1"\n',
      }) do
        files.link(world.home .. "/" .. link, files.write(dotfiles .. "/" .. link, text, "755"))
      end
      local other = files.write(dotfiles .. "/other", "secret")
      expect.output("", world:sh("touch draft && " .. COMMIT .. " && git status -s", { on = on }))
      assert.equal("Bea: hooked\n", last_commit(world.project))
      expect.failure(world:run({ "cat", other }, { on = on }))

      require("support.policy").rules(world, { deny_read = { "~/.config/git", "~/.githooks" } })
      expect.failure(world:run({ "cat", dotfiles .. "/.config/git/config" }, { on = on }))
      files.write(world.home .. "/.gitconfig", "[core]\nhooksPath = " .. hooks)
      expect.failure(world:run({ "cat", dotfiles .. "/.githooks/commit-msg" }, { on = on }))
    end)

    it("shows no folder that is linked in place of its ignores", function()
      local note = files.write(world.home .. "/papers/note", "secret")
      files.link(world.home .. "/.config/git/ignore", world.home .. "/papers")
      expect.failure(world:run({ "cat", note }, { on = on }))
    end)

    it("keeps its hooks and settings in every work tree and submodule", function()
      local linked = world.home .. "/linked"
      add_library()
      world:git({ "commit", "-qm", "library" })
      world:git({ "worktree", "add", "-q", linked })
      git_submodule(linked, "update", "--init")
      local guarded = { "/config", "/config.worktree", "/commondir", "/hooks/pre-commit" }
      local function append(target, cwd, flags)
        return world:run({ "sh", "-c", ': >>"$0"', target }, { on = on, cwd = cwd, flags = flags })
      end
      for _, tree in ipairs({ world.project, linked }) do
        local found = world:git({ "rev-parse", "--absolute-git-dir" }, { cwd = tree .. "/library" })
        local git_dir = found:match("[^\n]+")
        for _, cwd in ipairs({ world.project, linked }) do
          for _, name in ipairs(guarded) do
            expect.mentions(expect.failure(append(git_dir .. name, cwd)).stderr, "blocked: write")
          end
          expect.success(append(git_dir .. "/description", cwd))
          expect.success(
            append(git_dir .. "/config", cwd, { "--allow-write", git_dir .. "/config" })
          )
        end
      end
    end)

    it("is not led into another repository by a planted .git file", function()
      local planted, linked = files.mkdir(world.home .. "/planted"), world.home .. "/linked"
      add_library()
      world:git({ "worktree", "add", "-q", linked })
      for git_dir, work_tree in pairs({
        ["/.git"] = world.project,
        ["/.git/worktrees/linked"] = linked,
        ["/.git/modules/library"] = world.project .. "/library",
      }) do
        files.write(planted .. "/.git", "gitdir: " .. world.project .. git_dir .. "\n")
        local read_head = { "cat", world.project .. git_dir .. "/HEAD" }
        expect.success(world:run(read_head, { on = on, cwd = work_tree }))
        expect.failure(world:run(read_head, { on = on, cwd = planted }))
      end
    end)

    it("finds the host's tree clean during a run, and after pcsh is killed", function()
      local sleeper = world:sleeper()
      local run = world:spawn(world:run_argv(sleeper.argv, { on = on }))
      sleeper:await(1)
      assert.equal("", world:git({ "status", "--porcelain", "--ignored" }))
      run:kill("sigkill")
      sleeper:await(0)
      assert.equal("", world:git({ "status", "--porcelain", "--ignored" }))
    end)
  end)
end
