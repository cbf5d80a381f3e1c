-- A stored JSON object with a format version.

local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local json = require("pcsh.json")

local M = {}

local EACCES = 13

---Returns nothing at all if the file doesn't exist.
---@param path string
---@param version integer the newest format that the caller reads
---@return table?
---@return pcsh.Failure?
function M.read(path, version)
  local failed <close> = host.watch_looks()
  local text, problem, errno = files.read(path)
  if errno == EACCES then
    require("pcsh.store_looks").note_closed(path)
  end
  local is_there = text or host.file_kind(path)
  if failed[1] then
    local refusal = assert(require("pcsh.failed_looks").refusal(failed))
    if errno == EACCES then
      refusal.code, refusal.cause = "bad_state", "closed"
    end
    return nil, refusal
  elseif not text and is_there then
    return failure("bad_state", "cannot read %s", problem)
  elseif not text then
    return nil
  end
  local document = json.decode(text)
  if type(document) ~= "table" or math.type(document.version) ~= "integer" then
    return failure("bad_state", "%s is damaged", path)
  elseif document.version > version then
    local message = "%s has format version %d, from a newer pcsh; upgrade pcsh to use it"
    return failure("newer_state", message, path, document.version)
  end
  return document
end

---@param path string
---@param version integer
---@param fields table
---@return true?
---@return pcsh.Failure?
function M.write(path, version, fields)
  local document = { version = version }
  for key, value in pairs(fields) do
    document[key] = document[key] or value
  end
  local ok, problem = files.write_atomically(path, json.encode(document) .. "\n")
  if not ok then
    return failure("host_error", "cannot write %s: %s", path, problem)
  end
  return true
end

---JSON has changed the bytes of a path that is not UTF-8.
---@param stored? string
---@param text? string
function M.is_stored_form(stored, text)
  return stored == text or text and stored == require("pcsh.text").valid_utf8(text)
end

return M
