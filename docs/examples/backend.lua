-- Your own ~/.config/pcsh/init.lua: a small back end, on bubblewrap. The command sees the system
-- and the project, both read-only, and no network.
--
--   pcsh run --image host --backend readonly -- make --dry-run

local pcsh = require("pcsh")

local function bubblewrap(plan)
  local argv = { "bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv" }
  local function add(...)
    table.move({ ... }, 1, select("#", ...), #argv + 1, argv)
  end
  for _, folder in ipairs({ "/usr", "/bin", "/lib", "/lib64" }) do
    add("--ro-bind-try", folder, folder)
  end
  add("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--setenv", "PATH", "/usr/bin:/bin")
  if plan.project then
    add("--ro-bind", plan.project.root, plan.project.root)
  end
  for name, value in pairs(plan.env) do
    add("--setenv", name, value)
  end
  add("--chdir", plan.workdir or plan.project and plan.project.current or "/")
  add("--", table.unpack(plan.command))
  return argv
end

pcsh.backend("readonly", {
  -- A run with any other rule that a user wrote is refused.
  enforces = { deny_write = true, ask_write = true, denied_domains = true },

  status = function()
    local found = pcsh.exec({ command = { "bwrap", "--version" } }).ok
    return { available = found, problem = "install bubblewrap" }
  end,

  run = function(plan, context)
    if plan.image ~= "host" or plan.machine or plan.limits.cpus or plan.limits.memory then
      return nil, "it has only ephemeral runs of the image host, with no size"
    end
    local timeout = plan.timeout_ms / 1000
    return pcsh.exec({ command = bubblewrap(plan), timeout = timeout, io = context.io })
  end,
})
