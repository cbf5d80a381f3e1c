local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")
local vm = require("support.vm")

local SCRIPT = [[
uname -r
exec 3<edited 4>log
cat edited && echo written >&4 && touch up
while [ -e up ]; do sleep 0.1; done
cat <&3 && exec 3<&-
python3 -ISc '
import mmap
with open("edited", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    mapped[:3] = b"NEW"
    mapped.flush()']]

-- What 9p's options mean has changed between the two.
for _, tool in ipairs({ "kernel", "newkernel" }) do
  describe("a guest on .tools/" .. tool .. " #kernel #" .. tool, function()
    local world = vm.world()

    it("shares its open files with the host at once, and can map one", function()
      local kernel = uv.fs_realpath(".tools/" .. tool .. "/vmlinuz")
      local edited = files.write(world.project .. "/edited", "old\n")
      local argv = world:run_argv({ "sh", "-c", SCRIPT }, { flags = { "--backend", "vm" } })
      local run = world:spawn(argv, { env = { PCSH_VM_KERNEL = kernel } })
      poll.until_true("the command", function()
        return files.exists(world.project .. "/up")
      end)
      assert.equal("written\n", files.read(world.project .. "/log"))
      files.write(edited, "new and longer\n")
      os.remove(world.project .. "/up")
      expect.output(kernel:match("vmlinuz%-(.*)$") .. "\nold\nnew and longer\n", run:wait())
      assert.equal("NEW and longer\n", files.read(edited))
    end)
  end)
end
