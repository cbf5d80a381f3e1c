local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local policy = require("support.policy")
local poll = require("support.poll")
local uv = require("luv")

local IN_DEV = { on = "dev" }

describe("a running machine whose ~/.config the host replaces", function()
  local world = World.per_spec()
  local config, token, settings

  before_each(function()
    config = world.home .. "/.config"
    token, settings = files.write(config .. "/gh/hosts.yml", "secret"), config .. "/app/settings"
    files.write(settings, "old")
  end)

  local function replace()
    assert(uv.fs_rename(config, config .. ".bak"))
    files.write(settings, "new")
  end

  local function keep_busy(on)
    local sleeper = world:sleeper()
    expect.success(world:sh('"$@" >/dev/null 2>&1 &', { on = on, args = sleeper.argv }))
    sleeper:await(1)
    return sleeper
  end

  it("restarts if it is idle, and shows the new folder and no old secret #root", function()
    expect.output("old", world:sh("cat ~/.config/app/settings; echo own >~/.config/own", IN_DEV))
    replace()
    local result = world:run({ "cat", token }, IN_DEV)
    assert.equal("", expect.failure(result).stdout)
    expect.mentions(result.stderr, "restarting", "~/.config")
    result = world:run({ "cat", settings, config .. "/own" }, IN_DEV)
    assert.same({ "newown\n", "" }, { result.stdout, result.stderr })
  end)

  it("follows a link that now leads elsewhere", function()
    assert(uv.fs_rename(config, world.home .. "/work"))
    files.link(config, "work")
    expect.output("old", world:run({ "cat", settings }, IN_DEV))
    files.write(world.home .. "/private/app/settings", "new")
    assert(uv.fs_unlink(config))
    files.link(config, "private")
    expect.output("new", world:run({ "cat", settings }, IN_DEV))
    assert.equal("", expect.failure(world:run({ "cat", token }, IN_DEV)).stdout)
  end)

  it("refuses runs while it is in use, and ends nothing", function()
    local sleeper = keep_busy("dev")
    replace()
    expect.refusal(world:run({ "cat", token }, IN_DEV), "~/.config", "`pcsh stop dev`")
    assert.equal(1, #sleeper:pids())
    expect.success(world:pcsh({ "stop", "dev" }))
    expect.output("new", world:run({ "cat", settings }, IN_DEV))
  end)

  it("goes on as it is if the folder only moves behind a link", function()
    expect.success(world:run({ "true" }, IN_DEV))
    assert(uv.fs_rename(config, world.home .. "/dotfiles"))
    files.link(config, "dotfiles")
    local result = world:run({ "cat", settings }, IN_DEV)
    assert.same({ "old", "" }, { result.stdout, result.stderr })
  end)

  it("goes on while it is in use, if it is not shown that folder", function()
    world:create("box", "--home-mount", "none")
    keep_busy("box")
    replace()
    expect.output("ran\n", world:run({ "echo", "ran" }, { on = "box" }))
  end)

  it("hides what the host has moved or deleted while another run has it covered #root", function()
    local password = files.write(config .. "/git/credentials", "secret")
    local sleeper = keep_busy("dev")
    assert(uv.fs_rename(config .. "/gh", world.home .. "/gh.bak"))
    assert(uv.fs_unlink(password))
    assert.equal("old", world:run({ "cat", token, password, settings }, IN_DEV).stdout)
    sleeper:close()
    -- Once the covers are gone, the name is the machine's own to use.
    poll.until_true("a login inside", function()
      return world:sh("mkdir ~/.config/gh && echo own >~/.config/gh/hosts.yml", IN_DEV).code == 0
    end)
    expect.output("own\n", world:run({ "cat", token }, IN_DEV))
  end)

  it("hides each of those, however alike their names are", function()
    local long, secrets = ("long/"):rep(55), {}
    for index, name in ipairs({ "a/b", "a|b", "one/" .. long .. "key", "two/" .. long .. "key" }) do
      secrets[index] = files.write(config .. "/" .. name, "secret")
    end
    policy.rules(world, { deny_read = secrets })
    keep_busy("dev")
    for _, secret in ipairs(secrets) do
      assert(uv.fs_unlink(secret))
    end
    assert.equal("old", world:run({ "cat", settings, table.unpack(secrets) }, IN_DEV).stdout)
  end)

  it("hides a store that the host has moved and linked back, while it is covered", function()
    keep_busy("dev")
    assert(uv.fs_rename(config .. "/gh", world.home .. "/gh"))
    files.link(config .. "/gh", "../gh")
    assert.equal("old", world:run({ "cat", token, settings }, IN_DEV).stdout)
  end)

  it("hides such a store also if the run that stands in it was allowed to", function()
    local sleeper, store = world:sleeper(), config .. "/gh"
    local options = { on = "dev", flags = { "--allow-read", store }, args = sleeper.argv }
    expect.success(world:sh('cd ~/.config/gh; "$@" >/dev/null 2>&1 &', options))
    assert(uv.fs_rename(store, world.home .. "/gh"))
    assert.equal("old", world:run({ "cat", token, settings }, IN_DEV).stdout)
    files.link(store, "../gh")
    assert.equal("old", world:run({ "cat", token, settings }, IN_DEV).stdout)
  end)

  it("hides pcsh's own files that the host has moved and linked back", function()
    expect.success(world:sh("printf private >~/own", IN_DEV))
    world:create("box")
    keep_busy("box")
    assert(uv.fs_rename(world.state, world.home .. "/store"))
    files.link(world.state, world.home .. "/store")
    local own = world.state .. "/machines/dev@builtin/home/own"
    assert.equal("private", files.read(own))
    assert.equal("old", world:run({ "cat", own, settings }, { on = "box" }).stdout)
  end)

  local CHANGES = {
    ["moved and linked back"] = function(folder, elsewhere)
      files.link(folder, elsewhere)
    end,
    ["made afresh"] = function(folder)
      files.mkdir(folder)
    end,
  }

  for label, change in pairs(CHANGES) do
    it("needs a new start once the folder above a hidden file is " .. label, function()
      local git, elsewhere = config .. "/git", world.home .. "/git"
      local password = files.write(git .. "/credentials", "secret")
      local sleeper = keep_busy("dev")
      assert(uv.fs_rename(git, elsewhere))
      change(git, elsewhere)
      local read = { "cat", password, files.write(git .. "/ignore", "new") }
      expect.refusal(world:run(read, IN_DEV), "a folder in one", "`pcsh stop dev`")
      sleeper:close()
      assert.equal("new", world:run(read, IN_DEV).stdout)
    end)

    it("goes on if that folder is " .. label .. " when no run has it covered", function()
      local git, elsewhere = config .. "/git", world.home .. "/git"
      keep_busy("dev")
      local password = files.write(git .. "/credentials", "secret")
      expect.success(world:run({ "true" }, IN_DEV))
      assert(uv.fs_rename(git, elsewhere))
      change(git, elsewhere)
      local read = { "cat", password, files.write(git .. "/ignore", "new") }
      poll.until_true("the last run's mounts to go", function()
        return world:run(read, IN_DEV).stdout == "new"
      end)
    end)
  end

  it("goes by the folder that it last showed above a hidden file", function()
    local git, first = config .. "/git", world.home .. "/first"
    files.write(git .. "/credentials", "secret")
    expect.success(world:run({ "true" }, IN_DEV))
    assert(uv.fs_rename(git, first))
    files.write(git .. "/credentials", "other secret")
    keep_busy("dev")
    expect.success(world:sh("echo own >~/.config/git/ignore", IN_DEV))
    expect.output("own\n", world:run({ "cat", git .. "/ignore" }, IN_DEV))
    assert(uv.fs_rename(git, world.home .. "/second"))
    assert(uv.fs_rename(first, git))
    expect.refusal(world:run({ "true" }, IN_DEV), "a folder in one")
  end)

  it("hides a folder that is partly its own too, and then gives its own part back", function()
    local own, cloud = config .. "/gcloud/own", config .. "/gcloud/token"
    expect.success(world:sh("mkdir ~/.config/gcloud && printf mine >~/.config/gcloud/own", IN_DEV))
    files.write(cloud, "secret")
    poll.until_true("the host's folder to be seen", function()
      return world:run({ "cat", cloud }, { on = "dev", flags = { "--allow-read", cloud } }).code
        == 0
    end)
    local sleeper = keep_busy("dev")
    assert(uv.fs_rename(config .. "/gcloud", world.home .. "/gcloud.bak"))
    assert.equal("", world:run({ "cat", cloud }, IN_DEV).stdout)
    sleeper:close()
    poll.until_true("its own file alone", function()
      return world:run({ "cat", own, cloud }, IN_DEV).stdout == "mine"
    end)
  end)

  it("shows a ~/.cache that is filled and granted later", function()
    keep_busy("dev")
    local blob = files.write(world.home .. "/.cache/blob", "cached")
    local flags = { "--allow-read", world.home .. "/.cache" }
    expect.output("cached", world:run({ "cat", blob }, { on = "dev", flags = flags }))
  end)
end)
