-- Covers those of the host's files in /etc that would not work in an ordinary user's sandbox with
-- copies that do.

local uv = require("luv")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")

local M = {}

---@param worker pcsh.Worker one that has entered the sandbox
---@param policy pcsh.Policy
---@param path string
---@param edit fun(text: string): string
local function cover(worker, policy, path, edit)
  local is_shown = not policy.origins.deny_read
    or require("pcsh.policy.files").decide(policy, "read", path).verdict == "allow"
  local text = is_shown and require("pcsh.files").read(path)
  if text and not text:find("\0", 1, true) then
    local name = ("copy-%d-%d"):format(uv.os_getpid(), uv.hrtime())
    worker:send({ { "?cover", layout.STAGE, name, path, edit(text) } })
  end
end

---ssh stops at an included file that is neither root's nor the user's, and root's seem to be
---nobody's.
---@param worker pcsh.Worker
---@param policy pcsh.Policy
---@param path string
function M.cover_ssh_drop_in(worker, policy, path)
  cover(worker, policy, path, function(text)
    -- What a copy includes would be root's again.
    return (("\n" .. text):gsub("\n[ \t]*[Ii]nclude[ \t=][^\n]*", "\n"):sub(2))
  end)
end

---For an account from a directory such as LDAP, whose service is out of reach inside. ssh doesn't
---start for a user who has no name.
---@param worker pcsh.Worker
---@param policy pcsh.Policy
function M.add_account(worker, policy)
  local function add(path, line)
    cover(worker, policy, path, function(text)
      return text:gsub("[^\n]$", "%0\n") .. line .. "\n"
    end)
  end
  local user, group = uv.os_get_passwd(), host.group_name()
  if user then
    local ids = ("%d:%d"):format(host.uid, host.gid)
    add("/etc/passwd", table.concat({ user.username, "x", ids, "", user.homedir, user.shell }, ":"))
  end
  if group then
    add("/etc/group", ("%s:x:%d:"):format(group, host.gid))
  end
end

return M
