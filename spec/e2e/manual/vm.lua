local assert = require("luassert")
local hub = require("support.hub")
local vm = require("support.vm")

return {
  ["--backend vm #kernel"] = function(reader, block)
    local world = reader.world
    world.env.PCSH_VM_KERNEL = vm.KERNEL
    hub.serve(world, { "alpine:latest", "debian:12" })
    reader:follow(block, { ["uname -r"] = vm.kernel_version(), nproc = "4" })
    assert.equal("running", world:machine("box").status)
  end,
}
