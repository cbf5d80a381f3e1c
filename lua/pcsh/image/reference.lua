-- What the name of an image means.

local failure = require("pcsh.failure")

local M = {}

M.DOCKER_HUB = "docker.io"

local LOCAL_FORMS = { oci = true, ["oci-archive"] = true, ["docker-archive"] = true }
local HUB_ALIASES = { ["index.docker.io"] = true, ["registry-1.docker.io"] = true }
local MAX_REPOSITORY, MAX_TAG, DIGEST_LENGTH = 255, 128, #"sha256:" + 64
local MAX_MACHINE_NAME = 56 -- which leaves room for a number

---@class pcsh.Reference
---@field name string in full, and the same however it was typed
---@field registry? string HOST[:PORT]; absent for a local form
---@field digest? string
---@field form? "oci"|"oci-archive"|"docker-archive"
---@field path? string a local form's, absolute
---@field selector? string a local form's ":TAG", or ""

---@param value any
---@return boolean
function M.is_digest(value)
  return type(value) == "string"
    and #value == DIGEST_LENGTH
    and value:find("^sha256:[0-9a-f]+$") ~= nil
end

---@param host string
---@return string
function M.registry(host)
  host = host:lower()
  return HUB_ALIASES[host] and M.DOCKER_HUB or host
end

---@param registry string
---@return boolean
function M.is_loopback(registry)
  local host = registry:gsub(":%d+$", "")
  return host == "localhost" or host:find("^127%.%d+%.%d+%.%d+$") ~= nil
end

---@param repository string
local function is_repository(repository)
  for part in (repository .. "/"):gmatch("([^/]*)/") do
    local dotted = part:gsub("%-+", "."):gsub("__?", ".")
    if ("." .. dotted .. "."):find("..", 1, true) or dotted:find("[^a-z0-9.]") then
      return false
    end
  end
  return #repository <= MAX_REPOSITORY
end

---@param text string
---@return pcsh.Reference?
---@return string? problem
local function parse_remote(text)
  local rest, digest = text:match("^([^@]*)@(.*)$")
  rest = rest or text
  local registry, repository = rest:match("^([^/]*)/(.*)$")
  if not registry or not (registry:find("[.:]") or registry == "localhost") then
    registry, repository = M.DOCKER_HUB, rest
  end
  local untagged, tag = repository:match("^(.*):([^/]*)$")
  registry, repository, tag = M.registry(registry), untagged or repository, tag or "latest"
  if registry == M.DOCKER_HUB and not repository:find("/") then
    repository = "library/" .. repository
  end
  if text:find("^[/~.]") or not registry:gsub(":%d+$", ""):find("^%w[%w.-]*$") then
    local forms = "oci:DIR, oci-archive:FILE or docker-archive:FILE"
    return nil, "write it as [REGISTRY/]NAME[:TAG], or for a path as " .. forms
  elseif not is_repository(repository) then
    return nil, "its name may hold only lower-case letters and digits, joined by . _ - or /"
  elseif #tag > MAX_TAG or not tag:find("^[%w_][%w_.-]*$") then
    return nil, "its tag must be 1 to 128 letters, digits and . _ -"
  elseif digest and not M.is_digest(digest) then
    return nil, "its digest must be sha256: and 64 hex digits"
  end
  -- As in Docker, a digest makes the tag a comment.
  local name = registry .. "/" .. repository .. (digest and "@" .. digest or ":" .. tag)
  return { name = name, registry = registry, digest = digest }
end

---@param form "oci"|"oci-archive"|"docker-archive"
---@param rest string
---@param base? string
---@return pcsh.Reference?
---@return string? problem
local function parse_local(form, rest, base)
  local path, selector = rest:match("^([^:]*)(.*)$")
  if path == "" then
    return nil, "a path must follow " .. form .. ":"
  elseif path:find("^~/") then
    -- No shell expands it in the middle of a word.
    path = require("pcsh.places").home() .. path:sub(2)
  end
  path = require("pcsh.path").absolute(path, base or require("luv").cwd() or "/")
  return { name = form .. ":" .. path .. selector, form = form, path = path, selector = selector }
end

---@param text string
---@param base? string where a relative path starts; the current folder by default
---@return pcsh.Reference?
---@return pcsh.Failure?
function M.parse(text, base)
  local form, rest = text:match("^([%l-]+):(.*)$")
  local reference, problem
  if LOCAL_FORMS[form] then
    reference, problem = parse_local(form, rest, base)
  else
    reference, problem = parse_remote((text:gsub("^docker://", "")))
  end
  if not reference then
    return failure("bad_image", "%q is not an image: %s", text, problem)
  end
  return reference
end

---@param name string in full
---@return string? repository with its registry; absent for a local form
function M.repository(name)
  return not LOCAL_FORMS[name:match("^([%l-]+):")]
      and (name:match("^(.*)@") or name:match("^(.*):"))
    or nil
end

---The name as people write it: `alpine:latest` for `docker.io/library/alpine:latest`.
---@param name string
---@return string
function M.short(name)
  local short = name:match("^docker%.io/library/([^/]*)$") or name:match("^docker%.io/(.*)$")
  local again = short and M.parse(short)
  return again and again.name == name and short or name
end

---A valid name for a machine of this image: alpine-3-22 for `alpine:3.22`, app for `oci:out/app`.
---@param text string
---@return string
function M.machine_name(text)
  local reference = M.parse(text)
  local name = reference and reference.name or text
  local last = name:gsub("@sha256:%x+$", ""):gsub(":latest$", ""):match("[^/]*$")
  local words = last:gsub("%.tar%f[%W][%w.]*", ""):gsub("%W+", "-"):gsub("^%-", "")
  local stem = words:sub(1, MAX_MACHINE_NAME):gsub("%-$", "")
  return stem == "" and "machine" or stem
end

return M
