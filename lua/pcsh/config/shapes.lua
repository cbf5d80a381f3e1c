-- What each table that a user writes may hold.

local KINDS = require("pcsh.kinds")

---A value is checked by `accepts`, and then what a table holds by the rest.
---@class pcsh.Shape
---@field expects string
---@field accepts? fun(value: any): any a table, if absent
---@field fields? table<string, pcsh.Shape>
---@field items? pcsh.Shape of a list
---@field keys? pcsh.Shape with `values`, of a map
---@field values? pcsh.Shape
---@field needs? string a field that must be there

---@param kind string
---@param expects string
---@return pcsh.Shape
local function typed(kind, expects)
  return {
    expects = expects,
    accepts = function(value)
      return type(value) == kind
    end,
  }
end

local boolean, name, text = KINDS.boolean, KINDS.name, KINDS.text
local callback, anything = typed("function", "a function"), typed("table", "a table")
local REPLACE = { replace = boolean }

local word = {
  expects = "a string",
  accepts = function(value)
    return value == "" or text.accepts(value)
  end,
}
local variable = {
  expects = "a variable's name",
  accepts = function(value)
    return text.accepts(value) and not value:find("=", 1, true)
  end,
}
local setting = {
  expects = "a string, true for the host's value, or false for none",
  accepts = function(value)
    return type(value) == "boolean" or word.accepts(value)
  end,
}
local port = {
  expects = 'a port from 1 to 65535, or "HOSTPORT:PORT"',
  accepts = function(value)
    return require("pcsh.net.forms").ports(value) ~= nil
  end,
}
local argv = {
  expects = 'a list of words, such as { "npm", "test" }',
  accepts = function(value)
    return type(value) == "table" and value[1] ~= nil and value[1] ~= ""
  end,
  items = word,
}
local choices = {
  expects = "a list of strings, or a function that gives one",
  accepts = function(value)
    return type(value) == "table" or type(value) == "function"
  end,
  items = text,
}
local enforces = {
  expects = '"all", or a set of rules, such as { deny_read = true }',
  accepts = function(value)
    return value == "all" or type(value) == "table" and value[1] == nil
  end,
}
local strings = { expects = 'a list of strings, such as { "a" }', items = text, fields = REPLACE }
local env = { expects = "a table of variables", keys = variable, values = setting }

-- stylua: ignore start
local filesystem = { expects = "a table of rules", fields = {
  allow_read = strings, allow_write = strings, deny_read = strings, deny_write = strings,
  ask_write = strings, quiet = strings, allow_sockets = strings,
  ssh_agent = boolean, allow_all_sockets = boolean,
} }
local network = { expects = "a table of rules", fields = {
  allowed_domains = strings, denied_domains = strings,
  hosts = { expects = "a table of names and addresses", keys = text, values = text },
  publish = { expects = "a list of ports", items = port, fields = REPLACE },
} }
local argument = { expects = 'a table, such as { name = "file" }', needs = "name", fields = {
  name = name, help = text, optional = boolean, repeatable = boolean, default = word,
  choices = choices,
} }
local flag = { expects = 'a table, such as { name = "verbose" }', needs = "name", fields = {
  name = name, alias = name, help = text, value = text, repeatable = boolean, default = word,
  choices = choices,
} }
local command = { expects = "a table with a function `run`", needs = "run", fields = {
  run = callback, help = text, details = text, takes_command = boolean,
  arguments = { expects = 'a list, such as { { name = "file" } }', items = argument },
  flags = { expects = 'a list, such as { { name = "verbose" } }', items = flag },
} }

return {
  name = name, word = word, argv = argv, env = env, filesystem = filesystem, network = network,

  tier = { expects = "a table", fields = { cpus = KINDS.cpus, memory = KINDS.size } },
  alias = argv,
  check = callback,
  policy = { expects = "a table of rules", fields = {
    filesystem = filesystem, network = network, allowed_registries = strings,
    env = { expects = "a list of variables' names", items = variable, fields = REPLACE },
    require_limits = boolean, weaker_isolation = boolean,
  } },
  sandbox = { expects = "a table", fields = {
    extends = name, image = KINDS.image, backend = name, home_mount = KINDS.home_mount,
    size = text, tier = text, cpus = KINDS.cpus, memory = KINDS.size,
    timeout = KINDS.duration, workdir = text, env = env,
    setup = { expects = "a list of commands", items = argv, fields = REPLACE },
    filesystem = filesystem, network = network,
    require_limits = boolean, weaker_isolation = boolean,
  } },
  command = command, recipe = command,
  backend = { expects = "a table with a function `run`", needs = "run", fields = {
    run = callback, status = callback, create = callback, start = callback, state = callback,
    stop = callback, remove = callback, images = anything, enforces = enforces,
  } },
}
-- stylua: ignore end
