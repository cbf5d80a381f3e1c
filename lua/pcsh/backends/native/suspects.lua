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
    for part in word:gsub(">+%s*[^%s;&|<>()]+", " "):gmatch("[^%s;&|<>()'\"`=,:]+") do
      add(part)
    end
  end
  return found
end

---Mounts that may hang, but for home's, which has answered; and /proc, whose links tell what the
---host's processes have open.
---@return fun(place: string): boolean
local function shunned_places()
  local mount_table, _, home = require("pcsh.mount_table"), require("pcsh.places").home()
  local points = {}
  for _, mount in ipairs(mount_table.parse(mount_table.read_own(), MAY_HANG)) do
    points[#points + 1] = not path.within(home, mount.point) and mount.point or nil
  end
  return function(place)
    return path.within_any(place, points) ~= nil
      or require("pcsh.policy.placement").is_kernels(place)
  end
end

---@param sandbox pcsh.Sandbox
---@param real string
---@return pcsh.Blocked?
local function if_hidden(sandbox, real)
  local policy, _, home = sandbox.policy, require("pcsh.places").home()
  if
    path.within(home, real)
    or path.within_any(real, require("pcsh.policy.placement").OWN_TEMPORARY) == real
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
  local is_shunned, suspects = shunned_places(), {}
  for _, word in ipairs(words) do
    local named = assert(require("pcsh.policy.base").expand(word, workdir))
    local real = require("pcsh.links").walk(named, sandbox.view.untrusted, is_shunned)
    local entry = real and if_hidden(sandbox, real)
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
