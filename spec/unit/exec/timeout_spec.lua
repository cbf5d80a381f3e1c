local timeout = require("pcsh.exec.timeout")
local uv = require("luv")

describe("a timeout", function()
  after_each(function()
    uv.os_unsetenv("PCSH_TIMEOUT_MS")
    uv.os_unsetenv("PI_CONTAINER_TIMEOUT_MS")
  end)

  it("is 120 s, or none while a person watches", function()
    assert.equal(120000, timeout.resolve())
    assert.equal(0, timeout.resolve(nil, true))
  end)

  it("comes from the request, then pcsh's variable, then pandi-container's", function()
    uv.os_setenv("PI_CONTAINER_TIMEOUT_MS", "300")
    assert.equal(300, timeout.resolve(nil, true))
    uv.os_setenv("PCSH_TIMEOUT_MS", "0")
    assert.equal(0, timeout.resolve())
    assert.equal(100, timeout.resolve("100ms"))
  end)

  it("refuses a bad value of its own variable, and passes over the other's", function()
    uv.os_setenv("PI_CONTAINER_TIMEOUT_MS", "soon")
    uv.os_setenv("PCSH_TIMEOUT_MS", "")
    assert.equal(120000, timeout.resolve())
    for _, bad in ipairs({ "5s", "-1" }) do
      uv.os_setenv("PCSH_TIMEOUT_MS", bad)
      assert.matches("^PCSH_TIMEOUT_MS", select(2, timeout.resolve()).message)
    end
  end)
end)
