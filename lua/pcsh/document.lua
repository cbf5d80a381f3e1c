-- A stored JSON object with a format version. A closed folder of them, as `sudo -E` can leave,
-- counts as a failed look: it must not pass for an empty one.

local failure = require("pcsh.failure")
local files = require("pcsh.files")
local host = require("pcsh.host")
local json = require("pcsh.json")

local M = {}

---@param folder string
---@return string[] names sorted
function M.list(folder)
  local names, is_closed = files.list(folder)
  if is_closed then
    host.note_closed(folder)
  end
  return names
end

---Returns nothing at all if the file doesn't exist.
---@param path string
---@param version integer the newest format that the caller reads
---@return table?
---@return pcsh.Failure?
function M.read(path, version)
  local failed <close> = host.watch_looks()
  local text, problem = files.read(path)
  local kind, _, doubt
  if not text then
    kind, _, doubt = host.file_kind(path)
  end
  if doubt == "closed" then
    host.note_closed(path)
  end
  if failed[1] then
    return nil, require("pcsh.failed_looks").refusal(failed)
  elseif kind then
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
