local qemu = require("pcsh.backends.vm.qemu")

local function options(changes)
  local shape = { architecture = "x86_64", qemu = "/q", accelerator = "tcg", name = "box" }
  shape.cpus, shape.memory, shape.ports = 2, 512 << 20, {}
  for key, value in pairs(changes) do
    shape[key] = value
  end
  local argv, found = qemu.argv(shape), {}
  for index, word in ipairs(argv) do
    found[word] = argv[index + 1]
  end
  return found
end

describe("QEMU's command line", function()
  it("has the guest's size and published ports", function()
    local found = options({ ports = { 3000 } })
    assert.same({ "2", "512M" }, { found["-smp"], found["-m"] })
    assert.matches(",hostfwd=tcp:127.0.0.1:3000-:3000", found["-netdev"], 1, true)
  end)

  it("turns on QEMU's own filter", function()
    assert.matches("^on,.*spawn=deny", options({})["-sandbox"])
  end)

  it("gives a KVM guest the host's CPU, and keeps its defences", function()
    local found = options({ accelerator = "kvm" })
    assert.same({ "kvm", "host" }, { found["-accel"], found["-cpu"] })
    assert.not_matches("mitigations", found["-append"])
  end)

  it("uses microvm on x86, and virt on arm64", function()
    assert.matches("^microvm", options({})["-machine"])
    local arm = options({ architecture = "aarch64" })
    assert.matches("^virt", arm["-machine"])
    assert.matches("console=ttyAMA0", arm["-append"])
  end)
end)

describe("a guest's size", function()
  it("is what was asked for, and has a default for each field", function()
    assert.same({ 8, 2 << 30 }, { qemu.size({ cpus = 8 }, "tcg", 2) })
    assert.same({ 1, 1 << 30 }, { qemu.size({ memory = 1 << 30 }, "tcg", 16) })
    assert.same({ 2, 4 }, { (qemu.size({}, "kvm", 2)), (qemu.size({}, "kvm", 16)) })
  end)
end)
