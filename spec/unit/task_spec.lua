local task = require("pcsh.task")
local uv = require("luv")

describe("a task", function()
  -- luv crashes at exit if a handle is still closing.
  teardown(function()
    -- The first turn only takes back the last `uv.stop`.
    for _ = 1, 2 do
      uv.run("nowait")
    end
  end)

  it("that is spawned starts only when its starter waits", function()
    local order = {}
    task.await(function(wake)
      task.spawn(function()
        table.insert(order, "task")
        task.sleep(1)
        wake()
      end)
      table.insert(order, "starter")
    end)
    assert.same({ "starter", "task" }, order)
  end)

  it("can be spawned from a timer's callback while the loop has nothing else to do", function()
    local due, distant = uv.new_timer(), uv.new_timer()
    local woken_by = task.await(function(wake)
      distant:start(5000, 0, function()
        wake("the distant timer")
      end)
      due:start(0, 0, function()
        task.spawn(function()
          wake("the task")
        end)
      end)
    end)
    due:close()
    distant:close()
    task.sleep(1)
    assert.equal("the task", woken_by)
  end)

  it("runs beside others under `all`, which raises an error only when all have ended", function()
    local order = {}
    local function after(milliseconds, problem)
      return function()
        task.sleep(milliseconds)
        table.insert(order, milliseconds)
        return problem and error(problem, 0)
      end
    end
    local ok, problem = pcall(task.all, { after(200), after(0, "boom") })
    assert.same({ false, "boom", { 0, 200 } }, { ok, problem, order })
  end)
end)
