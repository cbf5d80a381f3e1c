local Registry = require("support.registry")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

describe("an image that a model asks for", function()
  local world = World.per_spec()

  local function run(image)
    return (world:tool({ action = "run", image = image, command = { "true" } }))
  end

  local function expect_refused(image, ...)
    for _, answer in ipairs({ run(image), (world:tool({ action = "create", image = image })) }) do
      expect.tool_error("needs_approval", answer)
      expect.mentions(answer.text, "pcsh create " .. image, ...)
    end
  end

  it("may come from the project, but not from a hidden path or a link to one", function()
    expect.tool_ok(run(images.busybox(world.project .. "/image").reference))
    local hidden = images.busybox(world.home .. "/private/image")
    files.link(world.project .. "/link", hidden.folder)
    expect_refused(hidden.reference, "hides")
    expect_refused("oci:link", "hides")
    expect_refused("oci:" .. world.home .. "/private/missing", "hides")
    expect.success(world:run({ "true" }, { on = hidden.target }))
    expect_refused(hidden.reference, "hides")
  end)

  it("may not be one that is partly hidden, or whose link is gone", function()
    local image = images.busybox(world.project .. "/image")
    expect.tool_ok(run(image.reference))
    config.user(world, 'pcsh.policy({ filesystem = { deny_read = { "image/blobs" } } })')
    expect_refused(image.reference, "a part of it")
    local link = files.link(world.project .. "/link", images.busybox(world.home .. "/a/b").folder)
    expect.success(world:pcsh({ "run", "--image", "oci:link", "--", "true" }))
    os.remove(link)
    expect_refused("oci:link", "only a stored copy")
    files.mkdir(link)
    expect_refused("oci:link", "only a stored copy")
    files.link(link .. "/index.json", world.home .. "/a/b/index.json")
    expect_refused("oci:link", "stored copy is of", "/a/b")
    for _, name in ipairs(files.list(world.state .. "/images/tags")) do
      local tag = world.state .. "/images/tags/" .. name
      files.write(tag, (files.read(tag):gsub('"source"', '"unknown"')))
    end
    expect_refused("oci:link", "stored copy is of", "/a/b/index.json")
  end)

  it("may be behind a link that a build moves on", function()
    for _, name in ipairs({ "one", "two" }) do
      os.remove(world.project .. "/result")
      files.link(world.project .. "/result", images.busybox(world.project .. "/" .. name).folder)
      expect.tool_ok(run("oci:result"))
    end
  end)

  it("is read without the links in it, which could lead to a hidden image", function()
    local hidden = images.busybox(world.home .. "/private/image")
    for _, name in ipairs({ "index.json", "oci-layout", "blobs" }) do
      files.link(world.project .. "/links/" .. name, hidden.folder .. "/" .. name)
    end
    expect.success(world:host({ "tar", "-cf", "links.tar", "-C", "links", "." }))
    expect.success(world:host({ "tar", "-cf", "plain.tar", "-C", hidden.folder, "." }))
    expect.tool_ok(run("oci-archive:plain.tar"))
    for _, image in ipairs({ "oci:links", "oci-archive:links.tar" }) do
      local answer = run(image)
      expect.tool_error("needs_approval", answer)
      expect.mentions(answer.text, "pcsh image pull")
      expect.success(world:pcsh({ "image", "pull", image }))
      expect.tool_ok(run(image))
    end
  end)

  describe("by the name of a sandbox that is defined with it", function()
    local hidden

    before_each(function()
      hidden = images.busybox(world.home .. "/private/image")
    end)

    local function run_defined(image)
      config.project(world, ('pcsh.sandbox("web", { image = %q })'):format(image))
      return (world:tool({ action = "run", machine = "web", command = { "true" } }))
    end

    it("may be in the project", function()
      images.busybox(world.project .. "/image")
      expect.tool_ok(run_defined("oci:image"))
    end)

    it("may be at a hidden path, also once only its stored copy is left", function()
      expect.tool_ok(run_defined(hidden.reference))
      expect.success(world:pcsh({ "remove", "web", "--force" }))
      assert(os.rename(hidden.folder, hidden.folder .. ".old"))
      expect.tool_ok(run_defined(hidden.reference))
    end)

    it("needs a yes if a link in the project leads to a hidden one", function()
      files.link(world.project .. "/image", hidden.folder)
      local answer = run_defined("oci:image")
      expect.tool_error("needs_approval", answer)
      expect.mentions(answer.text, "pcsh run web -- true")
      expect.success(world:run({ "true" }, { on = "web" }))
      expect.tool_ok(run_defined("oci:image"))
    end)

    it("is read without the links in it", function()
      for _, name in ipairs({ "index.json", "oci-layout", "blobs" }) do
        files.link(world.project .. "/image/" .. name, hidden.folder .. "/" .. name)
      end
      expect.tool_error("needs_approval", run_defined("oci:image"))
    end)
  end)

  it("has the host fetch no URL that its manifest names", function()
    local cjson, uv = require("cjson"), require("luv")
    local server, was_asked = world:own(uv.new_tcp()), false
    assert(server:bind("127.0.0.1", 0))
    assert(server:listen(1, function()
      was_asked = true
      server:close()
    end))
    local image = images.busybox(world.project .. "/image")
    local manifest = cjson.decode(files.read(images.blob_path(image.folder, image.digest)))
    manifest.config.urls = { "http://127.0.0.1:" .. server:getsockname().port .. "/leak" }
    local text = cjson.encode(manifest)
    local digest = "sha256:" .. world:host({ "sha256sum" }, { stdin = text }).stdout:match("%x+")
    files.write(images.blob_path(image.folder, digest), text)
    local index = cjson.decode(files.read(image.folder .. "/index.json"))
    index.manifests[1].digest, index.manifests[1].size = digest, #text
    files.write(image.folder .. "/index.json", cjson.encode(index))
    expect.mentions(run(image.reference).text, "/leak")
    assert.is_false(was_asked)
  end)

  it("may come only from a registry in allowed_registries", function()
    local registry = world:own(Registry.start(world.root .. "/registry"))
    local reference = registry:push(images.busybox(world.root .. "/image"), "app")
    expect_refused(reference, "allowed_registries")
    assert.equal(0, registry:downloads("sha256"))
    config.user(world, ('pcsh.policy({ allowed_registries = { "%s" } })'):format(registry.address))
    expect.tool_ok(run(reference))
    expect.tool_ok((world:tool({ action = "create", image = reference })))
  end)
end)
