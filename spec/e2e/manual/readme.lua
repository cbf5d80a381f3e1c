local assert = require("luassert")
local files = require("support.files")
local hub = require("support.hub")

return {
  ["pcsh run dev -- npm test"] = function(reader, block)
    local world = reader.world
    hub.serve(world, { "node:22", "debian:12" })
    files.write(world.project .. "/package.json", '{"scripts": {"test": "echo in $PCSH_SANDBOX"}}')
    files.write(world.project .. "/deploy.sh", "#!/bin/sh\nwget -qO- api.example.com", "755")
    reader:follow(block, {
      ["dev -- npm test"] = "in dev",
      ["node:22"] = "tested in the image",
      ["deploy.sh"] = "far 80",
      ["pcsh status"] = "box",
    })
  end,

  ["$ pcsh run dev"] = function(reader, block)
    files.write(reader.world.home .. "/.ssh/id_ed25519", "")
    local replayed = {}
    for line in block.text:gmatch("%f[^\n%z]%$ ([^\n]+)") do
      replayed[#replayed + 1] = "$ " .. line .. "\n" .. reader:type("exec 2>&1; " .. line).stdout
    end
    assert.equal(reader:localize(block.text), table.concat(replayed))
  end,
}
