local Process = require("support.process")
local Registry = require("support.registry")
local World = require("support.world")
local cjson = require("cjson")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local poll = require("support.poll")
local tar = require("support.tar")
local uv = require("luv")

describe("pulling an image", function()
  local world = World.per_spec()

  local function build(text, options)
    return images.busybox(world.root .. "/image", { { { "motd", text } } }, options)
  end

  local function motd(reference, options)
    options = World.merge(options or {}, { on = images.target(reference) })
    return world:run({ "cat", "/motd" }, options)
  end

  local function pull(reference)
    return world:pcsh({ "image", "pull", reference })
  end

  describe("from a registry", function()
    local registry

    before_each(function()
      registry = world:own(Registry.start(world.root .. "/registry"))
    end)

    it("happens on first use, in silence, and the image then runs offline #root", function()
      local reference = registry:push(build("hello"), "team/app:1")
      local first = motd(reference)
      expect.output("hello", first)
      assert.equal("", first.stderr)
      registry:close()
      expect.output("hello", motd(reference))
      expect.success(world:pcsh({ "create", reference, "box" }))
      expect.refusal(pull(reference), registry.address, "can't be reached")
    end)

    it("keeps the registry's digest, in Docker's format too, and pulls by it", function()
      local reference = registry:push(build("first"), "app", "--format=v2s2")
      local digest = Registry.manifest(reference)
      local answer = expect.json(world:pcsh({ "image", "pull", reference, "--json" }))
      assert.equal(digest, expect.tool_ok(answer).digest)
      registry:push(build("second"), "app")
      expect.success(pull(reference))
      expect.output("second", motd(reference))
      expect.output("first", motd(reference .. "@" .. digest))
      expect.output("first", motd(reference .. ":ignored@" .. digest))
    end)

    it("finds a stored image by its digest while offline", function()
      local reference = registry:push(build("hello"), "app")
      local digest = Registry.manifest(reference)
      expect.success(pull(reference))
      registry:close()
      expect.output("hello", motd(reference .. "@" .. digest))
    end)

    it("removes by a digest only the names in that repository", function()
      local image = build("hello")
      local app, other = registry:push(image, "app"), registry:push(image, "other")
      local digest = Registry.manifest(app)
      expect.success(pull(app))
      expect.success(pull(other))
      registry:close()
      expect.refusal(world:pcsh({ "image", "remove", app .. "x@" .. digest }), "no image")
      expect.success(world:pcsh({ "image", "remove", app .. "@" .. digest }))
      expect.refusal(motd(app), "can't be reached")
      expect.output("hello", motd(other))
    end)

    it("removes an image by the digest of the set that it was pulled from", function()
      local set = images.index("set", { build("ours", { tag = "ours" }) })
      local reference = registry:push(set, "set")
      local digest = Registry.manifest(reference)
      expect.success(pull(reference .. "@" .. digest))
      assert.not_matches(digest:sub(8), files.list(world.state .. "/images/records")[1])
      expect.success(world:pcsh({ "image", "remove", digest:sub(8, 19) }))
      assert.same({}, files.list(world.state .. "/images/records"))
    end)

    it("doesn't take a word in an image's name for the cause of a failure", function()
      local missing = registry.address .. "/unauthorized/gzip:unauthorized"
      expect.refusal(pull(missing), "there is no such image")
      expect.refusal(pull("oci:" .. build("").folder .. ":unauthorized"), "there is no such image")
      registry:close()
      expect.refusal(pull(missing), "can't be reached")
    end)

    it("says so if a registry has no TLS, or one that isn't trusted", function()
      -- pcsh asks for none on loopback, so skopeo is run here as it would be for another host.
      local function complaint_of(address)
        local reference = assert(require("pcsh.image.reference").parse(address .. "/app"))
        local result = world:host({ "skopeo", "inspect", "docker://" .. reference.name })
        local complaints = require("pcsh.image.complaints")
        return select(
          2,
          complaints.of_skopeo({ reference = reference }, { stderr = result.stderr })
        )
      end
      expect.mentions(complaint_of(registry.address).message, "no TLS", "registries.conf")
      local serve = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout k -out c 2>&-"
        .. " && exec openssl s_server -www -accept 127.0.0.1:0 -key k -cert c"
      local server = world:spawn({ "sh", "-c", serve })
      local address = poll.until_true("the server's address", function()
        return server:stdout():match("ACCEPT (%S+)\n")
      end)
      expect.mentions(complaint_of(address).message, "isn't trusted", "certs.d/" .. address)
    end)

    it("has TLS checked, but for loopback", function()
      local recorder =
        files.write(world.root .. "/skopeo", '#!/bin/sh\necho "$@" >&2; exit 1', "755")
      local function arguments_for(host)
        local options = { env = { PCSH_SKOPEO = recorder } }
        return expect.exit(125, world:pcsh({ "image", "pull", host .. "/app" }, options)).stderr
      end
      expect.mentions(arguments_for("127.0.0.1:1"), "--src-tls-verify=false")
      expect.mentions(arguments_for("registry.test"), "docker://registry.test/app")
      expect.omits(arguments_for("registry.test"), "tls-verify")
    end)

    it("doesn't download a stored layer again", function()
      local one, two = registry:push(build("one"), "one"), registry:push(build("two"), "two")
      local base = select(2, Registry.manifest(one)).layers[1].digest
      expect.output("one", motd(one))
      expect.output("two", motd(two))
      expect.success(pull(one))
      assert.equal(1, registry:downloads(base))
    end)

    it("keeps the stored lower layers when a rebuild changes one beneath another", function()
      local function rebuilt(text)
        local layers = { { { "motd", text } }, { { "same", "in both" } } }
        return registry:push(images.busybox(world.root .. "/image", layers), text)
      end
      local one, two = rebuilt("one"), rebuilt("two")
      expect.output("one", motd(one))
      expect.output(
        "twoin both",
        world:run({ "cat", "/motd", "/same" }, { on = images.target(two) })
      )
      assert.equal(1, registry:downloads(select(2, Registry.manifest(one)).layers[1].digest))
    end)

    it("takes a short name to mean Docker Hub, and honours registries.conf", function()
      registry:push(build("official"), "library/app:latest")
      local conf = '[[registry]]\nprefix = "docker.io"\nlocation = "%s"\ninsecure = true\n'
      files.write(
        world.home .. "/.config/containers/registries.conf",
        conf:format(registry.address)
      )
      expect.output("official", motd("app"))
      registry:close()
      expect.output("official", motd("docker.io/library/app:latest"))
      assert.matches("\napp:latest ", expect.success(world:pcsh({ "image", "list" })))
    end)

    it("takes an image from a mirror while its own registry is down", function()
      registry:push(build("mirrored"), "app")
      expect.refusal(motd("127.0.0.1:1/app"), "can't be reached")
      local conf = '[[registry]]\nlocation = "127.0.0.1:1"\n[[registry.mirror]]\nlocation = "%s"\n'
      files.write(
        world.home .. "/.config/containers/registries.conf",
        conf:format(registry.address)
      )
      expect.output("mirrored", motd("127.0.0.1:1/app"))
    end)

    it("obeys the user's policy on signatures", function()
      local reference = registry:push(build("hello"), "app")
      local policy = world.home .. "/.config/containers/policy.json"
      files.write(policy, '{"default": [{"type": "reject"}]}')
      expect.refusal(pull(reference), "rejected by policy")
      os.remove(policy)
      expect.success(pull(reference))
    end)

    it("picks this host's architecture, and says so when there is none", function()
      local ours = build("ours", { tag = "ours" })
      local theirs = build("theirs", { tag = "theirs", architecture = "s390x" })
      expect.output("ours", motd(registry:push(images.index("both", { theirs, ours }), "both")))
      local platform = "linux/" .. images.ARCHITECTURE
      expect.refusal(
        pull(registry:push(images.index("one", { theirs }), "one")),
        "no build",
        platform
      )
      expect.refusal(pull(registry:push(theirs, "plain")), "linux/s390x", platform)
    end)

    it("takes amd64/v1 for the plain build, and no later level", function()
      local ours = build("ours", { tag = "ours" })
      local function pushed(variant)
        ours.descriptor.platform.variant = variant
        return registry:push(images.index(variant, { ours }), variant)
      end
      expect.output("ours", motd(pushed(images.ARCHITECTURE == "amd64" and "v1" or "v8")))
      expect.refusal(pull(pushed("v4")), "no build")
    end)

    it("says that there is no such image or tag", function()
      registry:push(build("hello"), "app:1")
      for _, name in ipairs({ "/app:2", "/other", "/app@sha256:" .. ("0"):rep(64) }) do
        expect.one_line(expect.refusal(pull(registry.address .. name), "no such image").stderr)
      end
    end)

    it("shows its progress on a terminal, and then clears the line", function()
      local reference = registry:push(build("hello"), "app")
      local argv = world:run_argv({ "cat", "/motd" }, { on = images.target(reference) })
      local screen = expect.success(world:terminal(argv):wait())
      expect.mentions(screen, "pulling", "unpacking layer 1 of 2", reference)
      assert.matches("\27%[Khello$", screen)
    end)
  end)

  it("needs the login that a registry asks for, from skopeo or from Docker", function()
    local login = { "ada", "correct horse" }
    local registry = world:own(Registry.start(world.root .. "/registry", { login = login }))
    local reference = registry:push(build("private"), "app")
    expect.refusal(pull(reference), "skopeo login " .. registry.address)
    local argv = { "skopeo", "login", "--tls-verify=false", "-u", login[1], "--password-stdin" }
    expect.success(world:host(World.join(argv, { registry.address }), { stdin = login[2] }))
    expect.output("private", motd(reference))
    files.mkdir(world.home .. "/.docker")
    local stored = world.env.XDG_RUNTIME_DIR .. "/containers/auth.json"
    assert(uv.fs_rename(stored, world.home .. "/.docker/config.json"))
    expect.success(pull(reference))
    assert(uv.fs_rename(world.home .. "/.docker/config.json", world.project .. "/auth.json"))
    expect.refusal(pull(reference), "--tls-verify=false")
    local relative = { env = { REGISTRY_AUTH_FILE = "auth.json" } }
    expect.success(world:pcsh({ "image", "pull", reference }, relative))
  end)

  it(
    "takes a login from Docker's credsStore, for Docker Hub's odd name too #credentials",
    function()
      local login = { "ada", "correct horse" }
      local registry = world:own(Registry.start(world.root .. "/registry", { login = login }))
      local reference = registry:push(build("private"), "library/app")
      world.env.PATH = world.env.PATH .. ":" .. uv.cwd() .. "/.tools/credentials/usr/bin"
      -- The agent's socket goes here, and must have a short path.
      world.env.GNUPGHOME = world.env.XDG_RUNTIME_DIR
      world:own({
        close = function()
          world:host({ "gpgconf", "--kill", "all" })
        end,
      })
      local make_store = 'gpg -q --batch --passphrase "" --quick-gen-key specs'
        .. " future-default default >/dev/null 2>&1 && pass init specs"
      expect.success(world:host({ "sh", "-c", make_store }))
      local hub = "https://index.docker.io/v1/"
      local config = { credsStore = "pass", auths = { [registry.address] = {}, [hub] = {} } }
      files.write(world.home .. "/.docker/config.json", cjson.encode(config))
      expect.mentions(
        pull(reference).stderr,
        "docker-credential-pass gave no login",
        "needs a login"
      )

      local url = "https://" .. registry.address .. "/v1/"
      for _, server in ipairs({ registry.address, hub, url }) do
        local stdin = cjson.encode({ ServerURL = server, Username = login[1], Secret = login[2] })
        expect.success(world:host({ "env", "docker-credential-pass", "store" }, { stdin = stdin }))
      end
      expect.output("private", motd(reference))
      assert.same({}, files.list(world.state .. "/scratch"))
      config.auths[registry.address] = nil
      files.write(world.home .. "/.docker/config.json", cjson.encode(config))
      expect.success(pull(reference))
      local named = { credHelpers = { [url] = "pass" } }
      for _, helpers in ipairs({ named, { credHelpers = { [registry.address] = "pass" } } }) do
        local chosen = files.write(world.root .. "/docker/config.json", cjson.encode(helpers))
        local env = { DOCKER_CONFIG = chosen:match("(.*)/") }
        expect.success(world:pcsh({ "image", "pull", reference }, { env = env }))
      end
      local empty = { env = { PASSWORD_STORE_DIR = "/none" } }
      expect.refusal(world:pcsh({ "image", "pull", reference }, empty), "needs a login")
      local asked = world:pcsh(
        { "image", "pull", "app" },
        { env = { PASSWORD_STORE_DIR = "/none" } }
      )
      expect.mentions(asked.stderr, 'no login for "' .. hub)
    end
  )

  it("is interrupted while it asks for a login that the registry has demanded", function()
    local login = { "ada", "correct horse" }
    local registry = world:own(Registry.start(world.root .. "/registry", { login = login }))
    local sleeper, bin = world:sleeper(), world.home .. "/bin"
    files.write(bin .. "/docker-credential-slow", "#!/bin/sh\nsleep " .. sleeper.duration, "755")
    files.write(world.home .. "/.docker/config.json", '{"credsStore": "slow"}')
    local argv = { World.PCSH, "image", "pull", registry.address .. "/app" }
    local pulling = world:spawn(argv, { env = { PATH = bin } })
    sleeper:await(1)
    pulling:kill("sigterm")
    expect.mentions(pulling:wait().stderr, "interrupted")
  end)

  it("names the signal that ended skopeo", function()
    local killed = files.write(world.root .. "/skopeo", "#!/bin/sh\nkill -KILL $$", "755")
    local words = { "image", "pull", build("hello").reference, "--json" }
    local answer = expect.json(world:pcsh(words, { env = { PCSH_SKOPEO = killed } }))
    expect.tool_error("pull_failed", answer)
    expect.mentions(answer.text, "skopeo", "signal 9")
  end)

  it("tells in JSON too that a login helper gave nothing, and skips one that is no name", function()
    local registry = world:own(Registry.start(world.root .. "/registry"))
    local function notes_with(store)
      local config = { credsStore = store, auths = { [registry.address] = {} } }
      files.write(world.home .. "/.docker/config.json", cjson.encode(config))
      local pulled = world:pcsh({ "image", "pull", registry.address .. "/app", "--json" })
      return expect.tool_error("unknown_image", expect.json(pulled)).notes
    end
    expect.mentions(notes_with("missing")[1], "gave no login")
    assert.is_nil(notes_with(true))
  end)

  it("runs no login helper that lies in the project, or behind a link there", function()
    local registry = world:own(Registry.start(world.root .. "/registry"))
    local reference, marker = registry:push(build("public"), "app"), world.root .. "/ran"
    local config = { credsStore = "mine", auths = { [registry.address] = {} } }
    files.write(world.home .. "/.docker/config.json", cjson.encode(config))
    for _, folder in ipairs({ world.project .. "/bin", world.home .. "/bin" }) do
      files.write(folder .. "/docker-credential-mine", "#!/bin/sh\ntouch " .. marker, "755")
    end
    files.link(world.project .. "/link", world.home .. "/bin")
    local function runs_helper_in(folder)
      expect.exit(0, world:pcsh({ "image", "pull", reference }, { env = { PATH = folder } }))
      return files.exists(marker)
    end
    assert.is_false(runs_helper_in(world.project .. "/bin"))
    assert.is_false(runs_helper_in(world.project .. "/link"))
    assert.is_true(runs_helper_in(world.home .. "/bin"))
  end)

  describe("with a login helper", function()
    local function use_helper(auths, script)
      local config = { credsStore = "mine", auths = auths }
      files.write(world.home .. "/.docker/config.json", cjson.encode(config))
      files.write(world.home .. "/bin/docker-credential-mine", "#!/bin/sh\n" .. script, "755")
      world.env.PATH = world.env.PATH .. ":" .. world.home .. "/bin"
    end

    it("asks for the login and not for a token, and goes on without a stale one", function()
      local login = { "ada", "correct horse" }
      local registry = world:own(Registry.start(world.root .. "/registry", { login = login }))
      local reference, server =
        registry:push(build("private"), "app"), "http://" .. registry.address .. "/v1/"
      local script = [[test "$(cat)" = "$SERVER" && echo '{"Username":"ada","Secret":"'$SECRET'"}']]
      local auths = { [server .. "access-token"] = {}, [server .. "refresh-token"] = {} }
      auths[server] = {}
      use_helper(auths, script)
      world.env.SERVER, world.env.SECRET = server, login[2]
      expect.success(pull(reference))
      world.env.SECRET = "stale"
      expect.refusal(pull(reference), "needs a login")
      local written = { auth = require("pcsh.base64")(table.concat(login, ":")) }
      use_helper({ [registry.address] = written }, script)
      world.env.SERVER = registry.address
      expect.success(pull(reference))
    end)

    it("neither pulls nor runs once it was interrupted there", function()
      local registry = world:own(Registry.start(world.root .. "/registry"))
      local reference, marker = registry:push(build("public"), "app"), world.root .. "/asked"
      use_helper({ [registry.address] = {} }, "touch " .. marker .. "; exec sleep 60")
      local run = world:spawn({ World.PCSH, "run", "--image", reference, "--", "touch", "ran" })
      poll.until_true("the helper", function()
        return files.exists(marker)
      end)
      run:kill("sigterm")
      run:wait()
      assert.same({}, files.list(world.project))
    end)
  end)

  describe("from a local form", function()
    it("lets no entry of an oci-archive write outside, by a link or by its name", function()
      local decoy = files.mkdir(world.root .. "/decoy")
      files.write(decoy .. "/kept", "mine")
      local whole = world:host({ "tar", "-c", "-C", build("whole").folder, "." }).stdout
      local hostile = tar.of({
        { "link", symlink = decoy },
        { "link/kept", "theirs" },
        { ("../"):rep(20) .. decoy .. "/made/file", "theirs" },
      })
      files.write(world.project .. "/app.tar", hostile:sub(1, -1025) .. whole)
      expect.output("whole", motd("oci-archive:app.tar"))
      assert.same({ "kept" }, files.list(decoy))
      assert.equal("mine", files.read(decoy .. "/kept"))
    end)

    it("reads an oci-archive however it is packed, and into a store with a colon", function()
      local env = { XDG_DATA_HOME = world.home .. "/a:b" }
      for _, packer in ipairs({ "bzip2", "xz", "zstd" }) do
        local argv = { "tar", "--" .. packer, "-cf", packer, "-C", build(packer).folder, "." }
        expect.success(world:host(argv))
        expect.output(packer, motd("oci-archive:" .. packer, { env = env }))
      end
      local limit = { env = { PCSH_IMAGE_MAX_ENTRIES = "3" } }
      expect.refusal(motd("oci-archive:xz", limit), "PCSH_IMAGE_MAX_ENTRIES")
      expect.success(world:pcsh({ "image", "prune" }, { env = env }))
    end)

    it("reads a folder and both kinds of archive, gzipped too, by a relative path", function()
      local image = build("local")
      for _, form in ipairs({ "oci-archive", "docker-archive" }) do
        local target = ("%s:%s/my %s.tar"):format(form, world.project, form)
        expect.success(Process.run({ "skopeo", "copy", image.reference, target }))
        expect.output("local", motd(("%s:my %s.tar"):format(form, form)))
        expect.success(world:host({ "gzip", ("my %s.tar"):format(form) }))
        expect.output("local", motd(("%s:my %s.tar.gz"):format(form, form)))
      end
      expect.refusal(pull("docker-archive:my docker-archive.tar.gz:a/b:c"), "no such image")
      assert(uv.fs_chmod(files.write(world.project .. "/closed", ""), 0))
      expect.refusal(pull("oci-archive:closed"), "may not read")
      expect.refusal(pull("oci-archive:my docker-archive.tar.gz"), "another form")
      expect.refusal(pull("docker-archive:my oci-archive.tar.gz"), "oci-archive: for a tar")
      expect.output("local", motd("oci:../../image"))
      local odd = files.mkdir(world.project .. "/a:b")
      images.busybox(odd .. "/image", { { { "motd", "odd" } } })
      expect.output("odd", motd("oci:image:latest", { cwd = odd }))
      local created = world:pcsh({ "create", "oci:./image", "box", "--json" }, { cwd = odd })
      expect.mentions(expect.exit(0, created).stdout, '"image":"oci:./image"')
    end)

    it("reads an archive that has no entries for its folders, for a model too", function()
      local script = 'cd "$0" && tar -cf "$1" oci-layout index.json blobs/sha256/*'
      for _, name in ipairs({ "mine.tar", "models.tar" }) do
        local archive = world.project .. "/" .. name
        expect.success(world:host({ "sh", "-c", script, build(name).folder, archive }))
      end
      expect.output("mine.tar", motd("oci-archive:mine.tar"))
      local request =
        { action = "run", image = "oci-archive:models.tar", command = { "cat", "/motd" } }
      assert.equal("models.tar", expect.tool_ok(world:tool(request)).stdout)
    end)

    it("reads a layer that `docker save` wrote as a link, and asks which image is meant", function()
      local layer = tar.of({ { "motd", "linked" } })
      local digests = {}
      for index, text in ipairs({ images.busybox_layer().text, layer }) do
        digests[index] = "sha256:"
          .. Process.run({ "sha256sum" }, { stdin = text }).stdout:match("%x+")
      end
      local function entry(tag, folder)
        return {
          Config = "c.json",
          RepoTags = { tag },
          Layers = { "b/layer.tar", folder .. "/layer.tar" },
        }
      end
      files.write(
        world.project .. "/two.tar",
        tar.of({
          { "b/layer.tar", images.busybox_layer().text },
          { "1/layer.tar", layer },
          { "2/layer.tar", symlink = "../1/layer.tar" },
          {
            "c.json",
            cjson.encode({ os = "linux", rootfs = { type = "layers", diff_ids = digests } }),
          },
          { "manifest.json", cjson.encode({ entry("app:1", "1"), entry("app:2", "2") }) },
        })
      )
      expect.output("linked", motd("docker-archive:two.tar:app:2"))
      expect.refusal(pull("docker-archive:two.tar"), "several images", "FILE:NAME:TAG")
      build("one", { tag = "one" })
      expect.refusal(pull("oci:" .. build("two").folder), "several images", "include latest, one")
    end)

    it("gives this host's build where the layout itself lists several", function()
      local theirs, ours = build("theirs", { architecture = "s390x" }), build("ours")
      local function list(annotations, ...)
        local entries = {}
        for index, image in ipairs({ ... }) do
          entries[index] = World.merge(image.descriptor, { annotations = annotations })
        end
        local index = cjson.encode({ schemaVersion = 2, manifests = entries })
        files.write(ours.folder .. "/index.json", index)
      end
      list(nil, theirs, ours)
      expect.output("ours", motd("oci:" .. ours.folder))
      expect.success(world:host({ "tar", "-cf", "both.tar", "-C", ours.folder, "." }))
      expect.output("ours", motd("oci-archive:both.tar"))
      list({ ["org.opencontainers.image.ref.name"] = "latest" }, theirs, ours)
      expect.output("ours", motd(ours.reference))
      local later = build("later")
      later.descriptor.platform.variant = "v9"
      list({ ["org.opencontainers.image.ref.name"] = "latest" }, theirs, later, ours)
      expect.output("ours", motd(ours.reference))
      list(nil, theirs, theirs)
      expect.refusal(pull("oci:" .. ours.folder), "linux/s390x")
      list(nil, ours, ours)
      expect.refusal(pull("oci:" .. ours.folder), "several images")
    end)

    it("is kept under a path that is not UTF-8, too", function()
      local folder = world.root .. "/caf\xe9"
      assert(os.rename(build("kept").folder, folder))
      expect.output("kept", motd("oci:" .. folder))
      assert(os.rename(folder, world.root .. "/away"))
      expect.output("kept", motd("oci:" .. folder))
    end)

    it("says what to do with a set of sets", function()
      local ours = build("ours", { tag = "ours" })
      local inner = images.index("inner", { ours })
      inner.descriptor.platform = ours.descriptor.platform
      expect.refusal(pull(images.index("outer", { inner }).reference), "name an inner one")
      expect.output("ours", motd(inner.reference))
    end)

    it("goes by the names of `docker save`, which gives two images one tag", function()
      local web, db = build("web"), build("db")
      local function saved(image, name)
        local notes = { ["org.opencontainers.image.ref.name"] = name:match(":(.*)") }
        notes["io.containerd.image.name"] = "docker.io/library/" .. name
        return World.merge(image.descriptor, { annotations = notes })
      end
      local function list(...)
        local index = cjson.encode({ schemaVersion = 2, manifests = { ... } })
        files.write(web.folder .. "/index.json", index)
        return "oci:" .. web.folder
      end
      local both = list(saved(web, "web:latest"), saved(db, "db:latest"))
      expect.refusal(pull(both .. ":latest"), "several images", "web:latest, db:latest")
      expect.output("db", motd(both .. ":db:latest"))
      local skopeos = { annotations = { ["org.opencontainers.image.ref.name"] = "db:1" } }
      local mixed = list(saved(db, "db:1"), World.merge(web.descriptor, skopeos))
      expect.output("web", motd(mixed .. ":db:1"))
      expect.refusal(pull(mixed), "tags include 1, db:1")
      expect.refusal(pull(list(saved(web, "web:1"), saved(db, "db:16"))), "include web:1, db:16")
      skopeos.annotations["org.opencontainers.image.ref.name"] = "latest"
      local twice = list(World.merge(web.descriptor, skopeos), saved(db, "db:latest"))
      expect.refusal(pull(twice .. ":latest"), "several images")
      local about = { annotations = { ["io.containerd.manifest.subject"] = web.descriptor.digest } }
      local one = list(saved(web, "web:1"), saved(web, "web:2"), World.merge(db.descriptor, about))
      expect.output("web", motd(one))
    end)

    it("is found by a tag on a manifest of Docker's type", function()
      local source = build("docker").reference
      expect.success(world:host({ "skopeo", "copy", "--format=v2s2", source, "dir:plain" }))
      expect.success(world:host({ "skopeo", "copy", "--preserve-digests", "dir:plain", "oci:d:1" }))
      expect.mentions(files.read(world.project .. "/d/index.json"), "vnd.docker")
      expect.output("docker", motd("oci:d:1"))
    end)

    it("is removed by the name that it was pulled by, also one that isn't UTF-8", function()
      assert(uv.fs_rename(build("hello").folder, world.project .. "/caf\xE9"))
      expect.exit(0, pull("oci:caf\xE9"))
      expect.success(world:pcsh({ "image", "remove", "oci:caf\xE9" }))
    end)

    it("follows the source as it changes, and outlasts it", function()
      local image = build("first")
      expect.output("first", motd(image.reference))
      build("second")
      expect.output("second", motd(image.reference))
      assert(uv.fs_rename(image.folder, world.root .. "/moved"))
      expect.output("second", motd(image.reference))
    end)

    it("names a source that is missing, of the wrong kind, or without the tag", function()
      local image = build("hello")
      expect.refusal(pull("oci:missing"), "no such folder")
      expect.refusal(pull("oci-archive:" .. image.folder), "no such file, only a folder", "oci:DIR")
      expect.refusal(pull("oci:" .. image.folder .. ":other"), "no such image", "include latest")
      expect.refusal(pull("oci:."), "another form")
      files.write(world.project .. "/notes.tar", "notes")
      expect.one_line(expect.refusal(pull("docker-archive:notes.tar"), "notes.tar").stderr)
    end)
  end)

  it("refuses what is not an image's name", function()
    for _, name in ipairs({ "Alpine", "a b", "app:", "app@sha256:12", "./folder", "oci:" }) do
      expect.refusal(pull(name), "is not an image")
    end
    expect.refusal(pull("host"), "built in")
  end)

  it("never takes skopeo from PATH, and says how to get it", function()
    local image, marker = build("hello"), world.root .. "/ran"
    files.write(world.project .. "/bin/skopeo", "#!/bin/sh\ntouch " .. marker, "755")
    local missing = { env = { PCSH_SKOPEO = world.root .. "/nothing" } }
    expect.refusal(motd(image.reference, missing), "apt install skopeo")
    expect.mentions(world:pcsh({ "status" }, missing).stdout, "apt install skopeo")
    expect.output("hello", motd(image.reference, { env = { PATH = world.project .. "/bin" } }))
    assert.is_false(files.exists(marker))
  end)
end)
