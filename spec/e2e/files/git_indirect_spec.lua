local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")

describe("what git's config leads to", function()
  local world = World.per_spec()

  before_each(function()
    world:git({ "init", "-q" })
  end)

  local function expect_guarded(guarded, plain)
    for _, target in ipairs(guarded) do
      files.mkdir((world.project .. "/" .. target):match("^(.*)/"))
      local result = world:sh('echo >>"$1"', { args = { target } })
      expect.mentions(expect.failure(result).stderr, "blocked: write")
    end
    files.mkdir((world.project .. "/" .. plain):match("^(.*)/"))
    expect.success(world:sh('echo >>"$1"', { args = { plain } }))
  end

  it("is guarded where husky is in a subfolder", function()
    world:git({ "config", "core.hooksPath", "web/.husky/_" })
    expect_guarded({ "web/.husky/pre-commit", "web/.husky/_/h" }, "web/index.js")
  end)

  it("is guarded for core.fsmonitor, and for the hooks of a push", function()
    world:git({ "config", "core.fsmonitor", "tools/watch" })
    world:git({ "config", "core.hooksPath", "own" })
    expect_guarded({ "tools/watch", ".git/own/pre-receive" }, "tools/other")
  end)

  it("is guarded in a submodule, where git still works", function()
    local library = world.home .. "/library"
    world:git({ "init", "-q", library })
    world:git({ "-C", library, "commit", "-q", "--allow-empty", "-m", "Start" })
    world:git({ "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib/a" })
    world:git({ "-C", "lib/a", "config", "core.hooksPath", ".githooks" })
    world:git({ "-C", "lib/a", "config", "include.path", "../../../../lib/a/more" })
    expect_guarded({ "lib/a/.githooks/pre-commit", "lib/a/more" }, "lib/a/code")
    expect.success(world:sh("cd .git/modules && touch HEAD lib/HEAD && seq 600 | xargs touch"))
    world:git({ "-C", "lib/a", "config", "core.hooksPath", ".husky/_" })
    expect_guarded({ "lib/a/.husky/pre-commit" }, "lib/a/code")
    local tree = { cwd = world.home .. "/tree" }
    world:git({ "commit", "-qm", "Start" })
    world:git({ "worktree", "add", "-q", tree.cwd })
    world:git({ "-c", "protocol.file.allow=always", "submodule", "-q", "update" }, tree)
    world:git({ "-C", "lib/a", "config", "core.hooksPath", "own" }, tree)
    expect.success(world:sh("mkdir lib/a/plain", tree))
    expect.failure(world:sh("mkdir lib/a/own", tree))
    local commit = "git -c user.name=A -c user.email=a@example.test commit -qm Work"
    expect.success(world:sh("cd lib/a && git add code && " .. commit))
  end)

  it("is guarded by way of a linked folder, and the rest of that folder is not", function()
    files.link(world.project .. "/tools", files.mkdir(world.project .. "/real"))
    world:git({ "config", "include.path", "../tools/config" })
    expect_guarded({ "real/config" }, "real/src/a.c")
    expect.failure(world:sh("rm tools"))
    expect.failure(world:sh("mkdir new && mv -T new tools"))
    expect.failure(world:sh("ln -s new link && mv -T link tools"))
  end)

  it("is guarded where `..` comes after a link", function()
    files.write(world.project .. "/git/config", "[include]\npath = ../shared/config\n")
    files.link(world.home .. "/.config/git", world.project .. "/git")
    expect_guarded({ "shared/config" }, "shared/other")
  end)

  it("keeps a link that comes before `..`", function()
    files.link(world.project .. "/link", files.mkdir(world.project .. "/tools/inner"))
    world:git({ "config", "core.hooksPath", "link/../hooks" })
    expect_guarded({ "tools/hooks/pre-commit" }, "tools/inner/plain")
    expect.failure(world:sh("rm link"))
  end)

  it("ends at a NUL, as for git", function()
    files.write(world.project .. "/.git/config", "[core]\nhooksPath = own\0more\n")
    expect_guarded({ "own/pre-commit" }, "plain")
  end)
end)
