local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local hosts = require("support.hosts")

local FILTER = require("luv").cwd() .. "/build/outer-filter"

-- Each row: the host, its stand-in, then words for the cause and for the fix.
local UNFIT = {
  {
    "allows no user namespaces",
    hosts.without_user_namespaces,
    { "user namespace", "max_user_namespaces" },
  },
  { "allows no network namespaces", hosts.without_network_namespaces, { "namespace", "max_" } },
  { "allows no mounts", { FILTER, "mount" }, { "cannot isolate", "user namespace" } },
  { "allows only the old mount call", { FILTER, "fsopen" }, { "cannot isolate", "mounting" } },
  { "allows no id map", hosts.without_id_maps, { "cannot isolate", "the id map" } },
  { "has /proc partly masked", hosts.with_masked_proc, { "/proc", "container" } },
}

describe("a host that", function()
  local world = World.per_spec()

  it("lacks nothing runs commands, and status says what is not enforced yet", function()
    expect.output("ran\n", world:run({ "echo", "ran" }, { via = hosts.unchanged }))
    expect.mentions(expect.success(world:pcsh({ "status" })), "native", "deny_write")
  end)

  for _, row in ipairs(UNFIT) do
    local options, words = { via = row[2] }, row[3]

    describe(row[1], function()
      for _, on in ipairs(World.TARGETS) do
        it("refuses a run " .. on.label .. ", with the cause and the fix", function()
          local result = world:run({ "touch", "made" }, World.merge(options, { on = on }))
          expect.refusal(result, table.unpack(words))
          assert.same({}, files.list(world.project))
        end)
      end

      it("gives the tool the code cannot_isolate", function()
        local request = { action = "run", image = "host", command = { "true" } }
        expect.tool_error("cannot_isolate", world:tool(request, options))
      end)

      it("has the cause and the fix in its status", function()
        expect.mentions(world:pcsh({ "status" }, options).stdout, table.unpack(words))
      end)
    end)
  end

  it("has a read-only home runs ephemerally, and names what a machine lacks", function()
    local options = { env = { XDG_DATA_HOME = files.mkdir(world.root .. "/shut") .. "/data" } }
    expect.success(world:host({ "chmod", "555", world.root .. "/shut" }))
    expect.output("a\n", world:sh("echo a >/dev/null && echo a >file && cat file", options))
    expect.failure(world:sh("echo >.env", options))
    options.on = "dev"
    expect.refusal(world:run({ "true" }, options), "permission denied", "XDG_DATA_HOME")
  end)

  it("allows no network namespaces says so, also when the config is slow to load", function()
    files.write(world.home .. "/.config/pcsh/init.lua", "repeat until os.clock() > 0.1")
    local options = { via = hosts.without_network_namespaces }
    local result = world:pcsh({ "run", "--image", "host", "--", "true" }, options)
    expect.refusal(result, "network step", "max_")
  end)

  it("can't isolate is left with no machine by a failed create", function()
    local options = { via = hosts.without_user_namespaces }
    expect.refusal(world:pcsh({ "create", "host", "box" }, options), "user namespace")
    assert.same({}, world:machines())
  end)
end)

describe("a host with mounts of its own", function()
  local world = World.per_spec()

  for kind, mount in pairs({
    tmpfs = "mount -n -t tmpfs none",
    ["bind mount"] = "mkdir ~/source; mount -n --bind ~/source",
  }) do
    it("has an idle machine restarted for a project on a missed " .. kind, function()
      files.mkdir(world.home .. "/disk")
      local via = hosts.after([[
setpriv --inh-caps=-all --ambient-caps=-all "$1" run dev -- true
]] .. mount .. " ~/disk; cd ~/disk; echo mounted >file")
      local result = world:sh("cat file && echo >made", { on = "dev", via = via })
      expect.output("mounted\n", result)
      expect.mentions(result.stderr, "restarting", "mounts")
      assert.same({}, files.list(world.home .. "/disk"))
    end)
  end

  it("has none restarted for a file that is shared by itself", function()
    local file = files.write(world.home .. "/notes", "")
    local result = world:sh("echo new >~/notes", { on = "dev", flags = { "--allow-write", file } })
    assert.same({ "", "new\n" }, { result.stderr, files.read(file) })
  end)

  it("is told by status that a machine's ~/.config needs a local store", function()
    files.mkdir(world.home .. "/.config")
    local store = files.mkdir(world.root .. "/store")
    local via = hosts.after([[
mount -n -t tmpfs none /mnt; mkdir /mnt/lower /mnt/upper /mnt/work; cd /mnt
mount -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none "$XDG_DATA_HOME"]])
    local function status(through)
      return world:pcsh({ "status" }, { via = through, env = { XDG_DATA_HOME = store } }).stdout
    end
    expect.mentions(status(via), "in a machine, " .. world.home .. "/.config can't be shown")
    expect.omits(status(hosts.unchanged), "can't be shown")
  end)
end)

describe("a store on a file system that has no modes", function()
  local world = World.per_spec()

  local function with_store(script)
    local options =
      { via = hosts.with_stick("rw"), env = { XDG_DATA_HOME = world.home .. "/stick" } }
    return world:host({ "sh", "-ec", script, World.PCSH }, options)
  end

  it("gets a warning when a machine starts, and no yes for images", function()
    files.mkdir(world.home .. "/.config")
    local result = expect.exit(0, with_store('"$0" run dev -- true; "$0" status'))
    expect.mentions(result.stderr, "doesn't keep modes", "XDG_DATA_HOME")
    assert.matches("NO +images +none can run", result.stdout)
    expect.success(world:run({ "true" }, { on = "dev" }))
  end)

  it("sets a machine's own folder aside for the host's file of that name", function()
    local script =
      '"$0" run dev -- mkdir ~/k; echo text >~/k; "$0" run dev --allow-read ~/k -- cat ~/k'
    assert.equal("text\n", with_store(script).stdout)
  end)
end)
