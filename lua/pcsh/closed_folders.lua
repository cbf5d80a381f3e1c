-- Folders that pcsh can't look into. What they hold is unknown, and not absent: a command runs as
-- their owner, and could open them again.

local host = require("pcsh.host")
local path = require("pcsh.path")

local M = {}

---@param folder string
local function is_closed(folder)
  return select(3, host.file_kind(folder .. "/.")) == "closed"
end

---@param target string one that can't be found
---@return string? folder the one on its way that is closed to the user
function M.above(target)
  local folder = is_closed(target) and require("pcsh.links").follow(target) or nil
  while folder and not host.file_kind(folder) do
    folder = path.split(folder)
  end
  return folder and is_closed(folder) and folder or nil
end

---@param folder string
---@return boolean
function M.is_users(folder)
  return select(2, host.file_kind(folder)) == host.uid
end

---@param folder string or a file that may not be read
---@return string
function M.remedy(folder)
  if host.file_kind(folder) and not M.is_users(folder) then
    return ("have its owner open %s to you"):format(require("pcsh.text").escape(folder))
  end
  local mode = host.file_kind(folder) == "file" and "u+r" or "u+rx"
  return ("run `%s`"):format(require("pcsh.text").command_line({ "chmod", mode, folder }))
end

---@param file string of config
---@param folder string the closed one on its way
---@return pcsh.Failure
function M.refusal(file, folder)
  local message = "cannot look for %s in a closed folder; %s"
  return require("pcsh.failure").new("bad_config", message, file, M.remedy(folder))
end

---Another user's folder holds none of this one's config, as after `su` with the old HOME. One that
---lies in a folder of this user's may, as after `sudo -E`.
---@param file string of config, which could not be looked for
---@return pcsh.Failure?
function M.refuse_config(file)
  local folder = M.above(file)
  -- If it is open again by now, the look has still missed what it holds.
  if not folder or M.is_users(folder) or M.is_users((path.split(folder))) then
    return M.refusal(file, folder or (path.split(file)))
  end
end

return M
