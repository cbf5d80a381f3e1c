local Process = require("support.process")
local tunnel = require("pcsh.net.tunnel")

describe("a proxy's login", function()
  it("is encoded as base64(1) does it, at every length", function()
    for _, text in ipairs({ "", "a", "a:", "ada", "ada:", "\0\255\254:pässword\n" }) do
      assert.equal(
        Process.run({ "base64", "--wrap=0" }, { stdin = text }).stdout,
        tunnel.base64(text)
      )
    end
  end)
end)
