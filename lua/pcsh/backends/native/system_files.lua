-- Covers those of the host's files in /etc that would not work in an ordinary user's sandbox with
-- copies that do.

local files = require("pcsh.files")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")

local M = {}

local SSH_DROP_INS = "/etc/ssh/ssh_config.d/"

---@param worker pcsh.Worker one that has entered the sandbox
---@param policy pcsh.Policy
---@param path string
---@param edit fun(text: string): string
local function cover(worker, policy, path, edit)
  local is_shown = not policy.origins.deny_read
    or require("pcsh.policy.files").decide(policy, "read", path).verdict == "allow"
  local text = is_shown and files.read(path)
  if text and not text:find("\0", 1, true) then
    local name = "copy-" .. files.unique_name()
    worker:send({ { "?cover", layout.STAGE, name, path, edit(text) } })
  end
end

---What a copy includes would be root's again.
---@param text string
local function without_includes(text)
  return (("\n" .. text):gsub("\n[ \t]*[Ii]nclude[ \t=][^\n]*", "\n"):sub(2))
end

---@param path string /etc/passwd or /etc/group
---@param id integer
---@return boolean
local function lacks(path, id)
  local text = "\n" .. (files.read(path) or "")
  return not text:find(("\n[^:\n]*:[^:\n]*:%d:"):format(id))
end

---@param worker pcsh.Worker
---@param policy pcsh.Policy
---@param path string
---@param line? string
local function append(worker, policy, path, line)
  if line then
    cover(worker, policy, path, function(text)
      return text:gsub("[^\n]$", "%0\n") .. line .. "\n"
    end)
  end
end

---@param worker pcsh.Worker
---@param policy pcsh.Policy
function M.mend(worker, policy)
  if not policy.on_host or host.uid == 0 then
    return
  end
  -- ssh stops at an included file that is neither root's nor the user's, and root's seem to be
  -- nobody's.
  for _, name in ipairs(files.list(SSH_DROP_INS)) do
    if name:find("%.conf$") then
      cover(worker, policy, SSH_DROP_INS .. name, without_includes)
    end
  end
  -- A directory such as LDAP is out of reach inside, and ssh won't start for a user with no name.
  if lacks("/etc/passwd", host.uid) then
    local user, group = host.account_lines()
    append(worker, policy, "/etc/passwd", user)
    append(worker, policy, "/etc/group", lacks("/etc/group", host.gid) and group or nil)
  end
end

return M
