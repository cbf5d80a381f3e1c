-- Machines that last no longer than the pcsh that made them. Each has a lock file, and one that
-- nobody has locked was left by a pcsh that was killed.

local uv = require("luv")
local files = require("pcsh.files")
local host = require("pcsh.host")
local locks = require("pcsh.lock")
local places = require("pcsh.places")
local store = require("pcsh.store")

local M = {}

local MAX_TRIES, LOCK_WAIT_MS = 8, 5000

---@param name? string
---@return string
local function lock_path(name)
  return places.data() .. "/temporary" .. (name and "/" .. name or "")
end

---@param name string whose lock the caller holds
---@return pcsh.Failure? why it stays, for a later sweep
function M.destroy(name)
  local machine = store.load(name)
  local refusal = machine and select(2, require("pcsh.lifecycle").destroy(machine))
  if not refusal then
    uv.fs_unlink(lock_path(name))
  end
  return refusal
end

---Removes the machine unless somebody holds it.
---@param name string
---@param patient? boolean whether to wait a while for the holders
function M.reclaim(name, patient)
  local lock <close> = locks.acquire(lock_path(name), { wait_ms = patient and LOCK_WAIT_MS or nil })
  if lock then
    M.destroy(name)
  end
end

function M.sweep()
  for _, name in ipairs(files.list(lock_path())) do
    M.reclaim(name)
  end
end

---Keeps a machine of this name, beside others who do.
---@param name string
---@return pcsh.Lock?
---@return pcsh.Failure?
function M.share(name)
  files.make_folder(lock_path())
  while true do
    local lock, problem = locks.acquire(lock_path(name), { shared = true, wait_ms = LOCK_WAIT_MS })
    if not lock then
      return require("pcsh.failure")("host_error", "cannot lock %s: %s", lock_path(name), problem)
    elseif host.file_kind(lock_path(name)) then
      return lock
    end
    -- A sweep took the file before it was locked.
    lock:release()
  end
end

---@return { name: string, lock: pcsh.Lock }? reserved a free name, until the lock is closed
---@return string? problem
function M.reserve()
  local _, problem = files.make_folder(lock_path())
  -- Another pcsh's sweep can take a file before it is locked.
  for _ = 1, MAX_TRIES do
    local name = "tmp-" .. files.unique_name():sub(-8)
    local lock, why = locks.acquire(lock_path(name))
    if lock and host.file_kind(lock_path(name)) and not store.load(name) then
      return { name = name, lock = lock }
    end
    problem = problem or why
  end
  return nil, problem
end

return M
