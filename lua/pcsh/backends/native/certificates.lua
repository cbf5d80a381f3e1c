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

local INSIDE, BUNDLES, APT_FILE = "/run/pcsh", "/ca", "/ca-apt.conf"

---Where an administrator adds a company's CA, and the bundle that it then goes into.
local STORES = {
  { "/usr/local/share/ca-certificates", "/etc/ssl/certs/ca-certificates.crt" },
  { "/etc/pki/ca-trust/source/anchors", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem" },
  { "/etc/ca-certificates/trust-source/anchors", "/etc/ssl/certs/ca-certificates.crt" },
  { "/etc/pki/trust/anchors", "/etc/ssl/ca-bundle.pem" },
}

---@return string? bundle the host's, if it holds more than an image's would
local function enlarged_bundle()
  for _, store in ipairs(STORES) do
    if files.list(store[1])[1] and host.real_path(store[2]) then
      return store[2]
    end
  end
end

local STOCK_BUNDLES =
  { "ca-certificates.crt", "ca-bundle.crt", "ca-bundle.pem", "tls-ca-bundle.pem", "cert.pem" }

---Whether the image's variable names a CA of its maker's, which the host's bundle would lack.
---@param image pcsh.Image
---@param name string
local function has_own_setting(image, name)
  local file = (image.env[name] or ""):match("[^/]+$")
  return file ~= nil and not require("pcsh.lists").has(STOCK_BUNDLES, file)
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
    and require("pcsh.links").resolve(path.absolute(named, "/"), writable)
  if not real or path.within_any(real, writable) or not is_readable(real) then
    return nil
  end
  local is_linked = real ~= named and not path.within_any(real, defaults.system)
  if is_linked and require("pcsh.policy.lures").leads_astray(named, real) then
    return nil
  end
  local is_folder = host.file_kind(real) == "folder"
  if is_folder and require("pcsh.policy.view").hides_any_of(sandbox.view, real) then
    return nil
  end
  for _, secrets in ipairs(is_folder and { defaults.private, defaults.system_secrets } or {}) do
    for _, secret in ipairs(secrets) do
      if path.within((secret:gsub("^~", { ["~"] = places.real_home() })), real) then
        return nil
      end
    end
  end
  return real
end

---@param sandbox pcsh.Sandbox
---@param reals string[] gets the host's paths that are to be mounted
---@return fun(named: string): string gives the path for inside
local function sharer(sandbox, reals)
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
      reals[#reals + 1] = real
    end
    return INSIDE .. BUNDLES .. real
  end
  return function(named)
    -- Most variables name the same file.
    places_inside[named] = places_inside[named] or place_of(named)
    return places_inside[named]
  end
end

---The mount points lie on the stage, where no command can change them, in a folder that is named
---for what it holds. So a machine's runs with the same settings share one.
---@param reals string[]
---@param apt_text string
---@return pcsh.Step[]
local function steps_for(reals, apt_text)
  local points = {}
  for index, real in ipairs(reals) do
    points[index] = BUNDLES .. real .. (host.file_kind(real) == "folder" and "/" or "")
  end
  local contents = table.concat(points, "\0") .. "\0" .. apt_text
  local tree = layout.STAGE .. "/ca-" .. require("pcsh.project").id(contents)
  local folders = { "?mkdir", "755", tree }
  local steps = { folders, { "?write", tree .. APT_FILE, "644", apt_text } }
  for _, point in ipairs(points) do
    for slash in point:sub(2):gmatch("()/") do
      folders[#folders + 1] = tree .. point:sub(1, slash)
    end
    steps[#steps + 1] = point:sub(-1) ~= "/" and { "?write", tree .. point, "644", "" } or nil
  end
  -- `bind` would mark it as standing in for something hidden.
  steps[#steps + 1] = { "?folder", INSIDE, "755" }
  steps[#steps + 1] = { "?bind", tree, INSIDE, "ro" }
  for _, real in ipairs(reals) do
    steps[#steps + 1] = { "?bind", real, INSIDE .. BUNDLES .. real, "ro" }
  end
  return steps
end

---@param worker pcsh.Worker
---@param sandbox pcsh.Sandbox
function M.share(worker, sandbox)
  for _, share in ipairs(sandbox.view.shares) do
    if path.overlap(share.path, INSIDE) then
      -- That place is the host's.
      return
    end
  end
  local reals, apt_text, env, plan = {}, "", {}, sandbox.plan
  local show, is_passed = sharer(sandbox, reals), {}
  for _, name in ipairs(plan.policy.env) do
    is_passed[name] = true
  end
  local image = sandbox.site.image
  local bundle = image and is_passed.SSL_CERT_FILE and enlarged_bundle()
  local named = os.getenv("SSL_CERT_FILE")
  if bundle and named and host.real_path(named) ~= host.real_path(bundle) then
    -- The user's choice of CAs is not to be widened by the system's.
    bundle = nil
  end
  for _, name in ipairs(defaults.ca_variables) do
    local takes_bundle = image and name ~= "SSL_CERT_DIR" and not has_own_setting(image, name)
    local value = is_passed[name] and (os.getenv(name) or takes_bundle and bundle)
    if value then
      env[name] = name == "SSL_CERT_DIR" and value:gsub("[^:]+", show) or show(value)
    end
  end
  if image and (env.SSL_CERT_FILE or ""):find('^/[^"\n]*$') then
    -- apt reads none of these variables.
    env.APT_CONFIG = INSIDE .. APT_FILE
    apt_text = ('Acquire::https::CaInfo "%s";\n'):format(env.SSL_CERT_FILE)
  end
  for name, value in pairs(plan.env) do
    env[name] = value
  end
  plan.env = env
  if reals[1] or apt_text ~= "" then
    worker:send(steps_for(reals, apt_text))
  end
end

return M
