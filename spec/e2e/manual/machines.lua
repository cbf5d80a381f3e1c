local assert = require("luassert")
local expect = require("support.expect")

return {
  ["pcsh create host box"] = function(reader, block)
    reader:follow(block, { ["cat /tmp/note"] = "kept\n" })
    assert.is_nil(reader.world:machine("box"))
  end,

  ["out of memory #cgroup"] = function(reader, block)
    local result = reader:type("pcsh run --image host --size micro -- python3 -c '\"x\" * 2**29'")
    assert.equal(block.text, expect.exit(137, result).stderr)
  end,
}
