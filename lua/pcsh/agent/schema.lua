-- The tool as a model sees it. Its fields, their kinds and the tiers come from pcsh's own tables.

local answers = require("pcsh.answer")
local registry = require("pcsh.registry")
local requests = require("pcsh.request")
local tool = require("pcsh.agent.tool")

local M = {}

local DESCRIPTION = "Run commands in an isolated sandbox, and manage machines: named sandboxes "
  .. 'whose files last. To run, give command and either machine ("dev" is built in) or image '
  .. "(a fresh sandbox that leaves nothing behind). The project is shared at its own path. "
  .. "A run has a timeout that only the user can change, two minutes by default; start longer "
  .. "work in a machine's background, with its output in a file. "
  .. "The user's policy decides what else can be reached, and only the user can widen it."

local PURPOSES = {
  name = "The machine to create, stop or remove",
  machine = "The machine to run in; it wins over image",
  image = '"host" (this computer\'s own programs) or an OCI image, such as "alpine:latest"',
  command = 'The program and its arguments. No shell reads them; for one, use ["sh", "-c", "..."]',
  workdir = "The folder to start in",
  tier = "A size, which messages call --size. A machine needs at least 1G",
  cpus = "CPUs, in place of the tier's",
  memory = "Memory, such as 512M or 2G, in place of the tier's",
  home_mount = "Show the user's real home (ro), share it (rw), or neither. The user must agree",
  set_default = "Make the new machine the default one",
  force = "Must be true: removing a machine deletes its files",
}

---The kinds of field that are not plain strings.
local TYPES = {
  argv = { type = "array", items = { type = "string" }, minItems = 1 },
  boolean = { type = "boolean" },
  cpus = { type = "integer", minimum = 1 },
  home_mount = { type = "string", enum = { "ro", "rw", "none" } },
}

local STRING, BOOLEAN = { type = "string" }, { type = "boolean" }
local RECORDS = { type = "array", items = { type = "object" } }
local DETAILS = {
  action = STRING,
  isError = BOOLEAN,
  code = STRING,
  machines = RECORDS,
  name = STRING,
  target = STRING,
  exitCode = { type = "integer" },
  timedOut = BOOLEAN,
  stdout = STRING,
  stderr = STRING,
  truncated = BOOLEAN,
  blocked = RECORDS,
  suspects = RECORDS,
}

---@return string
function M.tier_sizes()
  local sizes = {}
  for index, name in ipairs(registry.tiers.names) do
    local tier = registry.tiers:get(name)
    sizes[index] = ("%s: %s CPU, %s"):format(name, tier.cpus or "any", tier.memory or "any memory")
  end
  return table.concat(sizes, "; ")
end

---@param field string
---@return table
local function property(field)
  local kind, actions = requests.FIELDS[field].kind, requests.FIELDS[field].actions
  ---@type table<string, any>
  local schema = { description = ("%s. For %s."):format(PURPOSES[field], actions:gsub(" ", ", ")) }
  for key, value in pairs(TYPES[kind] or STRING) do
    schema[key] = value
  end
  if field == "tier" then
    schema.enum, schema.description =
      registry.tiers.names, schema.description .. " " .. M.tier_sizes()
  end
  return schema
end

---@return table tool as MCP lists it
function M.tool()
  local properties = {}
  for _, field in ipairs(tool.OFFERED) do
    properties[answers.camel_case(field)] = field == "action"
        and { type = "string", enum = requests.ACTIONS, description = "What to do." }
      or property(field)
  end
  return {
    name = tool.NAME,
    title = "Sandbox",
    description = DESCRIPTION,
    inputSchema = {
      type = "object",
      properties = properties,
      required = { "action" },
      additionalProperties = false,
    },
    outputSchema = { type = "object", properties = DETAILS, required = { "action" } },
  }
end

return M
