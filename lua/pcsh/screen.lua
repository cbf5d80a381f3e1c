-- While a question is on the user's terminal, this process writes nothing over it.

local task = require("pcsh.task")

local M = {}

---@type fun()[]? what waits for the question's end
local waiting

function M.reserve()
  waiting = waiting or {}
end

---@return boolean
function M.is_reserved()
  return waiting ~= nil
end

function M.release()
  local due = waiting or {}
  waiting = nil
  for _, go_on in ipairs(due) do
    go_on()
  end
end

---Calls `go_on` as soon as no question is up, in the order of these calls.
---@param go_on fun()
---@return boolean waits
function M.when_free(go_on)
  local queue = waiting
  if queue then
    queue[#queue + 1] = go_on
  else
    go_on()
  end
  return queue ~= nil
end

---For a call that returns to a recipe, which may print next.
function M.await_free()
  while waiting do
    task.await(M.when_free)
  end
end

return M
