-- ssh stops at an included file that is neither root's nor the user's, and in an ordinary user's
-- sandbox root's files seem to be nobody's. So the system's drop-in files are covered with copies.

local uv = require("luv")
local layout = require("pcsh.backends.native.layout")

---@param policy pcsh.Policy
---@param path string
---@return string?
local function read_if_shown(policy, path)
  local is_shown = not policy.origins.deny_read
    or require("pcsh.policy.files").decide(policy, "read", path).verdict == "allow"
  local file <close> = is_shown and io.open(path, "rb")
  return file and file:read("a") or nil
end

---@param worker pcsh.Worker one that has entered the sandbox
---@param policy pcsh.Policy
---@param paths string[]
return function(worker, policy, paths)
  local steps, name = {}, ("ssh-%d-%d"):format(uv.os_getpid(), uv.hrtime())
  for _, path in ipairs(paths) do
    local text = read_if_shown(policy, path)
    if text and not text:find("\0", 1, true) then
      -- What a copy includes would be root's again.
      text = ("\n" .. text):gsub("\n[ \t]*[Ii]nclude[ \t=][^\n]*", "\n"):sub(2)
      steps[#steps + 1] = { "?cover", layout.STAGE, name, path, text }
    end
  end
  worker:send(steps)
end
