local World = require("support.world")
local locks = require("pcsh.lock")
local task = require("pcsh.task")

describe("a lock", function()
  local world, path = World.per_spec(), nil

  before_each(function()
    path = world.project .. "/lock"
  end)

  local function is_free(options)
    local lock <close> = locks.acquire(path, options)
    return lock ~= nil
  end

  it("has one holder, until its variable is closed", function()
    do
      local _ <close> = assert(locks.acquire(path))
      assert.same({ nil, "another pcsh is using it", "EAGAIN" }, { locks.acquire(path) })
    end
    assert.is_true(is_free())
  end)

  it("can be on a folder", function()
    path = world.project
    local lock = assert(locks.acquire(path))
    assert.is_false(is_free())
    lock:release()
    assert.is_true(is_free())
  end)

  it("is shared among readers, but not with a writer", function()
    local _ <close> = assert(locks.acquire(path, { shared = true }))
    assert.is_true(is_free({ shared = true }))
    assert.is_false(is_free({ wait_ms = 20 }))
  end)

  it("has tasks take turns", function()
    local count, bodies = 0, {}
    for index = 1, 8 do
      bodies[index] = function()
        local _ <close> = assert(locks.acquire(path, { wait_ms = 10000 }))
        local before = count
        task.sleep(1)
        count = before + 1
      end
    end
    task.all(bodies)
    assert.equal(8, count)
  end)

  it("is freed when its holder is killed", function()
    local holder =
      world:spawn({ "flock", "--no-fork", path, "sh", "-c", "echo held; exec sleep 99" })
    holder:await_output("held")
    assert.is_false(is_free())
    holder:kill("sigkill")
    assert.is_true(is_free({ wait_ms = 10000 }))
  end)

  it("reports any other problem as it is", function()
    assert.equal("ENOENT", select(3, locks.acquire(path .. "/inner", { wait_ms = 10000 })))
  end)
end)
