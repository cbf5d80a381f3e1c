local diagnose = require("pcsh.backends.apple.diagnose")

describe("the diagnosis of Apple's CLI", function()
  local function host(machine, release)
    return diagnose.host("macos", { machine = machine, release = release })
  end

  it("takes Apple silicon with macOS 26, and tells other Macs what to run", function()
    assert.is_nil(host("arm64", "25.0.0"))
    assert.matches("`softwareupdate ", host("arm64", "24.6.0").message)
    assert.matches("`arch %-arm64 ", host("x86_64", "25.0.0").message)
  end)

  it("gives an unknown error as one short line of plain text", function()
    local said = "[1/2] Fetching\nError: \27[2J" .. ("x"):rep(5000) .. "\nUsage: container\n"
    local _, refusal = diagnose.error("pull", 1, said)
    assert.equal("backend_error", refusal.code)
    assert.matches("^[^%c]+$", refusal.message)
    assert.is_true(#refusal.message < 500)
  end)

  it("suspects an old version when the CLI doesn't know an option", function()
    local _, refusal = diagnose.error("pull", 64, "Error: Unknown option '--progress'\n")
    assert.matches("Unknown option.*brew upgrade container", refusal.message)
  end)
end)
