local backends = require("support.backends")
local expect = require("support.expect")

describe("Apple's images", function()
  local world = backends.apple_world()

  local function image(...)
    return expect.tool_ok(expect.json(world:pcsh({ "image", "--json", ... })))
  end

  local function references()
    local list = {}
    for index, entry in ipairs(image("list").images) do
      list[index] = entry.reference
    end
    return list
  end

  it("are pulled for one platform, listed and removed", function()
    image("pull", "alpine:3.22")
    expect.mentions(world.apple:options("image", "pull"), "--platform=linux/arm64")
    assert.same({ "docker.io/library/alpine:3.22" }, references())
    assert.same({ "docker.io/library/alpine:3.22" }, image("remove", "alpine:3.22").removed)
    assert.same({}, references())
    expect.refusal(world:pcsh({ "image", "remove", "alpine:3.22" }), "alpine:3.22")
  end)

  it("are pruned only if they have no tag", function()
    image("pull", "alpine")
    image("pull", "debian@sha256:" .. ("0"):rep(64))
    assert.equal(1, #image("prune").removed)
    assert.same({ "docker.io/library/alpine:latest" }, references())
  end)

  it("are pulled once for many runs", function()
    for _ = 1, 2 do
      expect.success(world:run({ "true" }, { on = backends.ALPINE }))
    end
    assert.equal(1, #world.apple:calls("image", "pull"))
  end)

  it("time out only when the pull stops getting further", function()
    local options = { env = { PCSH_TIMEOUT_MS = "1500" } }
    world.apple:set({ pull_ticks = 20 })
    expect.success(world:pcsh({ "image", "pull", "alpine" }, options))
    world.apple:set({ pull_ticks = 600, pull_stalls = true })
    expect.refusal(world:pcsh({ "image", "pull", "debian" }, options), "timed out")
    local brief = { "run", "--image", "debian", "--timeout", "1500ms", "--", "true" }
    expect.mentions(world:pcsh(brief).stderr, "timed out")
  end)

  it("come from a registry or Apple's store, and not from a file", function()
    expect.refusal(world:pcsh({ "image", "pull", "oci-archive:app.tar" }), "container image load")
    assert.same({}, world.apple:calls())
  end)
end)
