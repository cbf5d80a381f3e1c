-- From what `pcsh.sandbox` was given to a whole definition, with all that it inherits.

local lists = require("pcsh.lists")
local registry = require("pcsh.registry")
local state = require("pcsh.config.state")

local M = {}

local INHERITED = { "image", "backend", "home_mount", "timeout", "workdir" }

---A machine described ahead of time, and made on first use.
---@class pcsh.Definition
---@field name string
---@field origin string what tells its machine from others of that name
---@field project? string the root of the project that it belongs to
---@field source? string FILE:LINE
---@field image string
---@field backend? string
---@field tier? string
---@field cpus? integer
---@field memory? string|integer
---@field home_mount? string
---@field timeout? string|number
---@field workdir? string
---@field setup? string[][]
---@field env? table<string, string|boolean>
---@field layers pcsh.Layer[] its rules, after those of the definition that it extends
---@field package fields? table as the user gave them, until it is complete
---@field package previous? pcsh.Definition the one of the same name that it replaces
---@field package completing? boolean

---An image in a file is the same one from whichever folder pcsh runs.
---@param image string
---@param base string
---@return string
local function anchored(image, base)
  if not image:find("^oci[:-]") and not image:find("^docker%-archive:") then
    return image
  end
  local reference = require("pcsh.image.reference").parse(image, base)
  return reference and reference.form and reference.name or image
end

---@param name string
---@param fields table
---@param source string
---@return pcsh.Definition
function M.draft(name, fields, source)
  local root = state.loading ~= "user" and state.project and state.project.root or nil
  fields.image = fields.image and anchored(fields.image, root or require("pcsh.places").config())
  return {
    name = name,
    origin = root and require("pcsh.project").id(root) or "user",
    project = root,
    source = source,
    image = fields.image,
    layers = {},
    fields = fields,
    previous = registry.sandboxes:get(name),
  }
end

---@param definition pcsh.Definition
---@param key string
---@param format string
---@param ... any
local function refuse(definition, key, format, ...)
  local place = require("pcsh.config.misfits").locate(assert(definition.source), { key })
  error(require("pcsh.text").format("%s: sandbox %q: " .. format, place, definition.name, ...), 0)
end

---@param definition pcsh.Definition
---@param key string
---@param catalog pcsh.Catalog
---@param what string
local function must_exist(definition, key, catalog, what)
  local name = definition.fields[key]
  if name and not catalog:has(name) then
    local hint = require("pcsh.suggest").hint(name, catalog.names)
    refuse(definition, key, "unknown %s %q; %s", what, name, hint)
  end
end

---@param definition pcsh.Definition
---@return pcsh.Definition|table
local function parent_of(definition)
  local name = definition.fields.extends
  if not name then
    return { image = require("pcsh.backends").DEFAULT_IMAGE, layers = {} }
  end
  must_exist(definition, "extends", registry.sandboxes, "sandbox")
  local parent = name == definition.name and definition.previous or registry.sandboxes:get(name)
  if parent.completing then
    refuse(definition, "extends", "extending %q goes round in a circle", name)
  end
  return M.complete(parent)
end

---@param definition pcsh.Definition
---@return pcsh.Definition
function M.complete(definition)
  local fields = definition.fields
  if not fields then
    return definition
  elseif fields.size and fields.tier then
    refuse(definition, "tier", "size and tier are one setting; keep one")
  end
  must_exist(definition, fields.size and "size" or "tier", registry.tiers, "tier")
  must_exist(definition, "backend", registry.backends, "back end")
  definition.completing = true
  local parent = parent_of(definition)
  for _, key in ipairs(INHERITED) do
    definition[key] = fields[key] or parent[key]
  end
  -- A tier of its own stands for the whole size.
  local sized = (fields.size or fields.tier) and {} or parent
  definition.tier = fields.size or fields.tier or parent.tier
  definition.cpus, definition.memory = fields.cpus or sized.cpus, fields.memory or sized.memory
  local setup = fields.setup or {}
  definition.setup = lists.join(not setup.replace and parent.setup or {}, setup)
  definition.env = fields.env or {}
  for name, value in pairs(parent.env or {}) do
    if definition.env[name] == nil then
      definition.env[name] = value
    end
  end
  local layer = {
    source = definition.source,
    filesystem = fields.filesystem,
    network = fields.network,
    require_limits = fields.require_limits,
    weaker_isolation = fields.weaker_isolation,
  }
  definition.layers = lists.join(parent.layers or {}, { layer })
  definition.fields, definition.previous, definition.completing = nil, nil, nil
  return definition
end

return M
