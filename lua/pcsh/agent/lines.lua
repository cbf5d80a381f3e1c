-- Messages as lines of JSON: what MCP and the bridge are both carried in.

local uv = require("luv")
local json = require("pcsh.json")

local M = {}

local CHUNK, EDGE = 64 << 10, 200

---@class pcsh.LineReader
---@field on_line fun(line: string)
---@field on_end fun()
---@field limit? integer the most bytes in a line
---@field on_oversized? fun(head: string, tail: string) gets the two ends of a longer one

---@param reader pcsh.LineReader
---@return fun(chunk?: string) feed takes each chunk, then nothing at the end
function M.splitter(reader)
  local parts, size, head = {}, 0, nil
  local function add(piece)
    parts[#parts + 1], size = piece, size + #piece
    if reader.limit and size > reader.limit then
      local held = table.concat(parts)
      parts, head = { held:sub(-EDGE) }, head or held:sub(1, EDGE)
    end
  end
  local function finish()
    local line, oversized = table.concat(parts), head
    parts, size, head = {}, 0, nil
    if oversized then
      reader.on_oversized(oversized, line)
    elseif line:find("%S") then
      reader.on_line(line)
    end
  end
  return function(chunk)
    if not chunk then
      finish()
      return reader.on_end()
    end
    local from, newline = 1, chunk:find("\n", 1, true)
    while newline do
      add(chunk:sub(from, newline - 1))
      finish()
      from, newline = newline + 1, chunk:find("\n", newline + 1, true)
    end
    add(chunk:sub(from))
  end
end

---@param fd integer
---@return uv.uv_pipe_t
function M.open(fd)
  local stream = assert(uv.new_pipe())
  assert(stream:open(fd))
  return stream
end

---@param stream uv.uv_pipe_t
---@param reader pcsh.LineReader
function M.read(stream, reader)
  local feed = M.splitter(reader)
  stream:read_start(function(_, chunk)
    if not chunk then
      stream:read_stop()
    end
    feed(chunk)
  end)
end

---An event loop can't watch a file, so this reads it all at once.
---@param fd integer
---@param reader pcsh.LineReader
function M.read_file(fd, reader)
  local feed = M.splitter(reader)
  repeat
    local chunk = uv.fs_read(fd, CHUNK)
    chunk = chunk ~= "" and chunk or nil
    feed(chunk)
  until not chunk
end

---@param stream uv.uv_pipe_t
---@param message table
function M.write(stream, message)
  stream:write({ json.encode(message), "\n" })
end

return M
