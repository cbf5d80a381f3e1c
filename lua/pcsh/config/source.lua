-- From a file that a sandbox may have planted to text, and from text to a function.

local uv = require("luv")
local state = require("pcsh.config.state")

local M = { MAX_BYTES = 1000 * 1000 }

-- Opening a FIFO must not block.
local FLAGS = uv.constants.O_RDONLY | uv.constants.O_NONBLOCK | uv.constants.O_NOCTTY

---@param path string
---@param limit? integer
---@return string? text
---@return string? problem to follow the path; none if nothing is there
function M.read(path, limit)
  local file, problem, errno = uv.fs_open(path, FLAGS, 0)
  if not file then
    local absent = errno == "ENOENT" or errno == "ENOTDIR"
    if absent and not require("pcsh.host").file_kind(path) then
      return nil
    end
    return nil, absent and "is a link to nothing" or "can't be read: " .. problem:match(": ([^:]*)")
  end
  local info, text = assert(uv.fs_fstat(file)), nil
  if info.type ~= "file" then
    problem = "is not a regular file"
  elseif info.size > (limit or M.MAX_BYTES) then
    problem = "is over 1 MB, which is too large for config"
  else
    text = uv.fs_read(file, info.size)
    problem = not text and "can't be read" or nil
  end
  uv.fs_close(file)
  return text, problem
end

---@param path string
---@param text string
---@param env table
---@return function?
---@return string? problem
function M.compile(path, text, env)
  state.texts[path] = text
  local code = text:sub(1, 3) == "\u{FEFF}" and text:sub(4) or text
  -- Lua doesn't check bytecode, so only text is loaded.
  local chunk, problem = load(code:sub(1, 1) == "#" and "--" .. code or code, "@" .. path, "t", env)
  return chunk, problem and require("pcsh.config.errors").of_syntax(path, code, problem)
end

return M
