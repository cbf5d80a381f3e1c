local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

for _, on in ipairs(World.TARGETS) do
  describe("the exit status of a run, " .. on.label, function()
    local world = World.per_spec()

    it("is the command's own, with no word from pcsh #root", function()
      for _, code in ipairs({ 0, 1, 42, 124, 125, 127, 255 }) do
        local result = world:sh('exit "$1"', { on = on, args = { tostring(code) } })
        assert.equal("", expect.exit(code, result).stderr)
      end
    end)

    it("is 128+N after signal N", function()
      expect.exit(137, world:sh("kill -9 $$", { on = on }))
      expect.exit(143, world:sh("kill -TERM $$", { on = on }))
    end)

    it("is the command's, not that of an orphan that ends first", function()
      expect.exit(7, world:sh("( (exit 3) & ); sleep 0.1; exit 7", { on = on }))
    end)

    it("is 127 for a mistyped program, which is named", function()
      local result = expect.exit(127, world:run({ "no-such-program" }, { on = on }))
      expect.mentions(result.stderr, "pcsh:", "no-such-program")
      assert.equal("", result.stdout)
    end)

    it("is 127 too if a folder on PATH can't be searched", function()
      expect.success(world:host({ "mkdir", "-m", "0", "closed" }))
      local env = { PATH = world.project .. "/closed:/usr/bin" }
      expect.exit(127, world:run({ "nosuch" }, { on = on, env = env }))
    end)

    it("is 126 for a file that is not executable, which is named", function()
      files.write(world.project .. "/script", "#!/bin/sh\necho ran\n", "644")
      expect.mentions(expect.exit(126, world:run({ "./script" }, { on = on })).stderr, "script")

      files.write(world.project .. "/script", "#!/bin/sh\necho ran\n", "755")
      expect.output("ran\n", world:run({ "./script" }, { on = on }))
    end)

    it("is 126 for a script on PATH whose interpreter is missing", function()
      files.write(world.project .. "/bin/stale", "#!/no/such/python\n", "755")
      local flags = { "--env", "PATH=/bin::" .. world.project .. "/bin" }
      local result = expect.exit(126, world:run({ "stale" }, { on = on, flags = flags }))
      expect.mentions(result.stderr, "stale", "interpreter")
      expect.exit(127, world:run({ "absent" }, { on = on, flags = flags }))
    end)

    it("is 127 for a shell line given as one word, which no shell sees", function()
      expect.exit(127, world:run({ "touch made; true" }, { on = on }))
      assert.same({}, files.list(world.project))
    end)
  end)
end
