local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local CREDENTIALS = {
  ".ssh/id_ed25519",
  ".aws/credentials",
  ".gnupg/private-keys-v1.d/key",
  ".netrc",
  ".git-credentials",
  ".cargo/credentials.toml",
  ".config/gh/hosts.yml",
  ".config/gcloud/credentials.db",
  ".local/share/keyrings/login.keyring",
}

for _, on in ipairs(World.TARGETS) do
  describe("the files of a run, " .. on.label, function()
    local world = World.per_spec()

    local function in_home(path, text)
      return files.write(world.home .. "/" .. path, text)
    end

    local function cat(...)
      return world:run({ "cat", ... }, { on = on })
    end

    it("include the project, writable, with new files owned by the user #root", function()
      files.write(world.project .. "/in", "from the host\n")
      expect.success(world:sh("mkdir new && mv in new/out && touch made", { on = on }))
      assert.equal("from the host\n", files.read(world.project .. "/new/out"))
      assert.equal(uv.getuid(), uv.fs_stat(world.project .. "/made").uid)
    end)

    it("leave out the rest of home, which keeps its path #root", function()
      local secret = in_home("notes/diary", "secret")
      expect.output("secret", world:host({ "cat", secret }))
      expect.failure(cat(secret))
      expect.omits(expect.success(world:sh("ls -A ~", { on = on })), "notes")
      expect.output(world.home, world:sh('printf %s "$HOME"', { on = on }))
    end)

    it("leave out what a link in the project points to", function()
      local link = files.link(world.project .. "/link", in_home("notes/diary", "secret"))
      expect.output("secret", world:host({ "cat", link }))
      expect.failure(cat(link))
    end)

    it("are not widened by a link planted at an allowed path, or on PATH", function()
      local secret = in_home("notes/diary", "secret")
      files.link(world.project .. "/Library", world.home .. "/notes")
      local bin = files.link(world.project .. "/bin", world.home .. "/notes")
      local command = { "cat", secret, "Library/diary", "bin/diary" }
      local options = { on = on, env = { PATH = bin .. ":" .. world.env.PATH } }
      expect.output("secretsecretsecret", world:host(command, options))
      assert.equal("", expect.failure(world:run(command, options)).stdout)
    end)

    it("are widened by a link on PATH only if no sandbox could write it, to a like name", function()
      local secret = in_home("tool/lib/data", "secret")
      local function read_by(link, target)
        local entry = files.link(link, files.mkdir(world.home .. target))
        return world:run(
          { "cat", secret },
          { on = on, env = { PATH = entry .. ":" .. world.env.PATH } }
        )
      end
      expect.failure(read_by(world.project .. "/bin", "/tool/bin"))
      expect.failure(read_by(world.home .. "/other/bin", "/tool/lib"))
      expect.output("secret", read_by(world.home .. "/current/bin", "/tool/bin"))
    end)

    it("leave out what lies beside home", function()
      local secret = files.write(world.root .. "/neighbour/diary", "secret")
      expect.output("secret", world:host({ "cat", secret }))
      expect.failure(cat(secret))
    end)

    it("include ~/.config, ~/.local and git's config #root", function()
      local paths = { in_home(".config/app/rc", "a"), in_home(".local/share/app/data", "b") }
      expect.output("ab#", cat(paths[1], paths[2], in_home(".gitconfig", "#")))
    end)

    it("keep writes to ~/.config, ~/.local, ~/.cache and home in the sandbox #root", function()
      local paths = { ".config/app/rc", ".local/share/app/data", ".cache/app/blob", ".history" }
      for _, path in ipairs(paths) do
        in_home(path, "host")
      end
      local script = [[
        cd; for path; do
          mkdir -p "$(dirname "$path")" && printf in >"$path" && printf side >"$path.new" &&
            cat "$path" "$path.new" || exit
        done]]
      expect.output(("inside"):rep(#paths), world:sh(script, { on = on, args = paths }))
      for _, path in ipairs(paths) do
        assert.equal("host", files.read(world.home .. "/" .. path))
        assert.is_false(files.exists(world.home .. "/" .. path .. ".new"))
      end
    end)

    it("leave out credential stores, also within allowed folders #root", function()
      local command = { "cat", in_home(".config/app/rc", "allowed") }
      for _, path in ipairs(CREDENTIALS) do
        table.insert(command, in_home(path, "," .. path))
      end
      expect.output("allowed," .. table.concat(CREDENTIALS, ","), world:host(command))
      for _, flags in ipairs({ {}, { "--allow-read", world.home } }) do
        assert.equal("allowed", world:run(command, { on = on, flags = flags }).stdout)
      end
    end)

    it("leave out credential stores that a variable has moved", function()
      local command = { "cat", in_home(".local/etc/app/rc", "a") }
      for _, name in ipairs({ "etc/gh/hosts.yml", "share/gnupg/key", "kube" }) do
        table.insert(command, in_home(".local/" .. name, "b"))
      end
      expect.output("abbb", world:run(command, { on = on }))
      local moved = world.home .. "/.local"
      local options = {
        on = on,
        env = {
          XDG_CONFIG_HOME = moved .. "/etc",
          GNUPGHOME = moved .. "/share/gnupg/",
          KUBECONFIG = "/dev/null:" .. moved .. "/kube",
        },
      }
      in_home(".pi/agent/sandbox.json", '{ "filesystem": { "denyRead": ["~/.config/gh"] } }')
      assert.equal("a", expect.failure(world:run(command, options)).stdout)
      expect.success(world:sh("ln -s ~/.local/etc/gh data >/dev/null", options))
      expect.refusal(world:pcsh({ "allow", "read", "data" }, { env = options.env }), "a link")
    end)

    it("have what a rule opens of a moved store, and no more by a link in its place", function()
      local key, named = in_home(".kube/config", "key"), in_home(".local/gnupg/gpg.conf", "set")
      local function read(file, rule, env)
        return world:run({ "cat", file }, { on = on, env = env, flags = { "--allow-read", rule } })
      end
      expect.output("key", read(key, world.home .. "/.kube", { KUBECONFIG = key }))
      local env = { GNUPGHOME = world.home .. "/.local/gnupg" }
      expect.output("set", read(named, env.GNUPGHOME .. "/*.conf", env))
      local link = files.link(world.home .. "/other/netrc", world.home .. "/.kube")
      expect.failure(read(key, link, { NETRC = link }))
      local outside = files.write(world.root .. "/config/gh/hosts.yml", "token")
      expect.output("token", read(outside, world.root .. "/config"))
      expect.failure(
        read(outside, world.root .. "/config", { XDG_CONFIG_HOME = world.root .. "/config" })
      )
    end)

    it("leave out a moved store that has a tilde in its name, or a link into it", function()
      local key, ring = in_home(".local/gnupg/key", "key"), in_home(".local/gnupg/ring", "")
      local function read(env, flags)
        return world:run({ "cat", key }, { on = on, env = env, flags = flags })
      end
      expect.output("key", read({}))
      expect.failure(read({ GNUPGHOME = "~/.local/gnupg" }))
      local env = { GNUPGHOME = world.home .. "/.local/gnupg" }
      local token = files.link(world.home .. "/.cache/huggingface/token", ring)
      expect.failure(read(env))
      for _, around in ipairs({ world.home, world.home .. "/.local" }) do
        os.remove(token)
        files.link(token, around)
        expect.failure(read(env, { "--allow-read", world.home .. "/.local" }))
      end
      os.remove(token)
      env.KUBECONFIG = world.home .. "/infra/kubeconfig"
      for _, link in ipairs({ env.KUBECONFIG, token }) do
        expect.failure(read(env, { "--allow-read", files.link(link, env.GNUPGHOME) }))
      end
      expect.output("key", read(env, { "--allow-read", env.GNUPGHOME }))
    end)

    it("leave out pcsh's state, with other machines' files #root", function()
      world:create("other")
      expect.success(world:sh("echo private-$((6 * 7)) >~/mark", { on = "other" }))
      local search = { "grep", "-rhsE", "-D", "skip", 'private-42|"version"', world.state }
      expect.mentions(world:host(search).stdout, "private-42", "version")
      assert.equal("", expect.failure(world:run(search, { on = on })).stdout)
    end)

    it("give no way to write pcsh's config", function()
      local config = files.mkdir(world.home .. "/.config/pcsh")
      local script = "cd ~/.config; echo >pcsh/init.lua; echo >beside"
      for _, flags in ipairs({ {}, { "--allow-write", world.home .. "/.config" } }) do
        expect.success(world:sh(script, { on = on, flags = flags }))
        assert.same({}, files.list(config))
      end
      assert.is_true(files.exists(world.home .. "/.config/beside"))
    end)

    it("have a /tmp of their own #root", function()
      local outside = assert(uv.fs_mkdtemp("/tmp/pcsh-spec.XXXXXX"))
      finally(function()
        world:host({ "rm", "-rf", outside })
      end)
      local script = 'test ! -e "$1" && mkdir "$1" && touch "$1/inside"'
      expect.success(world:sh(script, { on = on, args = { outside } }))
      assert.same({}, files.list(outside))
    end)

    it("have the system's folders, none of them writable #root", function()
      local script = 'for path; do test -d "$path" && test ! -w "$path" && echo ro; done'
      local args = { "/usr", "/usr/bin", "/etc" }
      expect.output("ro\nro\nro\n", world:sh(script, { on = on, args = args }))
    end)

    it("have the everyday devices, and no disks #root", function()
      local script = [[
        echo >/dev/null && head -c 1 /dev/urandom /dev/zero >/dev/shm/bytes &&
          echo fine | cat /dev/stdin && find /dev -type b]]
      expect.output("fine\n", world:sh(script, { on = on }))
    end)

    it("gain nothing in the project from pcsh, even during the run", function()
      local sleeper = world:sleeper()
      world:spawn(world:run_argv(sleeper.argv, { on = on }))
      sleeper:await(1)
      assert.same({}, files.list(world.project))
    end)
  end)
end

describe("an ephemeral run", function()
  local world = World.per_spec()

  it("leaves nothing for the next one, and no machine", function()
    expect.success(world:sh("mkdir -p ~/.config && touch /tmp/mark ~/mark ~/.config/mark"))
    assert.equal("", expect.failure(world:sh("ls /tmp/mark ~/mark ~/.config/mark")).stdout)
    assert.same({}, world:machines())
    expect.omits(table.concat(files.tree(world.root), "\n"), "/mark")
  end)

  it("leaves no background process", function()
    local sleeper = world:sleeper()
    local argv = world:run_argv({ "sh", "-c", 'setsid sleep "$0" & read x', sleeper.duration })
    local run = world:spawn(argv, { stdin = true })
    sleeper:await(1)
    run:write("\n")
    expect.success(run:wait())
    sleeper:await(0, 1)
  end)
end)
