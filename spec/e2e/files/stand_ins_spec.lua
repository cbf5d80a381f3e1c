local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

describe("a write that is meant for a folder of the host's", function()
  local world = World.per_spec()

  before_each(function()
    files.mkdir(world.home .. "/notes")
  end)

  it("doesn't stay inside a repository of dotfiles that is shown in part", function()
    local aliases = files.write(world.home .. "/.dotfiles/aliases", "old")
    files.link(world.home .. "/.gitconfig", files.write(world.home .. "/.dotfiles/gitconfig", ""))
    world:git({ "init", "-q", world.home .. "/.dotfiles" })
    expect.mentions(world:sh("echo new >>~/.dotfiles/aliases").stderr, "write " .. aliases)
    files.write(world.home .. "/.cabal/config", "old")
    local options = { env = { PATH = files.mkdir(world.home .. "/.cabal/bin") .. ":/usr/bin" } }
    expect.success(world:sh("cd ~/.cabal && echo >config.tmp && mv config.tmp config", options))
  end)

  it("is named where it is to a cache that is shown read-only", function()
    local flags = { "--allow-read", files.mkdir(world.home .. "/go/pkg/mod") }
    local script = "mkdir ~/go/pkg/mod/__pycache__; touch ~/go/pkg/mod/new"
    local said = expect.failure(world:sh(script, { flags = flags })).stderr
    expect.mentions(said, "blocked: write " .. world.home .. "/go/pkg/mod/new")
    assert.not_matches("blocked[^\n]*pycache", said)
  end)

  for way, script in pairs({
    ["a rename from the sandbox's home"] = "mkdir -p ~/notes; cp file ~/own; mv ~/own ~/notes/file",
    ["a chmod of the folder first"] = "mkdir -p ~/notes; chmod 755 ~/notes; cp file ~/notes/",
    ["install"] = "install -d ~/notes && install file ~/notes/",
    ["mv to the folder's bare name"] = "mv file ~/notes",
    ["cp to the folder's bare name"] = "cp file ~/notes",
  }) do
    for _, place in ipairs({ "host", way ~= "install" and "an image" or nil }) do
      it(("doesn't stay inside on %s by %s"):format(place, way), function()
        local on = place ~= "host" and images.busybox(world.root .. "/image").target or nil
        files.write(world.project .. "/file", "text")
        expect.failure(world:sh(script, { on = on }))
        assert.same(
          { "text", {} },
          { files.read(world.project .. "/file"), files.list(world.home .. "/notes") }
        )
        expect.success(world:sh(script, { on = on, flags = { "--allow-write", "~/notes" } }))
        assert.equal("text", files.read(world.home .. "/notes/file"))
      end)
    end
  end

  it("doesn't stay inside by a rename to beside the project", function()
    local project = { cwd = files.mkdir(world.home .. "/code/app") }
    local result = expect.failure(world:sh("echo >~/own; mv ~/own ../file", project))
    expect.mentions(result.stderr, "blocked: write " .. world.home .. "/code")
    expect.success(world:sh("echo >~/own; mv ~/own ~/other", project))
  end)

  it("doesn't stay inside because git's config is shown from that folder", function()
    files.link(world.home .. "/.gitconfig", files.write(world.home .. "/notes/gitconfig", ""))
    expect.mentions(expect.failure(world:sh("echo >~/notes/file")).stderr, "blocked: write")
  end)

  for way, script in pairs({
    ["a setgid chmod #root"] = "mkdir -p ~/notes; chmod 2775 ~/notes; echo >~/notes/file",
    ["an ACL"] = "mkdir -p ~/notes; mkdir -m 775 in; cp -a in/. ~/notes; echo >~/notes/file",
    ["a rename of a folder"] = "mkdir ~/stage; echo >~/stage/file; mv -T ~/stage ~/notes",
  }) do
    it("doesn't stay inside after " .. way, function()
      expect.mentions(expect.failure(world:sh(script)).stderr, "blocked: write")
    end)
  end

  it("is not lost when a file that is yet to be written is renamed over a shared one", function()
    local shared = files.write(world.home .. "/conf", "old")
    local script = [[
import os, sys
with open(sys.argv[1] + ".new", "w") as file:
    file.write("new")
    sys.argv[2] == "flushed" and file.flush()
    os.replace(file.name, sys.argv[1])]]
    local function replace(when)
      return world:run(
        { "python3", "-ISc", script, shared, when },
        { flags = { "--allow-write", shared } }
      )
    end
    expect.mentions(expect.failure(replace("early")).stderr, "busy")
    assert.equal("old", files.read(shared))
    expect.success(replace("flushed"))
    assert.equal("new", files.read(shared))
  end)

  it("leaves that folder's mode to the command, but for its mark", function()
    expect.output("1700\n", world:sh("mkdir ~/notes; chmod 700 ~/notes; stat -c %a ~/notes"))
  end)

  it("doesn't get into the project through a link in home", function()
    local real = files.write(world.project .. "/bashrc", "old")
    files.link(world.home .. "/.bashrc", real)
    expect.success(world:sh("echo more >>~/.bashrc"))
    assert.equal("old", files.read(real))
  end)

  it("gets there through a link in home that is granted", function()
    local real = files.write(world.home .. "/notes/vimrc", "old\n")
    files.link(world.home .. "/.vimrc", "notes/vimrc")
    expect.success(world:sh("echo own >>~/.vimrc"))
    expect.success(world:pcsh({ "allow", "write", "~/.vimrc" }))
    expect.success(world:sh("echo new >>~/.vimrc"))
    assert.equal("old\nnew\n", files.read(real))
  end)
end)
