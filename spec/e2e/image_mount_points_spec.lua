local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

describe("the mount points that are stored with an image", function()
  local world = World.per_spec()

  local function pull(layer, options)
    local image = images.busybox(world.root .. "/image", { layer })
    files.mkdir(world.home .. "/.config")
    expect.success(world:pcsh({ "image", "pull", image.reference }, options))
    return image.target
  end

  local function stored()
    local records = world.state .. "/images/records/"
    return records .. files.list(records)[1] .. "/mount-points"
  end

  -- Of what a run mounts over, those that it had to make.
  local function made_by_run(on)
    local run = world:spawn(world:run_argv({ "sh", "-c", "echo up; sleep 99" }, { on = on }))
    run:await_output("up")
    local scratch, made = world.state .. "/scratch/", {}
    for _, point in ipairs({ "/etc/hosts", "/run", world.home .. "/.config" }) do
      local is_made = files.exists(scratch .. files.list(scratch)[1] .. "/upper" .. point)
      made[#made + 1] = is_made and point or nil
    end
    run:kill("sigterm")
    run:wait()
    return made
  end

  it("spare a run from making them, which it does if they are missing #root", function()
    local on = pull({})
    assert.same({}, made_by_run(on))
    expect.success(world:host({ "rm", "-r", stored() }))
    assert.same({ "/etc/hosts", "/run", world.home .. "/.config" }, made_by_run(on))
  end)

  it("have the modes that a run would give them, whatever the pull's umask", function()
    local on = pull({}, { via = { "sh", "-c", 'umask 077; exec "$@"', "sh" } })
    expect.output("1777\n755\n755\n", world:sh("stat -c %a /tmp /run ~", { on = on }))
  end)

  it("give way to the image's own folders and links", function()
    local on = pull({
      { "etc/", mode = "711" },
      { "var/run/" },
      { "var/run/state", "kept\n" },
      { "run", symlink = "var/run" },
    })
    local script = "stat -c %a /etc; readlink /run; cat /run/state"
    expect.output("711\nvar/run\nkept\n", world:sh(script, { on = on }))
  end)

  it("stay as they are, whatever a run does", function()
    local on = pull({})
    expect.success(world:sh("chmod 700 /run ~ && echo left >/run/note", { on = on }))
    local script = "test ! -e /run/note && stat -c %a /run ~"
    expect.output("755\n755\n", world:sh(script, { on = on }))
  end)

  it("don't show under another home", function()
    local on = pull({})
    local look = { "test", "-e", world.home .. "/.config" }
    expect.success(world:run(look, { on = on }))
    local data = world.state:match("^(.*)/pcsh$")
    for _, home in ipairs({ files.mkdir(world.root .. "/other"), world.root }) do
      expect.exit(1, world:run(look, { on = on, env = { HOME = home, XDG_DATA_HOME = data } }))
    end
  end)
end)
