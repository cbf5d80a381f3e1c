-- A program that only looks whether a hidden path exists is not noticed. So after a failure, the
-- hidden paths that the command's words name are pointed out.

local path = require("pcsh.path")

local MOST_BYTES, MOST_PATHS = 4096, 5

---A look at one whose server is gone would hang.
local MAY_HANG = setmetatable(
  { ["9p"] = true, autofs = true, ceph = true, cifs = true, smb3 = true },
  {
    __index = function(_, type)
      return type:find("^nfs") or type:find("^fuse")
    end,
  }
)

---Those that may lead out of the project: whole words, and the parts of a script or an option.
---@param argv string[]
---@return string[]
local function paths_in(argv)
  local found, room = {}, MOST_BYTES
  local function add(word)
    word = word:gsub("^%-%a", ""):gsub("^%$HOME/", "~/")
    found[#found + 1] = (word:find("^~?/") or word:find("^%.%./")) and word or nil
  end
  for index = 2, #argv do
    local word = argv[index]:sub(1, room)
    room = room - #word
    add(word)
    for part in word:gsub(">%s*%S+", " "):gmatch("[^%s;&|<>()'\"`=,:]+") do
      add(part)
    end
  end
  return found
end

---@return string[] points of the mounts that may hang, but for home's, which has answered
local function remote_mounts()
  local mount_table, _, home = require("pcsh.mount_table"), require("pcsh.places").home()
  local points = {}
  for _, mount in ipairs(mount_table.parse(mount_table.read_own(), MAY_HANG)) do
    points[#points + 1] = not path.within(home, mount.point) and mount.point or nil
  end
  return points
end

---Not through /proc, whose links tell what the host's processes have open.
---@param sandbox pcsh.Sandbox
---@param named string
---@return string? real
local function find_on_host(sandbox, named)
  local real, way = require("pcsh.links").resolve(named, sandbox.view.untrusted)
  for _, link in ipairs(way or {}) do
    if require("pcsh.policy.placement").is_kernels(link.path) then
      return nil
    end
  end
  return real
end

---@param sandbox pcsh.Sandbox
---@param named string
---@return pcsh.Blocked?
local function if_hidden(sandbox, named)
  local policy, _, home = sandbox.policy, require("pcsh.places").home()
  local real = find_on_host(sandbox, named)
  if
    not real
    or path.within(home, real)
    or policy.project and path.overlap(policy.project.root, real)
  then
    return nil
  end
  local file_policy = require("pcsh.policy.files")
  local decision = file_policy.decide(policy, "read", real)
  local is_due = decision.verdict == "ask"
    and file_policy.is_grantable(policy, decision, real)
    and not require("pcsh.policy.quiet").kind_of(policy, real)
  local wanted = is_due
    and require("pcsh.backends.native.wanted_path").of(
      sandbox,
      { use = "read", program = "" },
      decision
    )
  return wanted and { kind = "read", target = wanted, rule = decision.rule } or nil
end

---@param entries pcsh.Blocked[]
---@param target string
local function overlaps_any(entries, target)
  for _, entry in ipairs(entries) do
    if path.overlap(entry.target, target) then
      return true
    end
  end
  return false
end

---@param sandbox pcsh.Sandbox one whose command has failed
---@return pcsh.Blocked[]? suspects none that is in `blocked`, or lies around one that is
return function(sandbox)
  local words = paths_in(sandbox.plan.command or {})
  if not words[1] then
    return nil
  end
  local workdir = require("pcsh.backends.native.launch").workdir(sandbox.plan, sandbox.site)
  local remote, suspects = remote_mounts(), {}
  for _, word in ipairs(words) do
    local named = assert(require("pcsh.policy.base").expand(word, workdir))
    local entry = not path.within_any(named, remote) and if_hidden(sandbox, named)
    if
      entry
      and not overlaps_any(sandbox.blocked, entry.target)
      and not overlaps_any(suspects, entry.target)
    then
      suspects[#suspects + 1] = entry
    end
    if #suspects == MOST_PATHS then
      break
    end
  end
  return suspects[1] and suspects or nil
end
