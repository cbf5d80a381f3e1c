-- Flags that several commands share, and the request fields that they make.

local M = {}

---@param catalog "tiers"|"backends"
local function names_in(catalog)
  return function()
    return require("pcsh.registry")[catalog].names
  end
end

M.backend_names = names_in("backends")

---@return string[]
function M.machine_names()
  return require("pcsh.machines").names()
end

---Another project's machine can be stopped and removed from here, and not entered.
---@return string[]
function M.usable_machine_names()
  local machines, names = require("pcsh.machines"), {}
  for _, name in ipairs(machines.names()) do
    local _, machine, definition = machines.resolve(name)
    names[#names + 1] = not (machine and machines.unusable(machine, definition)) and name or nil
  end
  return names
end

---@return string[]
function M.image_names()
  local names = { require("pcsh.backends").DEFAULT_IMAGE }
  for _, entry in ipairs(require("pcsh.image.inventory").list() or {}) do
    names[#names + 1] = entry.reference
  end
  return names
end

---@type pcsh.Argument
M.MACHINE = {
  name = "name",
  optional = true,
  help = "a machine; without it the default one, else dev",
  choices = M.machine_names,
}

---@type pcsh.Argument
M.MACHINE_TO_ENTER = {
  name = "name",
  optional = true,
  help = M.MACHINE.help,
  choices_after = function(words)
    for _, word in ipairs(words) do
      if word == "--image" or word:find("^%-%-image=") then
        return { "--" }
      end
    end
    return M.usable_machine_names()
  end,
}

---@type pcsh.Flag[]
M.JSON = { { name = "json", help = "print the answer as `pcsh tool` would" } }

---@type pcsh.Flag[]
M.SIZE = {
  {
    name = "size",
    alias = "tier",
    value = "TIER",
    help = "a tier; `pcsh help` lists them",
    choices = names_in("tiers"),
  },
  { name = "cpus", value = "N", help = "CPUs, in place of the tier's" },
  { name = "memory", value = "SIZE", help = "memory, such as 512M or 2G, in place of the tier's" },
  { name = "backend", value = "NAME", help = "what isolates", choices = M.backend_names },
}

---@type pcsh.Flag[]
M.RUN = {
  { name = "workdir", value = "DIR", help = "the folder to start in" },
  {
    name = "env",
    value = "KEY[=VALUE]",
    repeatable = true,
    help = "set a variable, or pass on the host's",
  },
  { name = "timeout", value = "TIME", help = "such as 500ms, 90s or 5m; 0 for none" },
  { name = "no-ask", help = "refuse what the policy would ask about" },
  {
    name = "allow-read",
    value = "PATH",
    repeatable = true,
    help = "show a file or folder, read-only",
  },
  {
    name = "allow-write",
    value = "PATH",
    repeatable = true,
    help = "share a file or folder, writable",
  },
  {
    name = "allow-socket",
    value = "PATH",
    repeatable = true,
    help = "open one of the host's Unix sockets",
  },
  { name = "ssh-agent", help = "open the SSH agent and known_hosts, never the keys" },
  { name = "allow-net", value = "DOMAIN[:PORT]", repeatable = true, help = "reach a host" },
  {
    name = "publish",
    value = "[HOSTPORT:]PORT",
    repeatable = true,
    help = "show a port on the host",
  },
}

M.join = require("pcsh.lists").join

---@param args pcsh.Args
---@param fields table
---@return table fields
function M.with_size(args, fields)
  fields.tier, fields.memory, fields.backend = args.size, args.memory, args.backend
  fields.cpus = args.cpus and (args.cpus:find("^%d+$") and tonumber(args.cpus) or args.cpus)
  return fields
end

---@param args pcsh.Args
---@param fields table
---@return table fields
function M.with_run(args, fields)
  fields.action, fields.machine = "run", args.name
  fields.workdir, fields.timeout, fields.no_ask = args.workdir, args.timeout, args.no_ask
  fields.env = {}
  for _, word in ipairs(args.env or {}) do
    local name, equals, value = word:match("^([^=]*)(=?)(.*)$")
    fields.env[name] = equals == "" or value
  end
  fields.filesystem = {
    allow_read = args.allow_read,
    allow_write = args.allow_write,
    allow_sockets = args.allow_socket,
    ssh_agent = args.ssh_agent,
  }
  fields.network = { allowed_domains = args.allow_net, publish = args.publish }
  return fields
end

return M
