-- Where skopeo finds the user's logins, and those of Docker's `credsStore`, which it doesn't read.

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

---@param value any
---@return table
local function fields_of(value)
  return type(value) == "table" and value or {}
end

---`docker login` leaves an empty entry for each server whose login is in the store. Through a
---browser it leaves two more, whose tokens are no password.
---@param config table
---@param registry string
---@return string? server as Docker spells it
local function stored_server(config, registry)
  for server in pairs(fields_of(config.auths)) do
    local host, rest = tostring(server):gsub("^https?://", ""):match("^([^/]*)(.*)")
    local is_login = not rest:find("%-token$") and not fields_of(config.credHelpers)[host]
    if is_login and references.registry(host) == registry then
      return server
    end
  end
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
  local login = fields_of(result and result.ok and json.decode(result.stdout))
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
---@return boolean? added
function M.add_from_store(pull)
  local chosen = pull.env.DOCKER_CONFIG or ""
  local folder = chosen ~= "" and chosen or require("pcsh.places").home() .. "/.docker"
  local config = fields_of(json.decode(files.read(folder .. "/config.json") or ""))
  local server = stored_server(config, assert(pull.reference.registry))
  if
    not server
    or type(config.credsStore) ~= "string"
    or not config.credsStore:find("^[%w._-]+$")
  then
    return
  end
  local helper = "docker-credential-" .. config.credsStore
  pull.progress:show("asking %s", helper)
  local entry = ask_helper(pull, helper, server)
  if not entry then
    pull.progress:note(text.format("%s gave no login for %q", helper, server))
    return
  end
  -- skopeo takes this spelling first, and otherwise any that comes to it.
  local auths = { [pull.reference.registry] = entry }
  for other, login in pairs(config.auths) do
    auths[other] = auths[other] or json.object(fields_of(login))
  end
  local copy = { auths = auths, credHelpers = json.object(fields_of(config.credHelpers)) }
  if files.write_atomically(pull.folder .. "/config.json", json.encode(copy)) then
    pull.env.DOCKER_CONFIG = pull.folder
    return true
  end
end

return M
