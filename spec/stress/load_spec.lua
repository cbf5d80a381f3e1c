local Census = require("stress.census")
local Conversation = require("support.conversation")
local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")
local poll = require("support.poll")
local pool = require("stress.pool")
local property = require("support.property")
local scale = require("stress.scale")

local WIDTH = 32

-- A write through the broker, a write of its own, a child, output and a status.
local WORK =
  'echo "$1" >"$1" && cat "$1" >"/tmp/$1" && cat "/tmp/$1" && rm "$1" "/tmp/$1"; exit "$2"'

describe("under load #cgroup", function()
  local world = World.per_spec()
  local census, image

  before_each(function()
    math.randomseed(scale.seed)
    census = Census.start(world)
    image = images.busybox(world.project .. "/image")
    expect.success(world:pcsh({ "create", image.reference, "of-image" }))
    world:create("plain")
    world:create("sized", "--size", "small")
  end)

  local function all_succeed(count, job)
    assert.same({}, pool(world, count, WIDTH, job))
  end

  it("runs all succeed, and leave nothing", function()
    local places = {
      {},
      { flags = { "--size", "tiny" } },
      { on = image.target },
      { on = "plain" },
      { on = "sized" },
      { on = "of-image" },
    }
    local function run(index, place)
      local token, status = "run-" .. index, math.random(0, 3)
      local command = { "sh", "-c", WORK, "sh", token, tostring(status) }
      return world:run_argv(command, place), token .. "\n", status
    end
    local keeper = math.tointeger(world:machine("of-image").pid)
    local descriptors = Census.descriptors(keeper)
    all_succeed(#places, function(index)
      return run(index, places[index])
    end)
    census:settle()

    local count, began = scale.pick(300, 10000), poll.now()
    all_succeed(count, function(index)
      return run(index, property.pick(places))
    end)
    local seconds = poll.now() - began
    census:expect_no_leftovers()
    assert.equal(descriptors, Census.descriptors(keeper))
    local line = "%d runs, %d at a time, in %.0f s: 0 failed, 0 left over"
    scale.report(line, count, WIDTH, seconds)
  end)

  it("one pcsh serves run after run, and keeps no descriptor or child of them", function()
    local server = world:spawn({ World.PCSH, "mcp" }, { stdin = true })
    local talk, last = Conversation.new(server), 0
    local places = {
      { image = "host" },
      { image = "host", tier = "tiny" },
      { image = image.reference },
      { machine = "sized" },
      { machine = "of-image" },
    }
    local function serve(count)
      for _ = 1, count do
        last = last + 1
        local request = { action = "run", command = { "echo", tostring(last) } }
        local arguments = World.merge(request, places[last % #places + 1])
        local params = { name = "container_sandbox", arguments = arguments }
        talk:send({ jsonrpc = "2.0", id = last, method = "tools/call", params = params })
        local result = talk:await({ id = last }).result
        assert.equal(last .. "\n", result.structuredContent.stdout, result.content[1].text)
      end
    end
    local function held()
      local processes = census:processes()
      local descriptors = 0
      for _, pid in ipairs(processes) do
        descriptors = descriptors + #files.list("/proc/" .. pid .. "/fd")
      end
      return #processes, descriptors
    end
    serve(#places)
    -- The server then starts a spare bridge, which takes a moment to open its descriptors.
    local processes, descriptors
    poll.until_true("what it holds to be steady", function()
      processes, descriptors = held()
      poll.pause(0.5)
      local now, open = held()
      return now == processes and open == descriptors
    end)
    census:settle()
    local count = scale.pick(30, 1000)
    serve(count)
    local now, open
    poll.within(poll.DEADLINE, function()
      now, open = held()
      return now <= processes and open <= descriptors
    end)
    local growth = "%d processes with %d descriptors, from %d with %d"
    assert(
      now <= processes and open <= descriptors,
      growth:format(now, open, processes, descriptors)
    )
    census:expect_no_leftovers({ "mounts" })
    scale.report("%d runs from one pcsh: 0 failed, 0 more descriptors, mounts or processes", count)
  end)

  it("machines all run at once, each with its own files, and leave nothing", function()
    local count = scale.pick(20, 200)
    local kinds = { { "host" }, { "host", "--size", "small" }, { image.reference } }
    local function in_each(script, stdout)
      all_succeed(count, function(index)
        local name = "machine-" .. index
        local command = { "sh", "-c", script, "sh", name }
        return world:run_argv(command, { on = name }), stdout(name)
      end)
    end
    census:settle()
    all_succeed(count, function(index)
      local kind = property.pick(kinds)
      return { World.PCSH, "create", kind[1], "machine-" .. index, table.unpack(kind, 2) }
    end)
    in_each('echo "$1" >~/name; sleep 3600 >/dev/null 2>&1 &', function()
      return ""
    end)
    in_each("cat ~/name; grep -lx sleep /proc/[0-9]*/comm | wc -l", function(name)
      return name .. "\n1\n"
    end)
    for _, machine in ipairs(world:machines()) do
      assert.equal("running", machine.status, machine.id)
    end
    local processes = #census:processes()
    all_succeed(count, function(index)
      return { World.PCSH, "remove", "machine-" .. index, "--force" }
    end)
    census:expect_no_leftovers()
    scale.report("%d machines at once, with %d processes: 0 failed, 0 left over", count, processes)
  end)

  it("the count of what is left over sees a process, a cgroup and a file", function()
    census:settle()
    world:create("extra", "--size", "small")
    local found = table.concat(census:leftovers(), "\n")
    expect.mentions(found, "pcsh-keeper", "cgroups: ", "machines/extra/machine.json")
  end)

  it("the count of what is left over sees one more mount in a keeper's namespace", function()
    local keeper = math.tointeger(world:machine("of-image").pid)
    local function in_keeper(...)
      local enter = { "nsenter", "--target=" .. keeper, "--user", "--mount" }
      expect.success(world:host(World.join(enter, { "--preserve-credentials", ... })))
    end
    census:settle()
    in_keeper("mount", "-t", "tmpfs", "tmpfs", "/tmp")
    local found = table.concat(census:leftovers({ "mounts" }), "\n")
    assert.matches("^mounts: %d+ in the keeper " .. keeper .. " $", found)
    in_keeper("umount", "/tmp")
    census:expect_no_leftovers({ "mounts" })
  end)
end)
