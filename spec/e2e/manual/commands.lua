local Internet = require("support.internet")
local expect = require("support.expect")
local poll = require("support.poll")

return {
  ["python3 -m http.server"] = function(reader, block)
    local world, dev = reader.world, { on = "dev" }
    reader:follow(block)
    poll.until_true("the server to answer", function()
      return world:run(Internet.curl("localhost:8000"), dev).code == 0
    end)
    expect.mentions(expect.success(world:run({ "cat", "/tmp/server.log" }, dev)), "GET / ")
  end,
}
