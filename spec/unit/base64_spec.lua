local Process = require("support.process")
local base64 = require("pcsh.base64")

describe("a login", function()
  it("is encoded as base64(1) does it, at every length", function()
    for _, text in ipairs({ "", "a", "a:", "ada", "ada:", "\0\255\254:pässword\n" }) do
      assert.equal(Process.run({ "base64", "--wrap=0" }, { stdin = text }).stdout, base64(text))
    end
  end)
end)
