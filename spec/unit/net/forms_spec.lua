local forms = require("pcsh.net.forms")

describe("published ports", function()
  it("are one for each of the host's, where the later rule wins", function()
    local order, ports = forms.published({ "9000:80", 3000, "9000:81", "3000" })
    assert.same({ { 9000, 3000 }, { [9000] = 81, [3000] = 3000 } }, { order, ports })
  end)
end)
