-- Machines on disk. Each is a folder, which appears and disappears whole, by one rename.

local uv = require("pcsh.late_uv")
local document = require("pcsh.document")
local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local places = require("pcsh.places")
local store_looks = require("pcsh.store_looks")

local M = {}

local VERSION = 1
local RECORD, LOCK, DEFAULT = "/machine.json", "/machine.lock", "/default.json"
local LOCK_WAIT_MS = 120 * 1000

---What machine.json holds.
---@class pcsh.Record: pcsh.Limits
---@field name string
---@field image string
---@field image_id? string the exact image, so that a newer tag changes nothing
---@field backend string
---@field home_mount? "ro"|"rw"|"none"
---@field project? string the root of the project whose definition it is made from
---@field defined_image? string the image, as its definition spelt it
---@field needs_setup? boolean whether it is unready until its `setup` has succeeded
---@field created string
---@field pcsh_instance? string tells it from a later one of its name; back ends add fields too

---@class pcsh.Machine
---@field key string the folder's name: NAME if it was created, else NAME@ORIGIN
---@field folder string
---@field record? pcsh.Record absent if it can't be read
---@field damage? pcsh.Failure why not
---@field is_unseen? boolean whether it can't even be told that there is such a machine

---@param record table
---@return boolean
local function is_whole(record)
  return type(record.name) == "string"
    and type(record.image) == "string"
    and type(record.backend) == "string"
    and type(record.cpus or 1) == "number"
    and math.type(record.memory or 1) == "integer"
end

---@param key string
---@return pcsh.Machine?
function M.load(key)
  local folder = places.machine(key)
  if store_looks.is_absent(folder) then
    return nil
  end
  local record, damage = document.read(folder .. RECORD, VERSION)
  if not record and store_looks.is_absent(folder) then
    return nil
  end
  if not record or not is_whole(record) then
    record, damage = nil, damage or failure.new("bad_state", "%s is damaged", folder .. RECORD)
  end
  local is_unseen = damage and not host.file_kind(folder)
  return { key = key, folder = folder, record = record, damage = damage, is_unseen = is_unseen }
end

---@return pcsh.Machine[]
---@return pcsh.Failure? why there may be more
function M.list()
  local machines = {}
  local failed <close> = host.watch_looks()
  local keys = store_looks.list(places.machine())
  local unlisted = require("pcsh.failed_looks").refusal(failed)
  for _, key in ipairs(keys) do
    machines[#machines + 1] = key:find("^%w") and M.load(key) or nil
  end
  return machines, unlisted
end

---@param key string
---@param record pcsh.Record
---@return pcsh.Machine?
---@return pcsh.Failure?
function M.add(key, record)
  local draft <close>, refusal = require("pcsh.scratch").make()
  if not draft then
    return nil, refusal
  end
  local written, problem, errno
  written, refusal = document.write(draft.folder .. RECORD, VERSION, record)
  if not written then
    return nil, refusal
  end
  -- With no room left, the machine must still be able to be removed.
  local _ <close> = require("pcsh.lock").acquire(draft.folder .. LOCK)
  files.make_folder(places.machine())
  written, problem, errno = uv.fs_rename(draft.folder, places.machine(key))
  if errno == "ENOTEMPTY" or errno == "EEXIST" then
    return M.name_taken(key)
  elseif not written then
    return failure("host_error", "cannot store the machine: %s", problem)
  end
  return { key = key, folder = places.machine(key), record = record }
end

---From now on it may hold the user's files, whatever becomes of the note of its setup. If this
---fails, the next run tries again.
---@param key string
function M.mark_set_up(key)
  local record = document.read(places.machine(key) .. RECORD, VERSION)
  if record then
    record.needs_setup = nil
    document.write(places.machine(key) .. RECORD, VERSION, record)
  end
end

---@param id string
---@return nil
---@return pcsh.Failure
function M.name_taken(id)
  local message = "machine %q already exists; choose another name, or run `pcsh remove %s`"
  return failure("machine_exists", message, id, id)
end

---A pcsh that has waited long, as for the user or after Ctrl-Z, may find another in its place.
---@param machine pcsh.Machine
---@return pcsh.Failure?
function M.refuse_if_replaced(machine)
  local old, now = machine.record, (M.load(machine.key) or {}).record
  if old and now and old.pcsh_instance ~= now.pcsh_instance then
    local message = "machine %q was removed meanwhile, and another has its name"
    return failure.new("unknown_machine", message, machine.key)
  end
end

---Starting, stopping and removing a machine take turns under this lock.
---@param machine pcsh.Machine
---@param to_start? boolean then a caller that is cancelled stops waiting
---@return pcsh.Lock?
---@return pcsh.Failure?
function M.lock(machine, to_start)
  local path = machine.folder .. LOCK
  local gives_up = to_start and require("pcsh.exec.signals").is_cancelled or nil
  local lock, problem, errno =
    require("pcsh.lock").acquire(path, { wait_ms = LOCK_WAIT_MS, gives_up = gives_up })
  if errno == "ENOENT" then
    return failure("unknown_machine", "machine %q was removed meanwhile", machine.key)
  elseif not lock then
    return failure("host_error", "cannot lock machine %q: %s", machine.key, problem)
  end
  return lock
end

---@param machine pcsh.Machine stopped
---@param lock? pcsh.Lock the caller's on it
---@return true?
---@return pcsh.Failure?
function M.remove(machine, lock)
  if M.default() == machine.key then
    uv.fs_unlink(places.data() .. DEFAULT)
  end
  return require("pcsh.scratch").discard(machine.folder, lock)
end

---@return string? key
---@return pcsh.Failure?
function M.default()
  local stored, unreadable = document.read(places.data() .. DEFAULT, VERSION)
  if unreadable then
    local advice = unreadable.code ~= "host_error"
      and not unreadable.cause
      and "; name the machine, or remove that file"
    unreadable.message = unreadable.message .. (advice or "")
    return nil, unreadable
  end
  local key = stored and stored.machine
  return type(key) == "string" and not store_looks.is_absent(places.machine(key)) and key or nil
end

---@param key string
---@return true?
---@return pcsh.Failure?
function M.set_default(key)
  return document.write(places.data() .. DEFAULT, VERSION, { machine = key })
end

return M
