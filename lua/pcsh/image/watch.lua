-- Ends a part of a pull that makes no progress.

local uv = require("luv")
local files = require("pcsh.files")
local units = require("pcsh.units")

local M = {}

local POLL_MS = 100

---Hold it in a `<close>` variable.
---@class pcsh.PullWatch
---@field io pcsh.Io for the command, which is ended if it stalls
---@field stalled boolean

---Any output counts as progress.
---@param pull pcsh.Pull
---@param on_output? fun(chunk: string)
---@param has_advanced? fun(): boolean another sign of it
---@return pcsh.PullWatch
function M.start(pull, on_output, has_advanced)
  local timer, watch, last_progress = assert(uv.new_timer()), { stalled = false }, uv.hrtime()
  local noted
  local function check(cancel)
    if pull.turn and noted ~= last_progress then
      noted = last_progress
      pull.turn:note_progress()
    end
    if has_advanced and has_advanced() then
      last_progress = uv.hrtime()
    elseif pull.timeout_ms > 0 and (uv.hrtime() - last_progress) / 1e6 > pull.timeout_ms then
      watch.stalled = true
      cancel()
    end
  end
  watch.io = {
    on_output = function(chunk)
      last_progress = uv.hrtime()
      return on_output and on_output(chunk)
    end,
    on_start = function(cancel)
      timer:start(POLL_MS, POLL_MS, function()
        check(cancel)
      end)
    end,
  }
  return setmetatable(watch, {
    __close = function()
      timer:close()
    end,
  })
end

---Follows a download by the files that it writes, since skopeo reports only to a terminal.
---@param pull pcsh.Pull
---@param folders string[] in the pull's, where those grow
---@return pcsh.PullWatch
function M.of_download(pull, folders)
  local sizes, received = {}, 0
  pull.progress:show("pulling")
  return M.start(pull, nil, function()
    local before = received
    for _, folder in ipairs(folders) do
      for _, name in ipairs(files.list(pull.folder .. "/" .. folder)) do
        local path = ("%s/%s/%s"):format(pull.folder, folder, name)
        local info = uv.fs_lstat(path)
        if info and info.type == "file" then
          received, sizes[path] = received + info.size - (sizes[path] or 0), info.size
        end
      end
    end
    if received ~= before then
      pull.progress:show("pulling: %s", units.format_size(received))
    end
    return received ~= before
  end)
end

return M
