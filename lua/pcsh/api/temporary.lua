-- `pcsh.temporary`: a machine that goes when its variable does, or else when the recipe ends.

local errors = require("pcsh.config.errors")
local requests = require("pcsh.api.requests")
local scope = require("pcsh.api.scope")
local temporaries = require("pcsh.temporaries")

local M = {}

---@type table<pcsh.Temporary, true>
local open = {}
local cleans_up, being_removed = false, 0

local REMOVAL = setmetatable({}, {
  __close = function()
    being_removed = being_removed - 1
  end,
})

---@param given table
---@param changes table
---@return table
local function with(given, changes)
  for key, value in pairs(given) do
    if changes[key] == nil then
      changes[key] = value
    end
  end
  local meta = getmetatable(given)
  return setmetatable(changes, { __index = type(meta) == "table" and meta.__index or nil })
end

---@class pcsh.Temporary
---@field name string
---@field private lock pcsh.Lock
local Temporary = {}
Temporary.__index = Temporary

---@param given table as for `pcsh.run`
---@return pcsh.RunResult
function Temporary:run(given)
  if getmetatable(self) ~= Temporary or type(given) ~= "table" then
    errors.raise("call it as machine:run({ command = { ... } })")
  end
  return requests.run(with(given, { machine = self.name }))
end

-- No check sees this, since none may keep the machine.
function Temporary:remove()
  if open[self] then
    local _ <close> = scope.wait("temporary", true)
    local _ <close> = self.lock
    local _ <close> = REMOVAL
    open[self], being_removed = nil, being_removed + 1
    -- A signal that the event loop has yet to see would end the removal too.
    require("pcsh.task").sleep(0)
    -- If the recipe's end cuts it short, it is done again as part of that end.
    local refusal
    repeat
      local was_ending = scope.cancelled(scope.root)
      local _ <close> = scope.wait("temporary", true)
      refusal = temporaries.destroy(self.name)
    until was_ending or not scope.cancelled()
    if refusal and refusal.code ~= "unknown_machine" then
      local message = 'the temporary machine "%s" stays: %s'
      require("pcsh.console").say(message:format(self.name, refusal.message))
    end
  end
end
Temporary.__close = Temporary.remove

local function remove_all()
  while next(open) or being_removed > 0 do
    if next(open) then
      next(open):remove()
    else
      -- Another call of a map is at it, and `os.exit` would cut that short.
      require("pcsh.task").sleep(1)
    end
  end
end

---@return pcsh.Temporary
local function reserve()
  local _ <close> = scope.wait("temporary")
  temporaries.sweep()
  local reserved, problem = temporaries.reserve()
  if not reserved then
    errors.raise("cannot make a temporary machine: %s", problem)
  end
  if not cleans_up then
    cleans_up = true
    require("pcsh.api.session").at_end(remove_all)
  end
  local machine = setmetatable(reserved --[[@as table]], Temporary)
  open[machine] = true
  return machine
end

---@param given? table as for `pcsh.create`, with no name
---@return pcsh.Temporary
function M.temporary(given)
  given = given or {}
  if type(given) ~= "table" or given.name or given.set_default then
    errors.raise("pcsh.temporary takes a table, with no name or set_default")
  end
  local machine, image = reserve(), given.image or require("pcsh.backends").DEFAULT_IMAGE
  local created, problem =
    pcall(requests.create, with(given, { name = machine.name, image = image }))
  if not created then
    machine:remove()
    error(problem, 0)
  end
  return machine
end

return M
