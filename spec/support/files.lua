-- Files on the host.
local uv = require("luv")

local files = {}

function files.exists(path)
  return uv.fs_lstat(path) ~= nil
end

-- The file's text, or nil.
function files.read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a")
end

function files.mkdir(path)
  if not uv.fs_stat(path) then
    files.mkdir(path:match("^(.+)/") or "/")
    -- Another process may have been first.
    local made, problem, errno = uv.fs_mkdir(path, tonumber("755", 8))
    assert(made or errno == "EEXIST", problem)
  end
  return path
end

-- Makes the parents too. `mode` is octal text, such as "755".
function files.write(path, text, mode)
  files.mkdir(path:match("^(.+)/"))
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  if mode then
    assert(uv.fs_chmod(path, tonumber(mode, 8)))
  end
  return path
end

function files.link(path, target)
  files.mkdir(path:match("^(.+)/"))
  assert(uv.fs_symlink(target, path))
  return path
end

-- The sorted names in a folder; none if it is missing.
function files.list(folder)
  local names = {}
  local scan = uv.fs_scandir(folder)
  if scan then
    for name in uv.fs_scandir_next, scan do
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

-- Every path beneath a folder, relative to it. Links are not followed.
function files.tree(folder)
  local paths = {}
  for _, name in ipairs(files.list(folder)) do
    paths[#paths + 1] = name
    if uv.fs_lstat(folder .. "/" .. name).type == "directory" then
      for _, inner in ipairs(files.tree(folder .. "/" .. name)) do
        paths[#paths + 1] = name .. "/" .. inner
      end
    end
  end
  return paths
end

return files
