local assert = require("luassert")
local cjson = require("cjson")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local hub = require("support.hub")
local manual = require("support.manual")

local function first_block()
  return manual.blocks("docs/lua.md")[1]
end

return {
  ['sandbox("web"'] = function(reader, block)
    hub.serve(reader.world, { "node:22" })
    reader:configure(block)
    local result = reader:type("NPM_TOKEN=made-up pcsh do test")
    expect.output("tested with CI=1 NPM_TOKEN=made-up\n", result)
  end,

  ["pcsh run web"] = function(reader, block)
    hub.serve(reader.world, { "node:22" })
    files.write(reader.world.project .. "/pcsh.lua", first_block().text)
    reader:follow(block, {
      ["pnpm dev"] = reader:serving("localhost:3000", "served\n"),
      ["pcsh do test"] = "tested",
    })
  end,

  ["imgae"] = function(reader, block)
    reader:configure({ text = first_block().text:gsub("image =", "imgae =") })
    assert.equal(reader:localize(block.text), expect.refusal(reader:type("pcsh do test")).stderr)
  end,

  ['extends = "base"'] = function(reader, block)
    hub.serve(reader.world, { "debian:12" })
    reader:configure(block)
    expect.output("installed\n", reader:type("pcsh run build -- gcc"))
    expect.output("ed\n", reader:type("EDITOR=ed pcsh run dev -- printenv EDITOR"))
  end,

  ["replace = true"] = function(reader, block)
    reader:configure(block)
    expect.output("far 80\n", reader:type("pcsh run -- curl --silent registry.example.com"))
    expect.failure(reader:type("pcsh run -- curl --silent github.com"))
    expect.failure(reader:type("pcsh run -- mkdir migrations"))
    expect.output("test\n", reader:type("NODE_ENV=test pcsh run -- printenv NODE_ENV"))
  end,

  ['recipe("deploy"'] = function(reader, block)
    reader:configure(block)
    expect.output("live\ttrue\t2\n", reader:type("pcsh do deploy live --dry-run"))
    expect.refusal(reader:type("pcsh do deploy moon"), "test", "live")
  end,

  ['recipe("fresh"'] = function(reader, block)
    local world = reader.world
    hub.serve(world, { "debian:12" })
    files.write(world.project .. "/install.sh", "#!/bin/sh\ncp app /bin && echo installed", "755")
    files.write(world.project .. "/app", "#!/bin/sh\necho 1.0", "755")
    reader:configure(block)
    expect.output("installed\n", reader:type("pcsh do fresh"))
    assert.same({}, files.list(world.state .. "/machines"))
  end,

  ['tier("huge"'] = function(reader, block)
    reader:configure(block)
    reader.world:create("big", "--size", "huge")
    assert.equal(16, reader.world:machine("big").cpus)
    expect.output("hi\n", reader:type("pcsh x echo hi"))
    expect.refusal(reader:type("pcsh x echo publish"), "publish from the host")
  end,

  ["workspace.library"] = function(reader, block)
    reader:install()
    local settings = cjson.decode(reader:localize(block.text))
    assert.same({ "pcsh.lua" }, files.list(settings["workspace.library"][1]))
    local version = config.run_script(reader.world, "print(_VERSION)")
    expect.output(settings["runtime.version"] .. "\n", version)
  end,
}
