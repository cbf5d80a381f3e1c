local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local policy = require("support.policy")
local poll = require("support.poll")

describe("a shown path that changes its kind on the host", function()
  local world = World.per_spec()

  -- Each makes the path with `text` in it, and returns the file to read.
  local KINDS = {}

  function KINDS.file(path, text)
    return files.write(path, text)
  end

  function KINDS.folder(path, text)
    return files.write(path .. "/inner/text", text)
  end

  for _, kind in ipairs({ "file", "folder" }) do
    KINDS["link to a " .. kind] = function(path, text)
      local target = world.home .. "/dotfiles/" .. text
      files.link(path, target)
      return path .. KINDS[kind](target, text):sub(#target + 1)
    end
  end

  -- stylua: ignore
  local ORDER = {
    "folder", "link to a folder", "folder", "file", "link to a file", "file",
    "link to a folder", "file", "folder", "link to a file", "folder",
  }

  local function reads_each_kind(path, on, flags_for)
    for number, kind in ipairs(ORDER) do
      expect.success(world:host({ "rm", "-rf", path }))
      local text = number .. "-" .. kind
      local file = KINDS[kind](path, text)
      local flags = flags_for and flags_for(file)
      expect.output(text, world:run({ "cat", file }, { on = on, flags = flags }))
    end
  end

  local function pulled()
    local image = images.busybox(world.root .. "/image")
    files.mkdir(world.home .. "/.config")
    expect.success(world:pcsh({ "image", "pull", image.reference }))
    return image
  end

  local function only_the_file(file)
    return { "--allow-read", file }
  end

  it("is still shown in a machine on host #root", function()
    reads_each_kind(world.home .. "/.gitignore", "dev")
    reads_each_kind(world.home .. "/notes", "dev", only_the_file)
    reads_each_kind(world.root .. "/beside-home", "dev", only_the_file)
  end)

  it("is still shown in an image's machine", function()
    expect.success(world:pcsh({ "create", pulled().reference, "box" }))
    reads_each_kind(world.home .. "/.gitignore", "box")
    reads_each_kind(world.home .. "/notes", "box", only_the_file)
  end)

  it("can still be asked for beside home, in a machine that runs", function()
    local path = world.root .. "/beside-home"
    for number, kind in ipairs({ "file", "folder", "file" }) do
      expect.success(world:host({ "rm", "-rf", path }))
      local file = KINDS[kind](path, "text-" .. number)
      local terminal = policy.attend(world, 'cat "$1"', { on = "dev", args = { file } })
      policy.prompt(terminal, "p")
      terminal:expect("text%-" .. number)
      expect.success(terminal:wait())
      expect.success(world:pcsh({ "revoke", "read", file }))
    end
  end)

  it("is still shown in the ephemeral runs of an image that was pulled before", function()
    reads_each_kind(world.home .. "/.config", pulled().target)
  end)
end)

for _, image in ipairs({ "host", "an image" }) do
  describe("what earlier runs left in a machine on " .. image, function()
    local world = World.per_spec()
    local IN_BOX = { on = "box" }

    before_each(function()
      local reference = image == "host" and image
        or images.busybox(world.root .. "/image").reference
      files.mkdir(world.home .. "/.config")
      expect.success(world:pcsh({ "create", reference, "box" }))
    end)

    local function in_box(...)
      return { on = "box", flags = { ... } }
    end

    it("doesn't pass for what a flag no longer shows, also after a stop #root", function()
      local near = files.write(world.home .. "/data/deep/near", "near")
      local far = files.write(world.root .. "/beside/far", " far")
      for _, between in ipairs({ "list", "stop" }) do
        local shown = in_box("--allow-read", near, "--allow-read", far)
        expect.output("near far", world:run({ "cat", near, far }, shown))
        expect.success(world:pcsh({ between, between == "stop" and "box" or nil }))
        expect.failure(world:run({ "cat", near }, in_box("--no-ask")))
        local script = "test -e ~/data || test -e " .. world.root .. "/beside || echo gone"
        expect.output("gone\n", world:sh(script, IN_BOX))
      end
    end)

    it("doesn't pass for another project, or for what a prompt once allowed", function()
      local other, note = files.mkdir(world.home .. "/other"), world.home .. "/notes/note"
      files.write(note, "noted")
      local terminal = policy.attend(world, "cat ~/notes/note", { on = "box", cwd = other })
      policy.prompt(terminal, "s")
      expect.mentions(expect.success(terminal:wait()), "noted")
      expect.output("gone\n", world:sh("test -e ~/other || test -e ~/notes || echo gone", IN_BOX))
    end)

    it("is not taken from a process that still uses it, nor with what a command wrote", function()
      local out = files.mkdir(world.home .. "/work/out")
      local script = '(until [ -e go ]; do sleep 0.02; done; echo late >"$1/note"; >done) &'
      local options = World.merge(in_box("--allow-write", out), { args = { out } })
      expect.success(world:sh(script, options))
      expect.success(world:run({ "true" }, IN_BOX))
      files.write(world.project .. "/go", "")
      poll.until_true("the write", function()
        return files.exists(world.project .. "/done")
      end)
      assert.equal("late\n", files.read(out .. "/note"))
      local own = files.write(world.home .. "/.tool/shown", "")
      expect.success(world:sh("mkdir ~/.tool; echo mine >~/.tool/own", IN_BOX))
      expect.success(world:run({ "true" }, in_box("--allow-read", own)))
      expect.output("own\n", world:sh("ls ~/.tool", IN_BOX))
    end)

    it("leads no later run astray by a link that the host has changed", function()
      local precious = files.write(world.project .. "/old/precious", "")
      local link = files.link(world.home .. "/.links/stage", world.project .. "/old")
      expect.output("precious\n", world:run({ "ls", link .. "/" }, in_box("--allow-read", link)))
      expect.output("precious\n", world:sh("ls ~/.links/stage/", IN_BOX))
      expect.success(world:run({ "true" }, in_box("--allow-read", world.home .. "/.links")))
      assert(os.remove(link))
      expect.success(world:sh("mkdir -p ~/.links/stage && rm -rf ~/.links/stage/*", IN_BOX))
      assert.is_true(files.exists(precious))
    end)

    it("follows the host's changed link while an earlier run's process lives", function()
      local old = files.write(world.home .. "/releases/1/file", "old")
      local new = files.write(world.home .. "/releases/2/file", "new")
      local link = files.link(world.home .. "/live", "releases/1")
      local options = in_box("--allow-write", world.home .. "/releases")
      expect.output("old", world:sh("cat ~/live/file; sleep 60 >/dev/null 2>&1 &", options))
      assert(os.remove(link))
      files.link(link, "releases/2")
      expect.success(world:sh("printf changed >~/live/file", options))
      assert.same({ "old", "changed" }, { files.read(old), files.read(new) })
    end)

    it("follows a link that the host changes again, after a run has laid it twice", function()
      local options, link = in_box("--allow-read", world.home .. "/releases"), world.home .. "/live"
      local function release(name)
        files.write(world.home .. "/releases/" .. name .. "/file", name)
        os.remove(link)
        files.link(link, "releases/" .. name)
      end
      release("1")
      local script =
        "cat ~/live/file; >began; until [ -e go ]; do sleep 0.02; done; cat ~/live/file"
      local run = world:spawn(world:run_argv({ "sh", "-c", script }, options))
      poll.until_true("the first read", function()
        return files.exists(world.project .. "/began")
      end)
      release("2")
      expect.success(world:run({ "true" }, IN_BOX))
      files.write(world.project .. "/go", "")
      expect.output("12", run:wait())
      release("3")
      expect.output("3", world:sh("cat ~/live/file", options))
    end)

    it("takes no link with it that a command has changed, or that the host shows", function()
      local target = files.mkdir(world.home .. "/data")
      local changed = files.link(world.home .. "/.changed", target)
      expect.success(world:sh("ln -sfn /usr ~/.changed", in_box("--allow-read", changed)))
      local shown = files.link(world.home .. "/.config/shown", target)
      policy.rules(world, { allow_read = { ".", shown, replace = true } })
      expect.output(target .. "\n", world:run({ "readlink", shown }, IN_BOX))
      policy.rules(world, {})
      local script = "readlink ~/.changed; readlink ~/.config/shown"
      expect.output("/usr\n" .. target .. "\n", world:sh(script, IN_BOX))
    end)

    it("gets a note where it keeps a later grant from taking effect", function()
      expect.success(world:sh("mkdir ~/results ~/.config/tool", IN_BOX))
      expect.success(world:pcsh({ "allow", "write", "~/.config/tool" }))
      local removed = expect.exit(0, world:sh("rmdir ~/.config/tool", IN_BOX))
      expect.mentions(removed.stderr, world.home .. "/.config/tool")
      expect.success(world:pcsh({ "allow", "write", "~/results" }))
      local moved = expect.exit(0, world:sh("mv ~/results ~/old", IN_BOX))
      expect.mentions(moved.stderr, world.home .. "/results", "don't reach the host")
      assert.equal("", expect.exit(0, world:sh("mkdir ~/results; >~/results/new", IN_BOX)).stderr)
      assert.is_true(files.exists(world.home .. "/results/new"))
    end)

    it("is never removed from a shared folder of the host's", function()
      local marked = files.mkdir(world.home .. "/work/marked")
      expect.success(world:host({ "chmod", "1755", marked }))
      expect.success(world:run({ "true" }, in_box("--allow-read", marked)))
      expect.success(world:run({ "true" }, in_box("--allow-write", world.home .. "/work")))
      assert.is_true(files.exists(marked))
    end)

    it("fails no run when many come and go with their own flags", function()
      local runs, again = {}, 'for i in 1 2 3 4 5 6 7 8 9 10; do "$@" || exit; done'
      for number = 1, 8 do
        local file = files.write(("%s/notes/%d/note"):format(world.home, number % 5), "x")
        local argv = world:run_argv({ "cat", file }, in_box("--no-ask", "--allow-read", file))
        runs[number] = world:spawn(World.join({ "sh", "-c", again, "sh" }, argv))
      end
      for _, run in ipairs(runs) do
        expect.output("xxxxxxxxxx", run:wait())
      end
    end)

    it("sends no later mount elsewhere by a link that the host had", function()
      local old = files.link(world.home .. "/old", world.project)
      files.write(world.project .. "/id", "project")
      expect.output("project", world:run({ "cat", old .. "/id" }, IN_BOX))
      expect.success(world:host({ "rm", old }))
      files.write(old .. "/id", " and old")
      local options = { on = "box", flags = { "--allow-read", old } }
      expect.output("project and old", world:run({ "cat", "id", old .. "/id" }, options))
    end)

    it("makes way for a later project, and keeps its contents under another name", function()
      local leave = "cd; echo mine >file; mkfifo fifo; ln -s /usr link; ln -s loop loop"
      expect.success(world:sh(leave, IN_BOX))
      for _, name in ipairs({ "file", "fifo", "link", "loop" }) do
        local project = files.mkdir(world.home .. "/" .. name .. "/project")
        expect.output(project .. "\n", world:sh("pwd -P", { on = "box", cwd = project }))
      end
      expect.output("mine\n/usr\n", world:sh("cat ~/file.~1~; readlink ~/link.~1~", IN_BOX))
    end)

    it("makes way for the host's later file or link, each time under a new name", function()
      local config = world.home .. "/.gitconfig"
      expect.success(world:sh("mkdir ~/.gitconfig; echo first >~/.gitconfig/note", IN_BOX))
      files.write(config, "host's file\n")
      expect.output("host's file\n", world:run({ "cat", config }, IN_BOX))
      expect.success(world:host({ "rm", config }))
      expect.success(world:sh("rm ~/.gitconfig; echo second >~/.gitconfig", IN_BOX))
      files.link(config, files.write(world.home .. "/dotfiles/git", "host's link\n"))
      local all = { "cat", config, config .. ".~1~/note", config .. ".~2~" }
      expect.output("host's link\nfirst\nsecond\n", world:run(all, IN_BOX))
    end)

    it("stays where it is if a command only looks through a link of the host's", function()
      expect.success(world:sh("mkdir ~/notes; echo mine >~/notes/own", IN_BOX))
      files.link(world.home .. "/notes", world.project)
      files.write(world.project .. "/id", "project")
      expect.output("mine\n", world:sh("cat ~/notes/id >/dev/null; cat ~/notes/own", IN_BOX))
    end)

    it("stops no run, and opens nothing, where the host later keeps credentials", function()
      expect.success(world:sh("cd ~/.config; ln -s /tmp gcloud; touch helm", IN_BOX))
      files.write(world.home .. "/.config/gcloud/token", "secret")
      files.write(world.home .. "/.config/helm/registry/token", "secret")
      local script = "echo ran; cd ~/.config; rm gcloud helm; mkdir gcloud helm; "
      local result = world:sh(script .. "cat gcloud/token helm/registry/token", IN_BOX)
      assert.equal("ran\n", expect.failure(result).stdout)
    end)

    it("keeps no tool from making its folders once ~/.config is no longer shown", function()
      expect.success(world:run({ "true" }, IN_BOX))
      policy.rules(world, { allow_read = { ".", replace = true } })
      local script =
        "mkdir -p ~/.config/tool && echo own >~/.config/tool/rc && cat ~/.config/tool/rc"
      expect.output("own\n", world:sh(script, IN_BOX))
      assert.is_false(files.exists(world.home .. "/.config/tool"))
    end)
  end)
end

describe("a link on the way to what is shown", function()
  local world = World.per_spec()

  local function read_through(folder, on)
    files.write(world.home .. "/real/note", "through")
    local link = files.link(folder .. "/links/current", world.home .. "/real")
    local options = { on = on, flags = { "--allow-read", link } }
    expect.output("through", world:run({ "cat", link .. "/note" }, options))
  end

  for _, on in ipairs(World.TARGETS) do
    it("is made in a folder that is not there yet, " .. on.label, function()
      read_through(world.home, on)
      read_through(world.root, on)
    end)
  end

  it("is followed for every path alike, if an image has it just above home", function()
    local layer = { { "data/" }, { world.root:sub(2), symlink = "/data" } }
    local beside = files.write(world.root .. "/side/note", "beside ")
    files.write(world.project .. "/note", "within")
    local on = images.busybox(world.root .. "/image", { layer }).target
    local options = { on = on, flags = { "--allow-read", beside } }
    expect.output("beside within", world:run({ "cat", beside, "note" }, options))
  end)

  it("is made in an image whose folder of homes is a link #root", function()
    local top = world.home:match("^/([^/]+)")
    local layer = { { "var/" .. top .. "/" }, { top, symlink = "var/" .. top } }
    local image = images.busybox(world.root .. "/image", { layer })
    files.link(world.home .. "/.gitconfig", files.write(world.home .. "/dotfiles/git", "git"))
    expect.success(world:pcsh({ "create", image.reference, "box" }))
    for _, on in ipairs({ image.target, "box", "box" }) do
      read_through(files.mkdir(world.home .. "/" .. #files.list(world.home)), on)
      expect.output("git", world:sh("cat ~/.gitconfig", { on = on }))
    end
  end)
end)

describe("a machine's link into a folder of the host's", function()
  local world, temporary = World.per_spec(), World.per_spec("/tmp")

  it("has nothing there make way", function()
    local out, wanted = world.home .. "/out", files.write(temporary.root .. "/wanted", "")
    local precious = files.write(out .. temporary.root:sub(#"/tmp" + 1), "precious")
    expect.success(
      world:pcsh({ "create", images.busybox(world.root .. "/image").reference, "box" })
    )
    expect.success(world:sh('rm -r /tmp && ln -s "$1" /tmp', { on = "box", args = { out } }))
    local flags = { "--allow-write", out, "--allow-read", wanted }
    expect.success(world:run({ "cat", wanted }, { on = "box", flags = flags }))
    assert.equal("precious", files.read(precious))
    assert.equal(1, #files.list(out))
  end)
end)

describe("an allowed path that the host removes", function()
  local world = World.per_spec()

  local MACHINES = {
    host = function()
      return "host"
    end,
    ["an image"] = function()
      return images.busybox(world.root .. "/image").reference
    end,
  }

  it("is made again on the host where the rule has a link", function()
    local file = files.write(world.home .. "/real/file", "old")
    files.link(world.home .. "/link", "real")
    require("support.config").user(
      world,
      'pcsh.policy({ filesystem = { allow_write = { "~/link/file" } } })'
    )
    expect.success(world:sh("echo new >~/link/file", { on = "dev" }))
    for _, on in ipairs({ "dev", World.EPHEMERAL }) do
      assert(os.remove(file))
      expect.success(world:sh("echo again >~/link/file", { on = on }))
      assert.equal("again\n", files.read(file))
    end
  end)

  for label, image in pairs(MACHINES) do
    it("is missing in a machine of " .. label .. ", and made again on the host", function()
      expect.success(world:pcsh({ "create", image(), "box" }))
      local read = files.write(world.home .. "/notes/read", "old")
      local file = files.write(world.home .. "/notes/file", "old")
      local folder = files.mkdir(world.home .. "/work/out")
      for path, kind in pairs({ [read] = "read", [file] = "write", [folder] = "write" }) do
        expect.exit(0, world:pcsh({ "allow", kind, path }))
      end
      local function run(script)
        return world:sh(script, { on = "box" })
      end
      expect.output("oldold", run("cat ~/notes/*"))
      expect.success(world:host({ "rm", "-r", read, file, folder }))
      expect.output("", run("ls -A ~ | grep -e notes -e work; true"))
      expect.success(run("echo new >~/notes/file; mkdir -p ~/work/out; echo new >~/work/out/made"))
      assert.same({ "new\n", "new\n" }, { files.read(file), files.read(folder .. "/made") })
    end)
  end
end)

describe("a mount point in the host's /var/tmp", function()
  local world, lasting = World.per_spec(), World.per_spec("/var/tmp")

  it("is removed from the /tmp of a machine on host, once its run has ended", function()
    local note = files.write(lasting.root .. "/note", "noted")
    local script = 'echo ready; read go; cat "$1"'
    local options = { on = "dev", flags = { "--allow-read", note } }
    local argv = world:run_argv({ "sh", "-c", script, "sh", note }, options)
    local run = world:spawn(argv, { stdin = true })
    run:await_output("ready")
    expect.success(world:run({ "test", "-e", lasting.root }, { on = "dev" }))
    run:write("go\n")
    expect.output("ready\nnoted", run:wait())
    expect.failure(world:run({ "test", "-e", lasting.root }, { on = "dev" }))
  end)
end)

describe("a sandbox's own ~/.cache", function()
  local world = World.per_spec()

  it("gives way to a grant of the host's, which is yet to be made", function()
    expect.success(world:pcsh({ "allow", "write", "~/.cache" }))
    expect.success(world:sh("mkdir -p ~/.cache/tool"))
    assert.is_true(files.exists(world.home .. "/.cache/tool"))
  end)

  it("is there from the start", function()
    local image = images.busybox(world.root .. "/image").target
    for _, on in ipairs({ World.EPHEMERAL, "dev", image }) do
      expect.output("own\n", world:sh("echo own >~/.cache/note; cat ~/.cache/note", { on = on }))
    end
    assert.is_false(files.exists(world.home .. "/.cache/note"))
  end)
end)

describe("a mount point in a tool's folder", function()
  local world = World.per_spec()

  it("takes no new folder in the host's place", function()
    local out = files.mkdir(world.home .. "/.tool/out")
    local allowed = { on = "dev", flags = { "--allow-write", out } }
    -- The process that stays keeps the mount point.
    expect.success(world:sh("mkdir ~/.tool/out/first && { sleep 600 >/dev/null 2>&1 & }", allowed))
    local refused = expect.failure(world:sh("mkdir ~/.tool/out/second", { on = "dev" }))
    expect.mentions(refused.stderr, "blocked: write " .. out .. "/second")
    assert.same({ "first" }, files.list(out))
  end)
end)
