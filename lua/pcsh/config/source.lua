-- From a file that a sandbox may have planted to text, and from text to a function.

local host = require("pcsh.host")
local state = require("pcsh.config.state")

local M = { MAX_BYTES = 1000 * 1000 }

local PROBLEMS = {
  EINVAL = "is not a regular file",
  EFBIG = "is over 1 MB, which is too large for config",
}

---@param path string
---@param limit? integer
---@return string? text
---@return string? problem to follow the path; none if nothing is there
function M.read(path, limit)
  local text, problem, errno = host.read_regular(path, limit or M.MAX_BYTES)
  if errno == "ENOENT" or errno == "ENOTDIR" then
    return nil, host.file_kind(path) and "is a link to nothing"
  end
  return text, problem and (PROBLEMS[errno] or ("can't be read: " .. problem:lower()))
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
