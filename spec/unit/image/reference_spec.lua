local references = require("pcsh.image.reference")
local requests = require("pcsh.request")

local DIGEST = "sha256:" .. ("ab"):rep(32)

describe("an image's reference", function()
  it("has one full name, however it was typed", function()
    for text, name in pairs({
      alpine = "docker.io/library/alpine:latest",
      ["alpine:3.22"] = "docker.io/library/alpine:3.22",
      ["docker://alpine"] = "docker.io/library/alpine:latest",
      ["index.docker.io/alpine"] = "docker.io/library/alpine:latest",
      ["team/a__b-c--d.e"] = "docker.io/team/a__b-c--d.e:latest",
      ["docker:24"] = "docker.io/library/docker:24",
      ["localhost/app"] = "localhost/app:latest",
      ["Registry.Test:5000/a/b:V1"] = "registry.test:5000/a/b:V1",
      ["localhost:5000/app:1@" .. DIGEST] = "localhost:5000/app@" .. DIGEST,
      ["oci:out/../app/:1"] = "oci:/base/app:1",
      ["docker-archive:/a b.tar:app:1"] = "docker-archive:/a b.tar:app:1",
    }) do
      assert.equal(name, references.parse(text, "/base").name)
    end
  end)

  it("is refused, with the part at fault", function()
    for text, part in pairs({
      Alpine = "lower-case",
      ["a//b"] = "lower-case",
      ["a..b"] = "lower-case",
      ["a___b"] = "lower-case",
      [("a"):rep(256)] = "lower-case",
      ["app:.1"] = "tag",
      ["app@md5:00"] = "digest",
      ["/srv/app"] = "oci:DIR",
      ["~/app.tar"] = "oci:DIR",
      ["../app"] = "oci:DIR",
      ["https://registry.test/app"] = "REGISTRY",
      ["oci-archive:"] = "path",
    }) do
      local _, refusal = references.parse(text)
      assert.equal("bad_image", refusal.code)
      assert.truthy(refusal.message:find(part, 1, true), refusal.message)
    end
  end)

  it("is shortened only where that means the same", function()
    assert.equal("alpine:3", references.short("docker.io/library/alpine:3"))
    assert.equal("team/app:3", references.short("docker.io/team/app:3"))
    assert.equal("docker.io/a.b/app:3", references.short("docker.io/a.b/app:3"))
    assert.equal("docker.io/library/oci:3", references.short("docker.io/library/oci:3"))
  end)

  it("is on loopback only by that very name or address", function()
    for registry, wanted in pairs({
      ["localhost:5000"] = true,
      ["127.0.0.1"] = true,
      ["localhost.example.test"] = false,
      ["127.0.0.1.example.test"] = false,
    }) do
      assert.equal(wanted, references.is_loopback(registry), registry)
    end
  end)

  it("gives a machine a plain name", function()
    for text, name in pairs({
      host = "host",
      ["alpine:latest"] = "alpine",
      ["registry.test:5000/team/node:22.1"] = "node-22-1",
      ["app@" .. DIGEST] = "app",
      ["oci-archive:out/app.tar.gz"] = "app",
      ["oci:/"] = "machine",
    }) do
      assert.equal(name, references.machine_name(text))
    end
  end)

  it("never gives an invalid name, or one that changes when it is read again", function()
    local parts =
      { "oci:", "a", "B", "/", ".", "-", "_", ":", "@", "é", " ", DIGEST, ("x"):rep(70) }
    math.randomseed(3)
    for _ = 1, 3000 do
      local text = ""
      for _ = 1, math.random(6) do
        text = text .. parts[math.random(#parts)]
      end
      assert.is_true(requests.KINDS.name.accepts(references.machine_name(text) .. "-1000"), text)
      local reference = references.parse(text, "/base")
      if reference then
        assert.equal(reference.name, references.parse(references.short(reference.name)).name)
      end
    end
  end)

  it("takes no registry for a local form, however its name begins", function()
    assert.equal("oci.corp.example/app", references.repository("oci.corp.example/app:1"))
    assert.is_nil(references.repository("oci:/corp/app:1"))
  end)

  it("counts library/ in the length of a name on Docker Hub", function()
    assert.is_table(references.parse(("a"):rep(247)))
    assert.is_nil(references.parse(("a"):rep(248)))
  end)
end)
