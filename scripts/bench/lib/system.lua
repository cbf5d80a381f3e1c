-- Files and processes, for the benchmarks.
local uv = require("luv")

local system = {}

---@param path string
---@return string? text nil if it can't be read
function system.read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a")
end

---Makes the parents too.
---@param path string
function system.mkdir(path)
  if not uv.fs_stat(path) then
    system.mkdir(path:match("^(.+)/") or "/")
    assert(uv.fs_mkdir(path, tonumber("755", 8)))
  end
end

---Makes the parents too.
---@param path string
---@param text string
function system.write(path, text)
  system.mkdir(path:match("^(.+)/"))
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
end

---@param folder string
---@return string[] names sorted
function system.list(folder)
  local names = {}
  for name in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

---Runs a program to its end. A failure is an error, since it would spoil the figures.
---@param argv string[]
---@param cwd string
---@param env string[] NAME=VALUE entries
---@return string stdout
function system.run(argv, cwd, env)
  local output, chunks, succeeded = assert(uv.new_pipe()), {}, false
  local options =
    { args = { table.unpack(argv, 2) }, cwd = cwd, env = env, stdio = { 0, output, 2 } }
  local process = assert(uv.spawn(argv[1], options, function(code, signal)
    succeeded = code == 0 and signal == 0
  end))
  output:read_start(function(_, chunk)
    chunks[#chunks + 1] = chunk
  end)
  uv.run()
  process:close()
  output:close()
  uv.run()
  assert(succeeded, "failed: " .. table.concat(argv, " "))
  return table.concat(chunks)
end

return system
