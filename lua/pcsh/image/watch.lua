-- Follows a download by the files that it writes, since skopeo reports only to a terminal.

local uv = require("luv")
local files = require("pcsh.files")
local units = require("pcsh.units")

local M = {}

local POLL_MS = 100

---@param folder string
---@param finished string the folder that whole blobs move to
---@param sizes table<string, integer> gets the size of each other file
local function note_sizes(folder, finished, sizes)
  for _, name in ipairs(files.list(folder)) do
    local path = folder .. "/" .. name
    local info = uv.fs_lstat(path)
    if info and info.type == "file" then
      sizes[path] = info.size
    elseif info and info.type == "directory" and path ~= finished then
      note_sizes(path, finished, sizes)
    end
  end
end

---Hold it in a `<close>` variable.
---@class pcsh.DownloadWatch
---@field io pcsh.Io for the command that downloads, which is ended if it stalls
---@field stalled boolean

---@param pull pcsh.Pull
---@param finished string
---@return pcsh.DownloadWatch
function M.start(pull, finished)
  local timer, sizes, received = assert(uv.new_timer()), {}, 0
  local watch, last_progress = { stalled = false }, uv.hrtime()
  local function check(cancel)
    note_sizes(pull.folder, finished, sizes)
    local total = 0
    for _, size in pairs(sizes) do
      total = total + size
    end
    if total ~= received then
      received, last_progress = total, uv.hrtime()
      pull.progress:show("pulling: %s", units.format_size(total))
    elseif pull.timeout_ms > 0 and (uv.hrtime() - last_progress) / 1e6 > pull.timeout_ms then
      watch.stalled = true
      cancel()
    end
  end
  watch.io = {
    on_output = function()
      last_progress = uv.hrtime()
    end,
    on_start = function(cancel)
      timer:start(POLL_MS, POLL_MS, function()
        check(cancel)
      end)
    end,
  }
  pull.progress:show("pulling")
  return setmetatable(watch, {
    __close = function()
      timer:close()
    end,
  })
end

return M
