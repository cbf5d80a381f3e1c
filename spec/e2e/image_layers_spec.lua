local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local tar = require("support.tar")

describe("unpacking an image", function()
  local world = World.per_spec()

  local function build(layers, name)
    return images.busybox(world.root .. "/" .. (name or "image"), layers)
  end

  local function sh(image, script)
    return world:sh(script, { on = image.target, deadline = 120 })
  end

  local function tree(image)
    return expect.success(sh(image, "cd /t && find . -mindepth 1 | cut -c3- | sort | xargs"))
  end

  local function stored_layers()
    return #files.list(world.state .. "/images/layers")
  end

  it("reads gzip, zstd and plain layers, and empty ones", function()
    local image = build({
      { { "t/gzip", "1" }, compression = "gzip" },
      { { "t/zstd", "2" }, compression = "zstd" },
      { { "t/plain", "3" } },
      {},
      { text = "", compression = "gzip" },
    })
    expect.output("123", sh(image, "cd /t && cat gzip zstd plain"))
  end)

  it("deletes what a whiteout names, and only from the layers below #root", function()
    local image = build({
      { { "t/file", "" }, { "t/folder/inner", "" }, { "t/kept", "" }, { "t/again/old", "" } },
      {
        { "t/.wh.file" },
        { "t/.wh.folder" },
        { "t/.wh.never-there" },
        { "nowhere/.wh.at-all" },
        { "t/own", "" },
        { "t/.wh.own" },
        { "t/.wh.again" },
        { "t/again/new", "" },
      },
    })
    assert.equal("again again/new kept own\n", tree(image))
  end)

  it("empties an opaque folder, wherever its marker comes in the layer", function()
    local image = build({
      {
        { "t/first/old", "" },
        { "t/last/old", "" },
        { "t/last/sub/old", "" },
        { "t/bare/old", "" },
      },
      {
        { "t/first/" },
        { "t/first/.wh..wh..opq" },
        { "t/first/new", "" },
        { "t/last/sub/new", "" },
        { "t/last/.wh..wh..opq" },
        { "t/bare/.wh..wh..opq" },
      },
    })
    assert.equal("bare first first/new last last/sub last/sub/new\n", tree(image))
  end)

  it("lets a file, a folder and a link replace one another", function()
    local image = build({
      { { "t/a/inner", "" }, { "t/b", "file" }, { "t/c", symlink = "a" }, { "t/d/inner", "" } },
      {
        { "t/c/" },
        { "t/a", "now a file" },
        { "t/b/" },
        { "t/b/x", "" },
        { "t/d", symlink = "a" },
      },
    })
    assert.equal("a b b/x c d\n", tree(image))
    expect.output("now a file", sh(image, "test -d /t/c && cat /t/d"))
  end)

  it("makes hard links, also to a lower layer and in place of a file #root", function()
    local image = build({
      { { "t/low", "low" }, { "t/replaced", "old" }, { "t/x", "x" }, { "t/y", hardlink = "t/x" } },
      { { "t/replaced", hardlink = "t/low" }, { "t/x", "new" } },
    })
    local script = "cd /t && test low -ef replaced && cat replaced x y"
    expect.output("lownewx", sh(image, script))
  end)

  it("makes a parent behind a link that leads nowhere yet", function()
    local links = {
      { "opt", symlink = "var/opt" },
      { "var/opt", symlink = "/srv/new/../opt/" },
      { "loop", symlink = "loop" },
    }
    local image = build({ links, { { "opt/app/x", "behind" } } })
    expect.output("var/opt\nbehind", sh(image, "readlink /opt; cat /srv/opt/app/x"))
    expect.refusal(sh(build({ links, { { "loop/x", "" } } }), "true"), "layer 3", "loop/x")
  end)

  it("leaves out a device under each of its names", function()
    local image = build({
      { { "t/null", device = true }, { "t/same", hardlink = "t/null" }, { "t/file", "" } },
    })
    assert.equal("file\n", tree(image))
  end)

  it("gives a missing parent the mode that it has below, else 755", function()
    local image = build({
      { { "t/sticky/", mode = "1777" }, { "t/real/" }, { "t/link", symlink = "/t/real" } },
      { { "t/sticky/file", "" }, { "t/new/deep/file", "" }, { "t/link/file", "" } },
    })
    local script = "cd /t && test -L link -a -f real/file && stat -c %a sticky new new/deep"
    expect.output("1777\n755\n755\n", sh(image, script))
  end)

  it("keeps owners, modes, times and odd names #root", function()
    local long, decomposed = "t/" .. ("long/"):rep(60) .. "name", "t/cafe\u{301}"
    local image = build({
      {
        { "t/own/", uid = 1000, gid = 50, mode = "2750", mtime = 1234567890 },
        { "t/own/setuid", "", uid = 65534, gid = 65534, mode = "4711" },
        { "t/own/link", symlink = "setuid", uid = 7, gid = 8 },
        { "t/fifo", fifo = true },
        { "t/device", device = true },
        { long, "1" },
        { decomposed, "2" },
        { "t/new\nline \255", "3" },
      },
    })
    local script = "cd /t; test -p fifo && stat -c '%u:%g %a %Y' own own/setuid own/link"
    local wanted = "1000:50 2750 1234567890\n65534:65534 4711 1000000000\n7:8 777 1000000000\n"
    expect.output(wanted, sh(image, script))
    local cat = { "cat", "/" .. long, "/" .. decomposed, "/t/new\nline \255" }
    expect.output("123", world:run(cat, { on = image.target }))
  end)

  it("gives a folder the mode and the time of its last entry, also if it is there below", function()
    local image = build({
      { { "t/old/", mtime = 1000 } },
      {
        { "./t/shared/" },
        { "t/shared/", mode = "1777" },
        { "t/app/", mode = "555" },
        { "t/app/", mtime = 2000 },
        { "t/old/", mtime = 3000 },
        { "t/old/file", "" },
        { "t/gone/", mode = "700" },
        { "t/gone", symlink = "old" },
      },
    })
    local listed = "1777 1000000000\n755 2000\n755 3000\n"
    expect.output(listed, sh(image, "cd /t && stat -c '%a %Y' shared app old"))
  end)

  it("lets a layer change a folder's owner and mode, and keeps what is in it", function()
    local image = build({
      { { "t/", mode = "2700", uid = 5, gid = 5 }, { "t/kept", "" } },
      { { "t/", mode = "751", uid = 6 } },
    })
    expect.output("6:0 751\nkept\n", sh(image, "stat -c '%u:%g %a' /t; ls /t"))
  end)

  it(
    "changes a 0555 folder and a 000 file in the next layer, and removes them cleanly #root",
    function()
      local image = build({
        { { "t/", mode = "555", uid = 5 }, { "t/secret", "old", mode = "0" }, { "t/gone", "" } },
        { { "t/secret", "new", mode = "0" }, { "t/.wh.gone" }, { "t/shut/", mode = "0" } },
      })
      expect.output("555\n0\n0\nnew", sh(image, "stat -c %a /t /t/*; cat /t/secret"))
      expect.success(world:pcsh({ "image", "remove", image.reference }))
      assert.equal(0, stored_layers())
      assert.same({}, files.list(world.state .. "/scratch"))
    end
  )

  it("stacks 100 layers in order, equal ones too", function()
    local layers = {}
    for index = 1, 99 do
      layers[index] = index % 10 == 0 and {} or { { "t/last", index .. "" }, { "t/" .. index, "" } }
    end
    expect.output("99 91\n", sh(build(layers), "echo $(cat /t/last) $(ls /t | wc -l)"))
    expect.success(world:pcsh({ "image", "prune" }, { deadline = 120 }))
  end)

  it("stores a shared layer once, and keeps it while an image has it", function()
    local one, two = build({ { { "t/one", "" } } }, "one"), build({ { { "t/two", "" } } }, "two")
    assert.equal("one\n", tree(one))
    assert.equal("two\n", tree(two))
    assert.equal(3, stored_layers())
    expect.success(world:pcsh({ "image", "remove", one.reference }))
    assert.equal(2, stored_layers())
    assert.equal("two\n", tree(two))
  end)

  it("unpacks a stored layer anew where it lies on other layers", function()
    local top = { { "t/copy", hardlink = "t/source" } }
    for _, text in ipairs({ "one", "two" }) do
      expect.output(text, sh(build({ { { "t/source", text } }, top }, text), "cat /t/copy"))
    end
  end)

  it("accepts a last file without padding, and refuses one that is cut short", function()
    local whole = tar.of({ { "t/file", "12345" } })
    expect.output("12345", sh(build({ { text = whole:sub(1, 517) } }), "cat /t/file"))
    expect.refusal(sh(build({ { text = whole:sub(1, 515) } }, "cut"), "true"), "layer 2", "t/file")
  end)

  it("takes no orders for the overlay from a layer, and keeps other attributes", function()
    local xattrs = { ["user.overlay.opaque"] = "y", ["user.a"] = "1", ["user.z"] = "2" }
    local entries = { { "t/sub/", xattrs = xattrs } }
    assert.equal("sub sub/kept\n", tree(build({ { { "t/sub/kept", "" } }, entries, {} })))
    expect.success(world:pcsh({ "image", "prune" }))
    local lowest = images.build(world.root .. "/lowest", { entries })
    expect.success(world:pcsh({ "image", "pull", lowest.reference }))
    local layers = world.state .. "/images/layers/"
    local folder = layers .. files.list(layers)[1] .. "/files/t/sub"
    local list = "import os, sys; print(*sorted(os.listxattr(sys.argv[1])))"
    expect.output("user.a user.z\n", world:host({ "python3", "-c", list, folder }))
  end)

  it("deletes or replaces a deep tree of a lower layer", function()
    local deep = ("/d"):rep(100) .. "/file"
    local image = build({
      { { "t/a" .. deep, "" }, { "t/b" .. deep, "" } },
      { { "t/.wh.a" }, { "t/b", "" } },
    })
    assert.equal("b\n", tree(image))
  end)

  describe("writes nothing outside the layer #root", function()
    local outside, climb

    before_each(function()
      outside = files.mkdir(world.root .. "/outside")
      files.write(outside .. "/victim", "untouched")
      climb = ("../"):rep(20) .. outside:sub(2)
    end)

    after_each(function()
      assert.same({ "victim" }, files.list(outside))
      assert.equal("untouched", files.read(outside .. "/victim"))
    end)

    it("by a name or a symbolic link, which stay inside", function()
      local entries = {
        { outside .. "/absolute", "1" },
        { climb .. "/climbing", "2" },
        { "t/link", symlink = outside },
        { "t/link/linked", "3" },
        { "t/link/.wh.victim" },
        { "t/last", symlink = outside .. "/victim" },
        { "t/last", "4" },
      }
      local script = 'cd "$1" && cat absolute climbing linked /t/last'
      local lowest = images.build(world.root .. "/lowest", { entries, images.busybox_layer() })
      for _, image in ipairs({ build({ entries }), lowest }) do
        expect.output("1234", world:sh(script, { on = image.target, args = { outside } }))
      end
    end)

    it("by a hard link or a whiteout of its parent, which are refused", function()
      for _, entry in ipairs({ { "t/link", hardlink = outside .. "/victim" }, { "bin/.wh..." } }) do
        expect.refusal(sh(build({ { entry } }), "true"), "layer 2", entry[1])
        assert.equal(0, stored_layers())
      end
    end)
  end)

  it("refuses an image past the limit on size or entries, and takes one within them", function()
    local bomb = build({ { { "t/huge", size = 7 << 30 } } }, "bomb")
    local function pull(image, env)
      return world:pcsh({ "image", "pull", image.reference }, { env = env })
    end
    expect.refusal(pull(bomb, { PCSH_IMAGE_MAX_SIZE = "1G" }), "1G", "PCSH_IMAGE_MAX_SIZE")
    expect.refusal(pull(bomb, { PCSH_IMAGE_MAX_SIZE = "lots" }), "such as 32G")
    local small = images.build(world.root .. "/small", { { { "a", "12" } }, { { "b", "34" } } })
    expect.refusal(pull(small, { PCSH_IMAGE_MAX_SIZE = "3" }), "3 bytes")
    expect.refusal(pull(small, { PCSH_IMAGE_MAX_ENTRIES = "1" }), "PCSH_IMAGE_MAX_ENTRIES")
    expect.refusal(pull(small, { PCSH_IMAGE_MAX_ENTRIES = "many" }), "many", "such as 2000000")
    assert.equal(0, stored_layers())
    expect.success(pull(small, { PCSH_IMAGE_MAX_SIZE = "4", PCSH_IMAGE_MAX_ENTRIES = "2" }))
  end)

  it("counts the folders that entries imply, and what a layer copies from those below", function()
    local deep = images.build(world.root .. "/deep", { { { "a/one", "" } }, { { "a/two", "" } } })
    local linked = images.build(world.root .. "/linked", {
      { { "a", "12" }, { "b", hardlink = "a" } },
      { { "c", hardlink = "a" } },
    })
    for limit, image in pairs({ PCSH_IMAGE_MAX_ENTRIES = deep, PCSH_IMAGE_MAX_SIZE = linked }) do
      local pull = { "image", "pull", image.reference }
      expect.refusal(world:pcsh(pull, { env = { [limit] = "3" } }), limit)
      expect.success(world:pcsh(pull, { env = { [limit] = "4" } }))
    end
  end)

  it("counts the folders that are made behind a link", function()
    local layer = { { "link", symlink = "a/b/c/d" }, { "link/e/file", "" } }
    local pull = { "image", "pull", images.build(world.root .. "/app", { layer }).reference }
    expect.refusal(world:pcsh(pull, { env = { PCSH_IMAGE_MAX_ENTRIES = "6" } }), "6 entries")
    expect.success(world:pcsh(pull, { env = { PCSH_IMAGE_MAX_ENTRIES = "7" } }))
  end)

  it("stops at the limit while hard links copy a lower file, before the rest is read", function()
    local lower, upper = { { "0", "12" } }, {}
    for index = 1, 3 do
      lower[index + 1] = { tostring(index), hardlink = "0" }
      upper[index] = { "copy" .. index, hardlink = tostring(index) }
    end
    upper[#upper + 1] = { "broken", hardlink = "missing" }
    local pull = { "image", "pull", images.build(world.root .. "/app", { lower, upper }).reference }
    expect.refusal(world:pcsh(pull, { env = { PCSH_IMAGE_MAX_SIZE = "6" } }), "6 bytes")
    expect.refusal(world:pcsh(pull, { env = { PCSH_IMAGE_MAX_SIZE = "8" } }), "broken")
  end)

  it("counts a folder's long name as several entries, since it is kept in memory", function()
    local name = ("a"):rep(200) .. "/" .. ("b"):rep(200) .. "/"
    local pull = { "image", "pull", images.build(world.root .. "/app", { { { name } } }).reference }
    expect.refusal(world:pcsh(pull, { env = { PCSH_IMAGE_MAX_ENTRIES = "2" } }), "2 entries")
    expect.success(world:pcsh(pull, { env = { PCSH_IMAGE_MAX_ENTRIES = "3" } }))
  end)

  it("gives up on a layer that unpacks to nothing for ever", function()
    local text = ""
    for _ = 1, 4 do
      text = world:host({ "gzip" }, { stdin = text:rep(1000) }).stdout
    end
    local image = images.build(world.root .. "/app", {
      { gzipped = text, plain_digest = "sha256:" .. ("0"):rep(64) },
    })
    local pull = world:pcsh({ "image", "pull", image.reference, "--timeout=2s" })
    expect.refusal(pull, "no progress for 2s")
    assert.equal(0, stored_layers())
  end)

  it("refuses a layer that is no archive", function()
    expect.refusal(sh(build({ { text = ("not a tar"):rep(200) } }), "true"), "layer 2")
  end)
end)
