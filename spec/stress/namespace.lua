-- A user and mount namespace that lasts for a spec, so that many commands can share its mounts.
local World = require("support.world")

local UNSHARE = { "unshare", "--map-current-user", "--keep-caps", "--mount" }

-- `mount` is an argv that runs there first. Returns a `via` that starts a command in `folder`
-- there, with no capabilities, and the path by which the spec reaches the namespace's root.
return function(world, mount, folder)
  local argv = World.join({ "sh", "-ec", '"$@"; echo ready; exec cat', "sh" }, mount)
  local holder = world:spawn(argv, { via = UNSHARE, stdin = true })
  holder:await_output("ready")
  local enter = { "nsenter", "--target=" .. holder.pid, "--user", "--mount" }
  return World.join(enter, { "--preserve-credentials", "env", "--chdir=" .. folder }),
    ("/proc/%d/root"):format(holder.pid)
end
