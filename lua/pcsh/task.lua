-- Waiting, on one event loop. Code that waits reads straight down, and runs side by side with other
-- such code when each is in a task.

local uv = require("pcsh.late_uv")

local M = {}

---@type table<thread, true>
local tasks = setmetatable({}, { __mode = "k" })
---@type thread[]
local ready = {}
---What a task yields when it waits. After any other yield it only lets the others have a turn.
local WAITING = {}

---Tasks resume here and never in a callback, so that the loop is not entered twice.
local function turn()
  local task = table.remove(ready, 1)
  if not task then
    uv.run("once")
    return
  end
  local ok, yielded = coroutine.resume(task)
  if not ok then
    error(debug.traceback(task, yielded), 0)
  elseif yielded ~= WAITING and coroutine.status(task) == "suspended" then
    ready[#ready + 1] = task
    -- Those may be waiting for the loop.
    uv.run("nowait")
  end
end

---Calls `begin`, and waits until the function that it was given is called. Returns that call's
---arguments.
---@param begin fun(wake: fun(...: any))
---@return any ...
function M.await(begin)
  local task = coroutine.running()
  local results, asleep = nil, false
  begin(function(...)
    if asleep and not results then
      ready[#ready + 1] = task
    end
    results = results or table.pack(...)
    -- A timer's callback comes before the poll, which would otherwise block.
    uv.stop()
  end)
  if not results and tasks[task] and coroutine.isyieldable() then
    asleep = true
    coroutine.yield(WAITING)
  end
  while not results do
    turn()
  end
  return table.unpack(results, 1, results.n)
end

---Starts `body` as a task, from anywhere, and doesn't wait for it. It runs whenever other code
---waits. An error in it is a bug, and is raised there.
---@param body fun()
function M.spawn(body)
  local task = coroutine.create(body)
  tasks[task] = true
  ready[#ready + 1] = task
  -- The loop can't be running before luv has loaded, and a start doesn't wait for that.
  if package.loaded.luv then
    uv.stop()
  end
end

---As `await`, but for at most that long.
---@param milliseconds? integer
---@param begin fun(wake: fun(result?: any))
---@return any result nothing if the time ran out
function M.await_within(milliseconds, begin)
  local timer = assert(uv.new_timer())
  uv.update_time()
  local result = M.await(function(wake)
    if milliseconds then
      timer:start(milliseconds, 0, wake)
    end
    begin(wake)
  end)
  timer:close()
  return result
end

---Waits until one of the descriptors is ready, and gives it, or nothing after that long.
---@param descriptors integer[]
---@param events "r"|"w"
---@param milliseconds integer
---@return integer? index
function M.await_ready(descriptors, events, milliseconds)
  local polls = {}
  local first = M.await_within(milliseconds, function(wake)
    for index, descriptor in ipairs(descriptors) do
      polls[index] = assert(uv.new_poll(descriptor))
      polls[index]:start(events, function()
        wake(index)
      end)
    end
  end)
  for _, poll in ipairs(polls) do
    poll:close()
  end
  return first
end

---@param milliseconds integer
function M.sleep(milliseconds)
  M.await_within(milliseconds, function() end)
end

---Tries until `attempt` gives something or the time is up, and returns what it last gave.
---@generic T
---@param milliseconds integer
---@param attempt fun(): T?
---@return T?
function M.retry(milliseconds, attempt)
  local deadline, pause = uv.hrtime() + milliseconds * 1e6, 1
  local result = attempt()
  while not result and uv.hrtime() < deadline do
    M.sleep(pause)
    pause = math.min(pause * 2, 32)
    result = attempt()
  end
  return result
end

---@return fun(): table take_turn waits until all earlier turns are closed, and gives one to close
function M.new_queue()
  local waiting, is_taken = {}, false
  local turn_taken = setmetatable({}, {
    __close = function()
      is_taken = waiting[1] ~= nil
      if is_taken then
        table.remove(waiting, 1)()
      end
    end,
  })
  return function()
    if is_taken then
      M.await(function(wake)
        waiting[#waiting + 1] = wake
      end)
    end
    is_taken = true
    return turn_taken
  end
end

---Runs the functions side by side, and returns when all have. An error is raised only then.
---@param bodies function[]
function M.all(bodies)
  local left, errors = #bodies, {}
  if left == 0 then
    return
  end
  M.await(function(wake)
    for _, body in ipairs(bodies) do
      M.spawn(function()
        local ok, problem = pcall(body)
        if not ok then
          errors[#errors + 1] = problem
        end
        left = left - 1
        if left == 0 then
          wake()
        end
      end)
    end
  end)
  if #errors > 0 then
    error(errors[1], 0)
  end
end

return M
