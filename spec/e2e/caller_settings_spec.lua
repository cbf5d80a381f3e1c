local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

local function under(setting)
  return { "bash", "-c", setting .. '; exec "$@"', "bash" }
end

describe("a machine that was started under a soft limit", function()
  local world = World.per_spec()

  local function later(setting, script, later_setting)
    expect.success(world:run({ "true" }, { on = "dev", via = under(setting) }))
    return world:sh(script, { on = "dev", via = under(later_setting or ":") })
  end

  it("has the broker truncate by each run's own limit", function()
    local truncate = [[: >file; python3 -ISc 'import os; os.truncate("file", 3000000)']]
    expect.success(later("ulimit -Sf 1000", truncate))
    expect.mentions(later(":", truncate, "ulimit -Sf 1000").stderr, "File too large")
  end)

  it("lets a later run have more processes", function()
    local threads = world:host({ "ps", "-Lo", "lwp=", "-U", tostring(require("luv").getuid()) })
    local allowed = select(2, threads.stdout:gsub("\n", "")) + 300
    local script = [[python3 -ISc 'import threading
threading.stack_size(65536); held = threading.Event()
for _ in range(%d): threading.Thread(target=held.wait, daemon=True).start()']]
    expect.success(later("ulimit -Su " .. allowed, script:format(allowed + 10)))
  end)

  it("gives each run its caller's every limit", function()
    expect.output("7\n", later("ulimit -Sl 5", "ulimit -l", "ulimit -Sl 7"))
  end)
end)

describe("a caller that is held to one CPU", function()
  local world = World.per_spec()

  local CPUS = { "grep", "Cpus_allowed_list", "/proc/self/status" }

  local function on_one()
    return { "taskset", "--cpu-list", expect.success(world:host(CPUS)):match("%d+") }
  end

  it("binds its own run in a machine, and no later one", function()
    for _, via in ipairs({ on_one(), {}, on_one() }) do
      local outside = expect.success(world:host(CPUS, { via = via }))
      expect.output(outside, world:run(CPUS, { on = "dev", via = via }))
    end
  end)

  it("has pcsh.map do one job at a time", function()
    local body = "function(n) io.write(n) pcsh.sleep(0.01) io.write(n) end"
    local script = config.script(world, ("pcsh.map({ 1, 2 }, %s)"):format(body))
    expect.output("1122", world:pcsh({ "do", script }, { via = on_one() }))
  end)
end)

describe("a run with few descriptors", function()
  local world = World.per_spec()

  it("fails a write rather than part a file from a name that it could not look for", function()
    local deep = files.write(world.project .. ("/a"):rep(100) .. "/file", "old\n")
    expect.success(world:host({ "ln", deep, "near" }))
    local result = world:sh("echo lost >>near", { via = under("ulimit -Sn 64") })
    expect.mentions(result.stderr, "Too many open files")
    expect.success(world:sh("echo new >>near"))
    assert.equal("old\nnew\n", files.read(deep))
  end)

  it("serves any number of processes", function()
    local script = "for n in $(seq 40); do touch $n && chmod 600 $n && rm $n || exit; done"
    expect.success(world:sh(script, { via = under("ulimit -n 32") }))
  end)

  it("names them as the cause, if it can't start", function()
    expect.success(world:run({ "true" }, { on = "dev" }))
    for count = 16, 30 do
      local result = world:run({ "true" }, { on = "dev", via = under("ulimit -Sn " .. count) })
      expect.omits(result.stderr, "Landlock", "busy", "traceback")
    end
  end)
end)

describe("a umask that takes the owner's rights", function()
  local world = World.per_spec()

  it("is the command's, and leaves pcsh's own files usable", function()
    local strict = { via = under("umask 0377") }
    expect.success(world:pcsh({ "allow", "net", "a.test" }, strict))
    expect.output("0377\n", world:sh("umask", World.merge(strict, { on = "dev" })))
    expect.success(world:pcsh({ "allow", "net", "b.test" }))
    expect.success(world:sh(": >~/file", { on = "dev" }))
  end)
end)
