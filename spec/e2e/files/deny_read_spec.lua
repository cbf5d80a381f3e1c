local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local uv = require("luv")

describe("deny_read", function()
  local world = World.per_spec()

  local function write(path, text)
    return files.write(world.project .. "/" .. path, text or path .. " ")
  end

  local function readable(...)
    return world:run({ "cat", ... }, { flags = { "--no-ask" } }).stdout
  end

  it("hides a file in the project that is larger than `ulimit -f` allows", function()
    policy.rules(world, { deny_read = { write("large", ("x"):rep(1 << 20)) } })
    local options = { via = { "prlimit", "--fsize=65536" } }
    assert.equal("ran\n", world:sh("echo ran; cat large", options).stdout)
  end)

  it("hides a file or a folder in the project, which can't be moved into sight #root", function()
    local paths = { write("a/secret", "hush"), write("vault/key", "hush"), write("a/open") }
    expect.mentions(readable(table.unpack(paths)), "hushhush")
    policy.rules(world, { deny_read = { "a/secret", "vault" } })
    local before = policy.snapshot(world.project)
    local script = "mv a b; mv vault v; mv a/secret s; ln a/secret t; rm a/secret; grep -r hush ."
    assert.equal("", expect.failure(world:sh(script)).stdout)
    expect.omits(readable(table.unpack(paths)), "hush")
    assert.equal("a/open ", readable(paths[3]))
    assert.same(before, policy.snapshot(world.project))
    policy.rules(world, {})
    expect.success(world:sh("ln a/secret t && mv a/secret s && mv a b && mv vault v && rm s"))
  end)

  for _, state in ipairs({ "tracked", "ignored", "untracked" }) do
    it("leaves git status and git stash working with a hidden .env that is " .. state, function()
      files.write(world.home .. "/.gitconfig", "[user]\nname = Ada\nemail = ada@example.test\n")
      local secret = write(".env", "TOKEN=hush")
      -- git reads a file that is as new as its index.
      assert(uv.fs_utime(secret, 1e9, 1e9))
      write(".gitignore", state == "ignored" and ".env\n" or "")
      write("code", "old\n")
      world:git({ "init", "-q" })
      world:git({ "add", "code", ".gitignore", state == "tracked" and ".env" or nil })
      world:git({ "commit", "-qm", "Start" })
      policy.rules(world, { deny_read = { ".env" } })
      local script = [[
        ! cat .env 2>/dev/null && echo new >code && git status --short &&
          git stash -q && cat code && git stash pop -q && git commit -qam Change]]
      local untracked = state == "untracked" and "?? .env\n" or ""
      expect.output(" M code\n" .. untracked .. "old\n", world:sh(script))
      assert.equal("TOKEN=hush", files.read(secret))
      assert.equal("code\n", world:git({ "show", "--format=", "--name-only" }))
    end)
  end

  it("gives way to a more specific allow_read, and the other way round", function()
    local notes = world.home .. "/notes"
    local function note(path)
      return files.write(notes .. "/" .. path, path .. " ")
    end
    local rules =
      { allow_read = { notes, notes .. "/work/open" }, deny_read = { notes .. "/work" } }
    policy.rules(world, rules)
    assert.equal("a work/open/c ", readable(note("a"), note("work/b"), note("work/open/c")))
  end)

  it("holds under both names of a dotfile that is a link into an allowed folder", function()
    local real = files.write(world.home .. "/dotfiles/netrc", "hush")
    local link = files.link(world.home .. "/.config/git/credentials", "../../dotfiles/netrc")
    files.write(world.home .. "/dotfiles/gitconfig", "# shown")
    files.link(world.home .. "/.gitconfig", "dotfiles/gitconfig")
    policy.rules(world, { allow_read = { "~/dotfiles" } })
    assert.equal("# shown", readable(real, link, world.home .. "/.gitconfig"))
  end)

  it("holds for a store's secret that alone is a link, and leaves its settings", function()
    local secret, settings = write("aws/credentials", "hush"), write("aws/config", "open")
    assert.equal("hushopen", readable(secret, settings))
    files.link(world.home .. "/.aws/credentials", secret)
    files.link(world.home .. "/.aws/config", settings)
    assert.equal("open", readable(secret, settings))
    expect.failure(world:sh("cat ~/.aws/credentials"))
    assert.equal("ask", (policy.check(world, "read", secret)))
    for _, opened in ipairs({ secret, world.home .. "/.aws" }) do
      expect.output("hush", world:run({ "cat", secret }, { flags = { "--allow-read", opened } }))
    end
  end)

  for how, case in pairs({
    ["by a relative path"] = { "clusters/work", { KUBECONFIG = "../.config/clusters/work" } },
    ["with a colon in its path"] = { "a:b/hosts.yml", { GH_CONFIG_DIR = "~/.config/a:b" } },
  }) do
    it("holds for a store that a variable names " .. how, function()
      local secret = files.write(world.home .. "/.config/" .. case[1], "hush")
      assert.equal("hush", readable(secret))
      local options = { env = case[2], flags = { "--no-ask" } }
      assert.equal("", world:run({ "cat", secret }, options).stdout)
    end)
  end

  describe("with a secret that is a link into dotfiles", function()
    local secret

    before_each(function()
      secret = files.write(world.home .. "/dotfiles/aws/credentials", "hush")
      files.link(world.home .. "/.aws/credentials", secret)
    end)

    it("opens it to no wildcard, and to no link that a command has left", function()
      local settings = files.write(world.home .. "/dotfiles/aws/config", "open")
      policy.rules(world, { allow_read = { "~/dotfiles/*/*" } })
      assert.equal("open", readable(secret, settings))
      files.link(world.project .. "/data", world.home .. "/.aws/credentials")
      expect.refusal(world:pcsh({ "allow", "read", "data" }), "a link in the project")
      policy.rules(world, { allow_read = { "~/.aws/*" } })
      assert.equal("hush", readable(world.home .. "/.aws/credentials"))
    end)

    it("opens no other store by such a link", function()
      local key = files.write(world.home .. "/.ssh/id_ed25519", "key")
      local link = files.link(world.home .. "/.kube/config", key)
      policy.rules(world, { allow_read = { "~/.kube/config", "~/.aws/credentials" } })
      assert.equal("hush", readable(link, key, secret))
      local moved = files.write(world.home .. "/work/prod.yaml", "prod")
      os.remove(link)
      files.link(link, moved)
      local options = { env = { KUBECONFIG = moved }, flags = { "--no-ask" } }
      assert.equal("", world:run({ "cat", link, moved }, options).stdout)
    end)

    it("opens it to a rule for the file itself, but not by way of a linked folder", function()
      files.link(world.home .. "/other/dist", world.home .. "/dotfiles/aws")
      policy.rules(world, { allow_read = { "~/other/dist/credentials" } })
      assert.equal("", readable(secret))
      policy.rules(world, { allow_read = { "~/dotfiles/aws/credentials" } })
      assert.equal("hush", readable(secret))
      local home = files.link(world.root .. "/linked-home", world.home)
      local options = { env = { HOME = home }, flags = { "--no-ask" } }
      expect.output("hush", world:run({ "cat", secret }, options))
    end)

    it("opens it to no file of git's that leads there", function()
      local ignore = files.link(world.home .. "/.gitignore_global", secret)
      assert.equal("", readable(secret))
      os.remove(ignore)
      local names = files.write(world.home .. "/dotfiles/ignore", "open")
      files.link(ignore, names)
      assert.equal("open", readable(names))
    end)

    it("opens it only by itself if two stores have it", function()
      files.link(world.home .. "/.kube/config", secret)
      for opened, seen in pairs({ ["~/.aws"] = "", ["~/.kube"] = "", [secret] = "hush" }) do
        policy.rules(world, { allow_read = { "~/dotfiles", opened } })
        assert.equal(seen, readable(secret))
      end
    end)

    it("opens it with a store that links to it twice", function()
      local key = files.write(world.home .. "/dotfiles/key", "key")
      files.link(world.home .. "/.ssh/id_rsa", key)
      files.link(world.home .. "/.ssh/id_ed25519", key)
      policy.rules(world, { allow_read = { "~/dotfiles", "~/.ssh" } })
      assert.equal("key", readable(key, secret))
    end)

    it("hides it if its store has been moved", function()
      local token = files.write(world.home .. "/.local/share/dotfiles/hosts.yml", "hush")
      files.link(world.home .. "/settings/gh/hosts.yml", token)
      local options = { flags = { "--no-ask" } }
      expect.output("hush", world:run({ "cat", token }, options))
      options.env = { GH_CONFIG_DIR = world.home .. "/settings/gh" }
      assert.equal("", world:run({ "cat", token }, options).stdout)
      options.flags = { "--allow-read", "~/settings/gh" }
      expect.output("hush", world:run({ "cat", token }, options))
      files.link(world.home .. "/.docker/work/config.json", token)
      options.env = { DOCKER_CONFIG = world.home .. "/.docker/work" }
      assert.equal("", world:run({ "cat", token }, options).stdout)
    end)

    it("refuses a run that could open a closed folder on its way", function()
      local options = { cwd = world.home .. "/dotfiles" }
      assert(uv.fs_chmod(options.cwd .. "/aws", 0))
      local result = world:sh("chmod 700 aws; cat aws/credentials", options)
      expect.success(world:run({ "true" }))
      assert(uv.fs_chmod(options.cwd .. "/aws", tonumber("700", 8)))
      expect.refusal(result, "closed folder")
    end)

    it("lifts no other cover at a grant, although a command has removed the rule's link", function()
      files.link(world.project .. "/alias", write("hidden", "hush"))
      files.mkdir(world.home .. "/.kube")
      policy.rules(world, { deny_read = { "alias" }, allow_write = { "~/.kube" } })
      files.write(world.home .. "/notes", "open")
      local script = "rm alias && ln -s $PWD/hidden ~/.kube/config && cat ~/notes hidden"
      local terminal = policy.attend(world, script)
      policy.prompt(terminal, "s")
      terminal:expect("open")
      expect.omits(terminal:wait().stdout, "hush")
    end)

    it("opens it with its store during a run", function()
      policy.rules(world, { allow_read = { "~/dotfiles" } })
      files.write(world.home .. "/.aws/config", "open")
      local terminal = policy.attend(world, "echo ready; read go; cat ~/.aws/config ~/dotfiles/*/*")
      terminal:expect("ready")
      expect.exit(0, world:pcsh({ "allow", "read", "~/.aws" }))
      terminal:type("\r")
      expect.mentions(expect.success(terminal:wait()), "openhush")
    end)
  end)

  it("hides the tokens of RubyGems, Hugging Face and npm in their other places", function()
    local options = { env = { npm_config_userconfig = "~/.config/npm/npmrc" } }
    options.flags = { "--no-ask", "--allow-read", files.mkdir(world.home .. "/.cache") }
    for _, name in ipairs({
      ".local/share/gem/credentials",
      ".cache/huggingface/stored_tokens",
      ".config/npm/npmrc",
    }) do
      local secret = files.write(world.home .. "/" .. name, "hush")
      local beside = files.write(secret .. ".old", "open")
      assert.equal("open", world:run({ "cat", secret, beside }, options).stdout)
    end
  end)

  it("refuses ** inside a name, which would stand for one level", function()
    local deep = write("s/d/b.json")
    policy.rules(world, { deny_read = { "s/**.json" } })
    expect.refusal(world:run({ "true" }), "may only end a path")
    policy.rules(world, { deny_read = { "s**" } })
    assert.equal("", readable(deep))
  end)

  it("takes wildcards within one folder, and ** at the end", function()
    policy.rules(world, { deny_read = { "*.db", "vault/**" } })
    assert.equal("a/b.db ", readable(write("a.db"), write("a/b.db"), write("vault/a/b")))
  end)

  it("holds although a command has made a file that is named like the wildcard", function()
    policy.rules(world, { deny_read = { "*.db" } })
    expect.success(world:run({ "touch", "*.db" }))
    assert.equal("a.txt ", readable(write("a.db"), write("a.txt")))
  end)

  it("takes the brackets in the project's own path as they are", function()
    policy.rules(world, { deny_read = { "*.db" } })
    local options = { cwd = files.mkdir(world.home .. "/[work] app"), flags = { "--no-ask" } }
    files.write(options.cwd .. "/a.db", "hush")
    files.write(options.cwd .. "/a.txt", "open")
    assert.equal("open", world:run({ "cat", "a.db", "a.txt" }, options).stdout)
  end)

  it("refuses a run that could open a closed folder on a rule's way, and no other", function()
    policy.rules(world, { deny_read = { "listed/*", "named/key" } })
    for name, mode in pairs({ listed = "300", named = "0" }) do
      write(name .. "/key")
      expect.success(world:host({ "chmod", mode, name }))
      expect.refusal(world:run({ "true" }), "chmod u+rx " .. world.project .. "/" .. name)
      expect.success(world:host({ "chmod", "u+rx", name }))
    end
    write("other/key")
    expect.success(world:host({ "chmod", "0", "other" }))
    assert.equal(
      "other/key ",
      world:sh("chmod 700 other; cat listed/key named/key other/key").stdout
    )
  end)

  it("keeps a credential store in a closed folder from a shared home, and from an image", function()
    files.write(world.home .. "/.cargo/credentials", "hush")
    files.write(world.home .. "/.other/credentials", "open")
    expect.success(world:host({ "chmod", "0", world.home .. "/.cargo", world.home .. "/.other" }))
    expect.refusal(world:run({ "true" }, { flags = { "--allow-write", world.home } }), ".cargo")
    local on = require("support.images").busybox(world.root .. "/image").target
    local options = { on = on, flags = { "--no-ask", "--allow-read", world.home } }
    assert.equal("open", world:sh("cd; cat .cargo/credentials .other/credentials", options).stdout)
  end)

  it("does the same for one that a variable has moved", function()
    local moved = world.home .. "/tools/cargo"
    files.write(moved .. "/credentials", "hush")
    expect.success(world:host({ "chmod", "0", moved }))
    local options = { flags = { "--allow-write", world.home .. "/tools" } }
    expect.success(world:run({ "true" }, options))
    options.env = { CARGO_HOME = moved }
    expect.refusal(world:run({ "true" }, options), moved)
  end)

  -- Gives the folder to one of the user's subordinate ids, until the spec ends.
  local function give_away(folder, mode)
    local function as_root(...)
      expect.success(world:host({ "unshare", "--map-auto", "--map-root-user", ... }))
    end
    as_root("chmod", mode, folder)
    as_root("chown", "1:1", folder)
    finally(function()
      as_root("chown", "0:0", folder)
    end)
    return folder
  end

  it("leaves another user's closed folder closed, and not empty", function()
    local theirs = give_away(files.mkdir(world.home .. "/shown/theirs"), "700")
    policy.rules(world, { allow_read = { "~/shown" }, deny_read = { "~/shown/theirs/*" } })
    local result = expect.failure(world:run({ "ls", theirs }))
    expect.mentions(result.stderr, "Permission denied")
    expect.omits(result.stderr, "blocked")
  end)

  it("refuses a wildcard that can't list another user's folder, if a part is shown", function()
    local key = files.write(world.home .. "/theirs/pub/key", "hush")
    local other = files.write(world.home .. "/theirs/pub/other", "open")
    give_away(world.home .. "/theirs", "711")
    local shown = { flags = { "--allow-read", world.home .. "/theirs/pub" } }
    policy.rules(world, { deny_read = { "~/theirs/*/key" } })
    expect.success(world:run({ "true" }))
    expect.refusal(world:run({ "cat", key }, shown), "~/theirs/*/key", "without a wildcard")
    expect.refusal(world:pcsh({ "allow", "read", other }), "without a wildcard")
    policy.rules(world, { deny_read = { "~/theirs/pub/key" } })
    assert.equal("open", expect.failure(world:run({ "cat", other, key }, shown)).stdout)
  end)

  it("refuses a run that is shown a part of a closed folder", function()
    policy.rules(world, { deny_read = { "pkgs/*/key" }, allow_write = { "pkgs/a" } })
    write("pkgs/a/key")
    expect.success(world:host({ "chmod", "300", "pkgs" }))
    expect.refusal(world:run({ "cat", "pkgs/a/key" }), "chmod u+rx " .. world.project .. "/pkgs")
    expect.success(world:host({ "chmod", "u+rx", "pkgs" }))
    assert.equal("pkgs/a/open ", readable("pkgs/a/key", write("pkgs/a/open")))
  end)

  it("refuses ** before the end of a path, in Lua", function()
    local file = config.user(world, '\npcsh.policy({ filesystem = { deny_read = { "**/.env" } } })')
    expect.refusal(world:run({ "true" }), file .. ":2", "deny_read", "**/.env")
  end)

  it("warns of it in sandbox.json, and hides what needs no search", function()
    policy.json(world, { filesystem = { denyRead = { "**/.env" } } })
    local result = world:run({ "cat", write(".env"), write("a/.env") })
    assert.equal("a/.env ", result.stdout)
    expect.mentions(result.stderr, "warning", "denyRead", "**/.env")
  end)

  it("reports a hidden path with the command that allows it", function()
    local diary = files.write(world.home .. "/my notes/diary", "dear")
    local result = expect.failure(world:run({ "cat", diary }))
    expect.mentions(result.stderr, ("`pcsh allow read '%s'`"):format(diary), "deny_read ~")
    local blocked = policy.details(world, 'cat "$1"', { args = { diary } }).blocked
    assert.same({ { kind = "read", target = diary, rule = "deny_read ~" } }, blocked)
  end)
end)
