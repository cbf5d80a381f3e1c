-- Machines that last no longer than the pcsh that made them. Each has a lock file, and one that
-- nobody has locked was left by a pcsh that was killed.

local uv = require("luv")
local files = require("pcsh.files")
local host = require("pcsh.host")
local locks = require("pcsh.lock")
local places = require("pcsh.places")
local store = require("pcsh.store")

local M = {}

local MAX_TRIES = 8

---@type table<pcsh.Temporary, true>
local open = {}

---@param name? string
---@return string
local function lock_path(name)
  return places.data() .. "/temporary" .. (name and "/" .. name or "")
end

---@param name string
local function destroy(name)
  local machine = store.load(name)
  if not machine or require("pcsh.actions.remove").destroy(machine) then
    uv.fs_unlink(lock_path(name))
  end
end

function M.sweep()
  for _, name in ipairs(files.list(lock_path())) do
    local lock <close> = locks.acquire(lock_path(name))
    if lock then
      destroy(name)
    end
  end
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
    require("pcsh.config.errors").raise("call it as machine:run({ command = { ... } })")
  end
  local fields = {}
  for key, value in pairs(given) do
    fields[key] = value
  end
  fields.machine = self.name
  return require("pcsh.api.requests").run(fields)
end

-- No check sees this, since none may keep the machine.
function Temporary:remove()
  if open[self] then
    local _ <close> = require("pcsh.api.scope").wait("temporary", true)
    local _ <close> = self.lock
    open[self] = nil
    -- A signal that the event loop has yet to see would end the removal too.
    require("pcsh.task").sleep(0)
    destroy(self.name)
  end
end
Temporary.__close = Temporary.remove

function M.remove_all()
  local machine = next(open)
  while machine do
    machine:remove()
    machine = next(open)
  end
end

---@return pcsh.Temporary?
local function reserve()
  local _, problem = files.make_folder(lock_path())
  -- Another pcsh's sweep can take a file before it is locked.
  for _ = 1, MAX_TRIES do
    local name = "tmp-" .. files.unique_name():sub(-8)
    local lock, why = locks.acquire(lock_path(name))
    if lock and host.file_kind(lock_path(name)) and not store.load(name) then
      return setmetatable({ name = name, lock = lock }, Temporary)
    end
    problem = problem or why
  end
  require("pcsh.config.errors").raise("cannot make a temporary machine: %s", problem)
end

---@param given? table as for `pcsh.create`, with no name
---@return pcsh.Temporary
function M.temporary(given)
  local fields = { image = require("pcsh.machines").DEFAULT_IMAGE }
  if type(given or {}) ~= "table" or given and (given.name or given.set_default) then
    require("pcsh.config.errors").raise("pcsh.temporary takes a table, with no name or set_default")
  end
  for key, value in pairs(given or {}) do
    fields[key] = value
  end
  do
    local _ <close> = require("pcsh.api.scope").wait("temporary")
    M.sweep()
  end
  local machine = assert(reserve())
  open[machine], fields.name = true, machine.name
  local created, problem = pcall(require("pcsh.api.requests").create, fields)
  if not created then
    machine:remove()
    error(problem, 0)
  end
  return machine
end

return M
