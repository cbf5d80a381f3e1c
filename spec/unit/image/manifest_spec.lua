local manifests = require("pcsh.image.manifest")

local LAYER = { digest = "sha256:" .. ("ab"):rep(32) }

local function check(config, layers)
  return manifests.check({ name = "app" }, LAYER.digest, { layers = layers or { LAYER } }, config)
end

local function code(...)
  return select(2, check(...)).code
end

describe("an image's manifest", function()
  it("gives only the variables and the folder that a command can have", function()
    local env = { "A=1", "B=", "=x", "C", "D=\0", 7, { "E=1" } }
    local manifest = check({ config = { Env = env, WorkingDir = "srv//app/" } })
    assert.same({ { "A=1", "B=" }, "/srv/app" }, { manifest.env, manifest.workdir })
    for _, settings in ipairs({ 7, {}, { Env = "A=1", WorkingDir = 7 }, { WorkingDir = "" } }) do
      manifest = check({ config = settings })
      assert.same({ {} }, { manifest.env, manifest.workdir })
    end
  end)

  it("gives the volumes that are folders, in order", function()
    local volumes = { ["/var/lib/db/"] = {}, data = {}, ["/"] = {}, ["/a\0"] = {} }
    assert.same({ "/data", "/var/lib/db" }, check({ config = { Volumes = volumes } }).volumes)
    assert.is_nil(check({ config = { Volumes = { "/listed" } } }).volumes)
  end)

  it("gives them under keys in another case too, as Docker does", function()
    local manifest = check({ config = { env = { "A=1" }, workingDir = "/srv" } })
    assert.same({ { "A=1" }, "/srv" }, { manifest.env, manifest.workdir })
  end)

  it("is refused without a config or layers, or with a digest that could be a path", function()
    assert.equal("bad_image", code(nil))
    assert.equal("bad_image", code({}, {}))
    assert.equal("bad_image", code({}, { LAYER, { digest = "sha256:../../etc/passwd" } }))
  end)

  it("is refused for a chart, which a registry can hold too", function()
    local function of_type(kind)
      local manifest = { layers = { LAYER }, config = { mediaType = "application/vnd." .. kind } }
      return manifests.check({ name = "app" }, LAYER.digest, manifest, {})
    end
    assert.is_table((of_type("docker.container.image.v1+json")))
    assert.equal("bad_image", select(2, of_type("cncf.helm.config.v1+json")).code)
  end)

  it("is refused for another system, and past the layers that the kernel stacks", function()
    assert.equal("wrong_architecture", code({ os = "windows" }))
    local layers = {}
    for index = 1, 500 do
      layers[index] = LAYER
    end
    assert.equal(500, #check({}, layers).layers)
    layers[501] = LAYER
    assert.equal("too_large", code({}, layers))
  end)
end)
