-- Which images a model may ask for without the user's yes.

local failure = require("pcsh.failure")
local host = require("pcsh.host")
local references = require("pcsh.image.reference")
local text = require("pcsh.text")

local M = {}

---@class pcsh.Context
---@field sealed_sources? table<string, string> for a local form, the path that the policy allowed

---An entry is HOST, HOST:PORT, `*.DOMAIN` or `*`.
---@param registry string
---@param allowed string[]
---@return boolean
function M.allows_registry(registry, allowed)
  for _, entry in ipairs(allowed) do
    local suffix = entry:lower():match("^%*(%..+)$")
    if
      entry == "*"
      or references.registry(entry) == registry
      or suffix and registry:sub(-#suffix) == suffix
    then
      return true
    end
  end
  return false
end

---@param path string without links
---@param policy pcsh.Policy
---@return boolean is_hidden in whole or in part
local function is_hidden(path, policy)
  local decision = require("pcsh.policy.files").decide(policy, "read", path)
  local shown = require("pcsh.policy.decisions").reaches_host(decision)
  local views = require("pcsh.policy.view")
  return not shown or views.hides_any_of(assert(views.of(policy)), path)
end

---@param reference pcsh.Reference
---@param policy pcsh.Policy
---@return string? why
---@return string? path a local form's, without links
local function objection(reference, policy)
  if reference.registry then
    local allowed = M.allows_registry(reference.registry, policy.allowed_registries)
    return not allowed and reference.registry .. " is not in allowed_registries" or nil
  end
  local path = host.real_path(reference.path) or assert(reference.path)
  if is_hidden(path, policy) then
    return text.format("the policy hides %q, or a part of it", path), path
  end
  -- A link that has been removed or replaced may have led anywhere.
  local store = require("pcsh.image.store")
  local tag = store.tag(store.tag_name(reference, require("pcsh.owners").for_images()))
  -- An older pcsh noted no source, but a stamp that still fits is of the same file.
  local source = tag and (tag.source or host.real_path(path .. "/index.json"))
  if tag and not store.stamp(reference) then
    return text.format("only a stored copy of %q is left", path), path
  elseif source and is_hidden(source, policy) then
    return text.format("its stored copy is of %q, which the policy hides", source), path
  end
  return nil, path
end

---Whether the path may lead into or through the project. Nothing in there decides that, since a
---command could change it meanwhile.
---@param named string an absolute path
---@param root string
---@return boolean
local function is_reached_through(named, root)
  local within = require("pcsh.path").within
  local real, way = require("pcsh.links").resolve(named, { root })
  local has_link = way ~= nil and way[1] ~= nil
  return within(named, root) or has_link and (not real or within(real, root))
end

---Stored or not makes no difference: the user may have pulled it for themselves.
---@param image string
---@param remedy string[] the command by which the user can allow it
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
local function approve(image, remedy, context)
  local reference, refusal = references.parse(image)
  local policy
  if reference then
    policy, refusal =
      require("pcsh.policy").for_run({ action = "run" }, require("pcsh.config").project())
  end
  if not reference or not policy then
    return nil, refusal
  end
  local why, path = objection(reference, policy)
  local question = text.format("Use the image %q, though %s?", reference.name, why)
  if not why or context.confirm and context.confirm(question) then
    context.sealed_sources = path and { [reference.name] = path }
    return true
  end
  local message = "the image %q needs the user's yes, because %s; they can run `%s`"
  return failure("needs_approval", message, image, why, text.command_line(remedy))
end

---@param request pcsh.Request a `create`, or an ephemeral `run`
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.check(request, context)
  local image = request.image
  if not context.from_model or not image or image == "host" then
    return true
  end
  return approve(image, { "pcsh", "create", image, request.name or "NAME" }, context)
end

---The user chose its image, but a sandbox can put anything in the place of one in the project.
---@param definition pcsh.Definition
---@param context pcsh.Context
---@return true?
---@return pcsh.Failure?
function M.check_defined(definition, context)
  local project = context.from_model and require("pcsh.config").project()
  local reference = project and references.parse(definition.image)
  local named = reference and reference.path
  if not project or not named or not is_reached_through(named, project.root) then
    return true
  end
  return approve(definition.image, { "pcsh", "run", definition.name, "--", "true" }, context)
end

return M
