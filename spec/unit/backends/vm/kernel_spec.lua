local Process = require("support.process")
local files = require("support.files")
local formats = require("pcsh.backends.vm.formats")
local kernels = require("pcsh.backends.vm.kernel")
local modules = require("pcsh.backends.vm.modules")
local uv = require("luv")

local ALL = { "virtio_mmio", "virtio_console", "9pnet_virtio", "9p", "virtio_net" }
local HEAD = "\127ELF\0vermagic=6\0"

describe("a guest's kernel", function()
  local root

  before_each(function()
    root = uv.fs_realpath(uv.fs_mkdtemp(os.getenv("PCSH_TEST_SCRATCH") .. "/XXXXXX"))
  end)

  local function list(folder, file, names)
    files.write(folder .. file, "kernel/" .. table.concat(names, ".ko\nkernel/") .. ".ko\n")
    return folder
  end

  local function install(version, names)
    files.write(root .. "/boot/vmlinuz-" .. version, "")
    return list(root .. "/lib/modules/" .. version, "/modules.order", names)
  end

  it("is the newest that has 9p", function()
    install("6.1.0-9-amd64", ALL)
    install("6.1.0-10-amd64", ALL)
    install("6.1.0-11-cloud-amd64", { "virtio_mmio", "virtio_console", "virtio_net" })
    assert.equal("6.1.0-10-amd64", kernels.find(nil, "PACKAGE", root).version)
  end)

  it("may lie among its modules, and have some built in", function()
    local folder = list(root .. "/usr/lib/modules/6.9.1", "/modules.order", { "9p" })
    files.write(list(folder, "/modules.builtin", ALL) .. "/vmlinuz", "")
    assert.equal(folder, kernels.find(nil, "PACKAGE", root).modules)
  end)

  it("is asked for by its package's name, with what is wrong with the one that is there", function()
    assert.matches("install PACKAGE", select(2, kernels.find(nil, "PACKAGE", root)).message)
    install("6.1.0-11-cloud-amd64", { "virtio_mmio", "virtio_console" })
    assert.matches("lacks the module 9pnet", select(2, kernels.find(nil, "PACKAGE", root)).message)
    local bare = files.write(root .. "/bzImage", "")
    assert.matches("has no modules", select(2, kernels.find(bare, "PACKAGE")).message)
  end)

  it("has its modules unpacked and unsigned, each after those that it needs", function()
    local folder = install("6.12.0", { "9p", "net-fs", "virtio_net" })
    local signature = "sig" .. string.pack(">I8I4", 0, 3) .. "~Module signature appended~\n"
    local packed =
      Process.run({ "xz" }, { stdin = HEAD .. "9p\0depends=net-fs\0" .. signature }).stdout
    files.write(folder .. "/kernel/9p.ko.xz", packed)
    files.write(folder .. "/kernel/net-fs.ko", HEAD .. "netfs")
    assert.matches("virtio_net", select(2, modules.read(folder, formats.unpack, false)))
    files.write(folder .. "/kernel/virtio_net.ko", HEAD .. "net\0depends=net_fs\0")
    local wanted =
      { HEAD .. "netfs", HEAD .. "9p\0depends=net-fs\0", HEAD .. "net\0depends=net_fs\0" }
    assert.same(wanted, modules.read(folder, formats.unpack, false))
    assert.equal(wanted[2] .. signature, modules.read(folder, formats.unpack, true)[2])
  end)

  it("takes no other file for a module, and waits for no FIFO", function()
    local folder = install("6.12.0", { "9p" })
    local module = files.mkdir(folder .. "/kernel") .. "/9p.ko"
    assert(uv.fs_symlink(files.write(root .. "/secret", "hush"), module))
    assert.matches("is no module", select(2, modules.read(folder, formats.unpack, false)))
    assert(uv.fs_unlink(module))
    Process.run({ "mkfifo", module })
    assert.matches("can't be read", select(2, modules.read(folder, formats.unpack, false)))
  end)

  it(
    "has the sections for tracing renamed in place, unless its modules must stay signed",
    function()
      local folder = install("6.12.0", { "9p" })
      local module = HEAD .. "\0.BTF\0.BTF.base\0.rela__mcount_loc\0.rela.text\0"
      files.write(folder .. "/kernel/9p.ko", module)
      local renamed = HEAD .. "\0.BT-\0.BTF.base\0.rela__mcount_lo-\0.rela.text\0"
      assert.same({ renamed }, modules.read(folder, formats.unpack, false))
      assert.same({ module }, modules.read(folder, formats.unpack, true))
    end
  )
end)
