-- Where skopeo finds the user's logins, and those of Docker's helpers that it doesn't ask.

local uv = require("luv")
local base64 = require("pcsh.base64")
local files = require("pcsh.files")
local json = require("pcsh.json")
local path = require("pcsh.path")
local references = require("pcsh.image.reference")
local text = require("pcsh.text")

local M = {}

local LOGIN_PATHS = { "REGISTRY_AUTH_FILE", "DOCKER_CONFIG" }
local TOKEN_USER = "<token>"

---The environment for skopeo and the helpers. They run in another folder than the one that a
---relative path means.
---@return table<string, string>
function M.environment()
  local env = uv.os_environ()
  for _, name in ipairs(LOGIN_PATHS) do
    if (env[name] or "") ~= "" then
      env[name] = path.absolute(env[name], uv.cwd() or "/")
    end
  end
  local project = require("pcsh.config").project()
  env.PATH = require("pcsh.programs").search_path(env.PATH or "", { project and project.root })
  return env
end

---Through a browser, `docker login` leaves two more entries, whose tokens are no password.
---@param entries any by server
---@param registry string
---@return string? server as Docker spells it
local function server_among(entries, registry)
  for server in pairs(json.fields(entries)) do
    local host, rest = tostring(server):gsub("^https?://", ""):match("^([^/]*)(.*)")
    if not rest:find("%-token$") and references.registry(host) == registry then
      return server
    end
  end
end

---`docker login` leaves an empty entry for each server whose login is in the store. A helper that
---makes its own logins, as Amazon's does, has none.
---@param config table
---@param registry string
---@param is_needed? boolean
---@return any helper
---@return string? server
local function helper_for(config, registry, is_needed)
  local helpers = json.fields(config.credHelpers)
  local server = server_among(helpers, registry)
  if server then
    -- skopeo finds one by itself only under this spelling.
    return not helpers[registry] and helpers[server], server
  end
  local usual = registry == "docker.io" and "https://index.docker.io/v1/" or registry
  return config.credsStore, server_among(config.auths, registry) or is_needed and usual or nil
end

---@param pull pcsh.Pull
---@param helper string
---@param server string
---@return table? entry for `auths`
local function ask_helper(pull, helper, server)
  local result = require("pcsh.exec").run({
    command = { helper, "get" },
    stdin = server,
    workdir = pull.folder,
    env = pull.env,
    timeout = pull.timeout_ms .. "ms",
  })
  local login = json.fields(result and result.ok and json.decode(result.stdout))
  if type(login.Username) ~= "string" or type(login.Secret) ~= "string" or login.Secret == "" then
    return nil
  elseif login.Username == TOKEN_USER then
    return { auth = base64(TOKEN_USER .. ":"), identitytoken = login.Secret }
  end
  return { auth = base64(login.Username .. ":" .. login.Secret) }
end

---Points skopeo at a copy of Docker's config that has the login. A public image needs none, so
---the pull goes on whatever fails here.
---@param pull pcsh.Pull from a registry
---@param is_needed? boolean whether the registry has refused without one
---@return boolean? added nil if no helper was asked
function M.add_from_store(pull, is_needed)
  local chosen = pull.env.DOCKER_CONFIG or ""
  local folder = chosen ~= "" and chosen or require("pcsh.places").home() .. "/.docker"
  local config = json.fields(json.decode(files.read(folder .. "/config.json") or ""))
  local name, server = helper_for(config, assert(pull.reference.registry), is_needed)
  if not server or type(name) ~= "string" or not name:find("^[%w._-]+$") then
    return nil
  end
  local helper = "docker-credential-" .. name
  pull.progress:show("asking %s", helper)
  local entry = ask_helper(pull, helper, server)
  if not entry then
    pull.progress:note(text.format("%s gave no login for %q", helper, server))
    return false
  end
  -- skopeo takes this spelling first, and otherwise any that comes to it.
  local auths = { [pull.reference.registry] = entry }
  for other, login in pairs(json.fields(config.auths)) do
    auths[other] = auths[other] or json.object(json.fields(login))
  end
  local copy = { auths = auths, credHelpers = json.object(json.fields(config.credHelpers)) }
  if files.write_atomically(pull.folder .. "/config.json", json.encode(copy)) then
    pull.env.DOCKER_CONFIG = pull.folder
    return true
  end
  return false
end

return M
