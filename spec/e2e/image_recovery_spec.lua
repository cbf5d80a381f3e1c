local Proxy = require("support.stalling_proxy")
local Registry = require("support.registry")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")
local images = require("support.images")
local poll = require("support.poll")

describe("a pull that goes wrong", function()
  local world = World.per_spec()
  local registry, proxy, direct, relayed

  before_each(function()
    registry = world:own(Registry.start(world.root .. "/registry"))
    direct = registry:push(images.busybox(world.root .. "/image", { { { "motd", "hi" } } }), "app")
    proxy = world:own(Proxy.start(registry))
    relayed = proxy.address .. "/app"
  end)

  local function start_pull(reference, ...)
    return world:spawn({ World.PCSH, "image", "pull", reference, ... })
  end

  local function stored(kind)
    return files.list(world.state .. "/" .. kind)
  end

  local function expect_nothing_stored()
    expect.mentions(expect.success(world:pcsh({ "image", "list" })), "No images")
    assert.same({ {}, {} }, { stored("images/layers"), stored("scratch") })
  end

  local function expect_whole(reference)
    local options = { on = images.target(reference), deadline = 60 }
    expect.output("hi", world:run({ "cat", "/motd" }, options))
  end

  it("ends when the registry stalls, at the start or midway", function()
    for _, bytes in ipairs({ 0, 200000 }) do
      proxy:allow(bytes)
      expect.refusal(start_pull(relayed, "--timeout=500ms"):wait(), "no progress for 500ms")
      expect_nothing_stored()
    end
  end)

  it("takes its limit from a run's timeout, and from the environment", function()
    proxy:allow(0)
    local run = world:run(
      { "true" },
      { on = images.target(relayed), flags = { "--timeout=300ms" } }
    )
    expect.refusal(run, "no progress for 300ms")
    local create = world:pcsh({ "create", relayed }, { env = { PCSH_TIMEOUT_MS = "200" } })
    expect.refusal(create, "no progress for 200ms")
    assert.same({}, stored("machines"))
  end)

  it("goes on past the timeout while it makes progress", function()
    proxy:allow(100000)
    local pull = start_pull(relayed, "--timeout=" .. poll.timeout(3))
    proxy:await_stall()
    for _ = 1, 16 do
      poll.pause(0.25 * poll.SLOWNESS)
      proxy:allow(20000)
    end
    proxy:allow()
    assert.is_true(expect.exit(0, pull:wait()).seconds > 3 * poll.SLOWNESS)
  end)

  it("keeps another waiting past that one's timeout while it makes progress", function()
    proxy:allow(100000)
    local first = start_pull(relayed)
    proxy:await_stall()
    local flags = { "--timeout=" .. poll.timeout(2) }
    local second =
      world:spawn(world:run_argv({ "true" }, { on = images.target(relayed), flags = flags }))
    local connections = #proxy.handles
    for _ = 1, 12 do
      poll.pause(0.25 * poll.SLOWNESS)
      proxy:allow(20000)
    end
    assert.equal(connections, #proxy.handles)
    proxy:allow()
    expect.success(first:wait())
    expect.success(second:wait())
  end)

  it("tries again when the connection is closed before an answer", function()
    local pull = start_pull(relayed)
    proxy.holds_before = "application/octet-stream"
    proxy:await_stall()
    proxy:drop()
    proxy.holds_before = nil
    expect.success(pull:wait())
  end)

  it("tries again when the connection is dropped, and gives up in the end", function()
    proxy:allow(50000)
    local pull = start_pull(relayed)
    -- A newer skopeo also tries again by itself, so the number of connections varies.
    poll.until_true("the pull to give up", function()
      if proxy.held[1] then
        proxy:drop()
        proxy:allow(50000)
      end
      return pull.exit
    end)
    expect.refusal(pull:wait(), "EOF")
    expect_nothing_stored()
    pull = start_pull(relayed)
    proxy:await_stall()
    proxy:drop()
    proxy:allow()
    expect.success(pull:wait())
    expect_whole(relayed)
  end)

  it("leaves nothing when it is interrupted", function()
    proxy:allow(200000)
    local pull = start_pull(relayed)
    proxy:await_stall()
    pull:kill("sigint")
    expect.exit(130, pull:wait())
    expect_nothing_stored()
  end)

  it("leaves no half image when it is killed while it unpacks", function()
    local layers = {}
    for index = 1, 40 do
      layers[index] = { { "motd", index == 40 and "hi" or "early" } }
    end
    local reference = images.busybox(world.root .. "/tall", layers).reference
    local pull = start_pull(reference)
    poll.until_true("a layer", function()
      return stored("images/layers")[1]
    end)
    pull:kill("sigkill")
    expect.exit(137, pull:wait())
    expect.mentions(expect.success(world:pcsh({ "image", "list" })), "No images")
    expect_whole(reference)
    expect.success(world:pcsh({ "image", "prune" }, { deadline = 60 }))
    expect_nothing_stored()
  end)

  it("lets seven pulls of one image succeed when an eighth is killed midway", function()
    proxy:allow(200000)
    local doomed, others = start_pull(relayed), {}
    proxy:await_stall()
    for index = 1, 7 do
      others[index] = start_pull(relayed, "--json")
    end
    doomed:kill("sigkill")
    doomed:wait()
    proxy:allow()
    local digest = Registry.manifest(direct)
    for _, pull in ipairs(others) do
      assert.equal(digest, expect.tool_ok(expect.json(pull:wait(60))).digest)
    end
    expect_whole(relayed)
    assert.same({ 2, {} }, { #stored("images/layers"), stored("scratch") })
  end)

  it("refuses a layer, a config or a manifest that doesn't match its digest", function()
    local digest, manifest = Registry.manifest(direct)
    for _, blob in ipairs({ manifest.layers[1].digest, manifest.config.digest, digest }) do
      local path = registry:blob_path(blob)
      local text = files.read(path)
      local at = text:find("sha256:", 1, true) and text:match("sha256:()") or #text // 2
      files.write(path, text:sub(1, at - 1) .. (text:byte(at) == 48 and 1 or 0) .. text:sub(at + 1))
      expect.refusal(start_pull(direct .. "@" .. digest):wait(), "doesn't match its digest")
      expect_nothing_stored()
      files.write(path, text)
    end
    expect_whole(direct .. "@" .. digest)
  end)

  it("says that the disk is full, while it fetches or unpacks, and gives the space back", function()
    local script =
      '"$0" image pull "$1"; status=$?; find "$XDG_DATA_HOME/pcsh" -type f; exit $status'
    local function pull_onto(size)
      local small =
        hosts.after(('mount -t tmpfs -o size=%s tmpfs "$XDG_DATA_HOME/pcsh"'):format(size))
      files.mkdir(world.state)
      return world:host({ "sh", "-c", script, World.PCSH, direct }, { via = small })
    end
    expect.refusal(pull_onto("300k"), "disk is full", "skopeo")
    expect.omits(expect.refusal(pull_onto("2m"), "disk is full").stderr, "skopeo")
    expect.mentions(expect.success(pull_onto("20m")), "busybox")
  end)

  it("is mended as pcsh advises, if a machine has lost its layers or its image", function()
    local on_box = { on = "box" }
    local function lose(folder)
      expect.success(world:pcsh({ "stop", "box" }))
      local remove = { "unshare", "-r", "--map-auto", "rm", "-r", world.state .. "/" .. folder }
      expect.success(world:host(remove))
      return expect.exit(125, world:run({ "true" }, on_box)).stderr
    end
    expect.success(world:pcsh({ "create", direct, "box" }))
    registry:push(images.busybox(world.root .. "/image", { { { "motd", "newer" } } }), "app")
    for _, folder in ipairs({ "images/layers", "images" }) do
      expect.success(start_pull(lose(folder):match("`pcsh image pull (.-)`")):wait())
      expect.output("hi", world:run({ "cat", "/motd" }, on_box))
    end
    expect.success(start_pull(direct):wait())
    lose("images/layers")
    expect.refusal(world:run({ "true" }, { on = images.target(direct) }), "pcsh image pull")
  end)

  it("is mended by pulling again, if the stored record was damaged", function()
    expect.success(world:pcsh({ "create", direct, "box" }))
    local record = stored("images/records")[1]
    files.write(world.state .. "/images/records/" .. record .. "/image.json", "{")
    expect.refusal(world:run({ "true" }, { on = "box" }), "damaged", "pcsh image pull")
    expect.success(world:pcsh({ "image", "prune" }))
    expect.success(start_pull(direct):wait())
    expect.output("hi", world:run({ "cat", "/motd" }, { on = "box" }))
  end)
end)
