-- Makes the host's CA settings hold inside, where their files may be hidden or missing. Such a file
-- is shown under /run, and its variable says so: mounted in an image's /etc, it would break that
-- image's own update-ca-certificates.

local defaults = require("pcsh.policy.defaults")
local files = require("pcsh.files")
local host = require("pcsh.host")
local layout = require("pcsh.backends.native.layout")
local path = require("pcsh.path")
local places = require("pcsh.places")

local M = {}

local INSIDE = "/run/pcsh/ca"

---Where an administrator adds a company's CA, and the bundle that it then goes into.
local STORES = {
  { "/usr/local/share/ca-certificates", "/etc/ssl/certs/ca-certificates.crt" },
  { "/etc/pki/ca-trust/source/anchors", "/etc/pki/tls/certs/ca-bundle.crt" },
  { "/etc/ca-certificates/trust-source/anchors", "/etc/ssl/certs/ca-certificates.crt" },
  { "/etc/pki/trust/anchors", "/etc/ssl/ca-bundle.pem" },
}

---@return string? bundle the host's, if it holds more than an image's would
local function enlarged_bundle()
  for _, store in ipairs(STORES) do
    if files.list(store[1])[1] then
      return store[2]
    end
  end
end

---@param real string
local function is_readable(real)
  -- Opening a FIFO would wait.
  local opened <close> = host.file_kind(real) ~= "other" and io.open(real) or nil
  return opened ~= nil
end

---A setting must not open more than certificates: not through a link that a sandbox planted, and
---not by naming a folder that holds secrets.
---@param sandbox pcsh.Sandbox
---@param named string
---@return string? real
local function safe_path(sandbox, named)
  local writable = { places.data() }
  for _, share in ipairs(sandbox.view.shares) do
    writable[#writable + 1] = share.mode == "rw" and share.path or nil
  end
  local real = named:sub(1, 1) == "/"
    and require("pcsh.policy.links").resolve(path.absolute(named, "/"), writable)
  if not real or path.within_any(real, writable) or not is_readable(real) then
    return nil
  end
  local is_folder = host.file_kind(real) == "folder"
  for _, secrets in ipairs(is_folder and { defaults.private, defaults.system_secrets } or {}) do
    for _, secret in ipairs(secrets) do
      if path.within((secret:gsub("^~", { ["~"] = select(2, places.home()) })), real) then
        return nil
      end
    end
  end
  return real
end

---@param sandbox pcsh.Sandbox
---@param steps pcsh.Step[]
---@return fun(named: string): string gives the path for inside, and adds the step that it needs
local function sharer(sandbox, steps)
  local places_inside, is_bound = {}, {}
  local function place_of(named)
    local real = safe_path(sandbox, named)
    local is_there = not sandbox.site.image
      and path.within_any(named, defaults.system)
      and path.within_any(real or "", defaults.system)
    if not real or is_there then
      return named
    elseif not is_bound[real] then
      is_bound[real] = true
      steps[#steps + 1] = { "?bind", real, INSIDE .. real, "ro" }
    end
    return INSIDE .. real
  end
  return function(named)
    -- Most variables name the same file.
    places_inside[named] = places_inside[named] or place_of(named)
    return places_inside[named]
  end
end

---@param worker pcsh.Worker
---@param sandbox pcsh.Sandbox
function M.share(worker, sandbox)
  local steps, env, plan = {}, {}, sandbox.plan
  local show, is_passed = sharer(sandbox, steps), {}
  for _, name in ipairs(plan.policy.env) do
    is_passed[name] = true
  end
  local bundle = sandbox.site.image
    and is_passed.SSL_CERT_FILE
    and not os.getenv("SSL_CERT_FILE")
    and enlarged_bundle()
  for _, name in ipairs(defaults.ca_variables) do
    local value = is_passed[name] and (os.getenv(name) or name ~= "SSL_CERT_DIR" and bundle)
    if value then
      env[name] = name == "SSL_CERT_DIR" and value:gsub("[^:]+", show) or show(value)
    end
  end
  if sandbox.site.image and (env.SSL_CERT_FILE or ""):find('^/[^"\n]*$') then
    -- apt reads none of these variables.
    local file = layout.STAGE .. "/apt-" .. files.unique_name()
    env.APT_CONFIG = INSIDE .. "-apt.conf"
    steps[#steps + 1] =
      { "write", file, "644", ('Acquire::https::CaInfo "%s";\n'):format(env.SSL_CERT_FILE) }
    steps[#steps + 1] = { "?bind", file, env.APT_CONFIG, "ro" }
    steps[#steps + 1] = { "?remove", file }
  end
  for name, value in pairs(plan.env) do
    env[name] = value
  end
  plan.env = env
  if steps[1] and not (sandbox.site.image and sandbox.site.lasting) then
    -- The mount points then stay off the disk. An image's machine makes them only once.
    table.insert(steps, 1, { "?filesystem", "tmpfs", (path.split(INSIDE)), "mode=0755" })
  end
  worker:send(steps)
end

return M
