local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

for _, on in ipairs(World.TARGETS) do
  describe("the project of a run, " .. on.label, function()
    local world = World.per_spec()
    local top, inner

    before_each(function()
      top = files.write(world.project .. "/top", "top\n")
      inner = files.mkdir(world.project .. "/a/b")
    end)

    it("is the current folder, when nothing marks one", function()
      expect.output(inner .. "\n", world:run({ "pwd" }, { on = on, cwd = inner }))
      expect.failure(world:run({ "cat", top }, { on = on, cwd = inner }))
    end)

    it("is the git work tree, and the command starts where pcsh did", function()
      world:git({ "init", "-q" })
      expect.output(inner .. "\ntop\n", world:sh("pwd; cat ../../top", { on = on, cwd = inner }))
    end)

    it("is reached by the links that $PWD leads through, and by no other", function()
      local link = files.link(world.home .. "/short", world.project)
      local options = { on = on, cwd = link, env = { PWD = link } }
      local other = files.link(world.home .. "/stale", world.project .. "/a")
      expect.success(world:run({ "test", "-f", link .. "/top" }, options))
      options.env.PWD = other
      expect.failure(world:run({ "test", "-L", other }, options))
    end)

    it("leaves the host's folder around such a link the host's", function()
      local link = files.link(world.home .. "/work/short", world.project)
      local by_shell, by_rule = { env = { PWD = link } }, { flags = { "--allow-read", link } }
      for _, options in ipairs({ by_shell, by_rule }) do
        options.on = on
        expect.success(world:run({ "test", "-f", link .. "/top" }, options))
        local result = world:sh("echo >~/work/notes", options)
        expect.mentions(expect.failure(result).stderr, "blocked: write")
      end
    end)

    it("is not chosen by --workdir, and pcsh says so", function()
      world:git({ "init", "-q" })
      local options = { on = on, flags = { "--workdir", inner } }
      expect.output("", world:run({ "true" }, options))
      options.cwd = world.home
      expect.mentions(world:run({ "true" }, options).stderr, "is hidden here", "cd there")
    end)

    it("is not moved by a .git folder that a sandbox made", function()
      world:git({ "init", "-q" })
      expect.success(world:run({ "mkdir", ".git" }, { on = on, cwd = inner }))
      expect.output("top\n", world:run({ "cat", top }, { on = on, cwd = inner }))
      world:git({ "init", "-q" }, { cwd = inner })
      expect.failure(world:run({ "cat", top }, { on = on, cwd = inner }))
    end)

    it("is the folder of the nearest pcsh.lua, before the git work tree", function()
      world:git({ "init", "-q" })
      files.write(world.project .. "/a/pcsh.lua", "")
      world:pcsh({ "trust" }, { cwd = inner })
      expect.output("b\npcsh.lua\n", world:run({ "ls", ".." }, { on = on, cwd = inner }))
      expect.failure(world:run({ "cat", top }, { on = on, cwd = inner }))
    end)

    it("is never home or above it: the command starts in its own home, with a note", function()
      for _, cwd in ipairs({ world.home, world.root, "/" }) do
        local script = 'pwd; touch made; test ! -e "$1"'
        local result = world:sh(script, { on = on, cwd = cwd, args = { top } })
        expect.output(world.home .. "\n", result)
        expect.mentions(result.stderr, "pcsh:", "home")
        assert.is_false(files.exists(world.home .. "/made"))
      end
    end)

    it("is not home, even when home is a git work tree", function()
      local secret = files.write(world.home .. "/diary", "secret")
      world:git({ "init", "-q", world.home })
      local result = expect.failure(world:run({ "cat", top, secret }, { on = on }))
      assert.equal("top\n", result.stdout)
    end)

    it("may have any characters in its path", function()
      local odd = files.mkdir(world.home .. "/it's a,b:c \\ é\n$x")
      expect.output(odd .. "\n", world:sh("touch made; /bin/pwd", { on = on, cwd = odd }))
      assert.same({ "made" }, files.list(odd))
    end)

    it("may lie within ~/.config, and is still really written", function()
      local dotfiles = files.mkdir(world.home .. "/.config/editor")
      expect.success(world:run({ "touch", "made" }, { on = on, cwd = dotfiles }))
      assert.same({ "made" }, files.list(dotfiles))
    end)

    it("is where --workdir starts from", function()
      for workdir, expected in pairs({ ["a/b"] = inner, [inner] = inner, ["/tmp"] = "/tmp" }) do
        local result = world:run({ "pwd" }, { on = on, flags = { "--workdir", workdir } })
        expect.output(expected .. "\n", result)
      end
    end)

    it("does not stand in for a --workdir that is missing", function()
      local result = world:run(
        { "touch", "made" },
        { on = on, flags = { "--workdir", "/nowhere" } }
      )
      expect.refusal(result, "/nowhere")
      assert.is_false(files.exists(world.project .. "/made"))
    end)
  end)

  describe("a home and project under /tmp, " .. on.label, function()
    local world = World.per_spec("/tmp")

    it("work like any other #root", function()
      files.write(world.home .. "/diary", "secret")
      files.write(world.home .. "/.config/app/rc", "allowed")
      local script = "touch made /tmp/scratch && test ! -e ~/diary && cat ~/.config/app/rc"
      expect.output("allowed", world:sh(script, { on = on }))
      assert.same({ "made" }, files.list(world.project))
    end)
  end)
end
