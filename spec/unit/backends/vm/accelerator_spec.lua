local accelerators = require("pcsh.backends.vm.accelerator")

local function choose(asked, obstacle)
  return accelerators.choose(asked, function()
    return obstacle
  end)
end

describe("the choice of an accelerator", function()
  it("is KVM where the user may use it", function()
    assert.same({ name = "kvm" }, choose(nil))
    assert.same({ name = "kvm" }, choose(""))
    assert.same({ name = "kvm" }, choose("kvm"))
  end)

  it("is emulation otherwise, with the cause and the fix", function()
    assert.equal("tcg", choose(nil, "missing").name)
    assert.matches("there is no /dev/kvm", choose(nil, "missing").problem)
    assert.matches("usermod", choose(nil, "denied").fix)
  end)

  it("is emulation when asked, without a look at the device or a note", function()
    for _, asked in ipairs({ "tcg", " TCG\r" }) do
      assert.same({ name = "tcg" }, accelerators.choose(asked, error))
    end
  end)

  it("refuses KVM that was asked for and can't be had, and a name that it doesn't know", function()
    assert.equal("cannot_isolate", select(2, choose("kvm", "denied")).code)
    assert.equal("bad_request", select(2, choose("hvf")).code)
  end)
end)
