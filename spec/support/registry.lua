-- A real container registry on loopback.
--
--   local registry = world:own(Registry.start(world.root .. "/registry"))
--   local reference = registry:push(image, "team/app:1")
--
-- With the option `login = { USER, PASSWORD }` it serves nobody else.
local Process = require("support.process")
local cjson = require("cjson")
local files = require("support.files")
local poll = require("support.poll")

local Registry = {}
Registry.__index = Registry

local function output(argv)
  local result = Process.run(argv, { deadline = 60 })
  assert(result.code == 0, result.stderr)
  return result.stdout
end

function Registry.start(folder, options)
  local self = setmetatable({ folder = folder, login = options and options.login }, Registry)
  local config = {
    version = "0.1",
    storage = { filesystem = { rootdirectory = folder .. "/data" } },
    http = { addr = "127.0.0.1:0", secret = "for the specs" },
  }
  if self.login then
    local users = output({ "htpasswd", "-nbB", "-C", "4", table.unpack(self.login) })
    config.auth = { htpasswd = { realm = "specs", path = files.write(folder .. "/users", users) } }
  end
  -- JSON is YAML, but for its escaped slashes.
  local path = files.write(folder .. "/config.yml", (cjson.encode(config):gsub("\\/", "/")))
  self.process = Process.start({ "docker-registry", "serve", path })
  self.address = poll.within(poll.DEADLINE, function()
    return self.process:stderr():match("listening on ([%d.:]+)")
  end) or self.process:fail("the registry never listened")
  return self
end

-- Returns the reference to pull it by. More arguments go to `skopeo copy`.
function Registry:push(image, name, ...)
  local reference = self.address .. "/" .. name
  local argv = { "skopeo", "copy", "--quiet", "--all", "--dest-tls-verify=false", ... }
  argv[#argv + 1] = self.login and "--dest-creds=" .. table.concat(self.login, ":") or nil
  argv[#argv + 1] = image.reference
  argv[#argv + 1] = "docker://" .. reference
  output(argv)
  return reference
end

-- The digest and the manifest that a reference has here.
function Registry.manifest(reference)
  local argv = { "skopeo", "inspect", "--raw", "--tls-verify=false", "docker://" .. reference }
  local text = output(argv)
  local digest = Process.run({ "sha256sum" }, { stdin = text }).stdout:match("%x+")
  return "sha256:" .. digest, cjson.decode(text)
end

function Registry:blob_path(digest)
  local hex = digest:match("%x+$")
  return ("%s/data/docker/registry/v2/blobs/sha256/%s/%s/data"):format(
    self.folder,
    hex:sub(1, 2),
    hex
  )
end

-- How often a blob has been fetched.
function Registry:downloads(digest)
  poll.pause(0.05)
  return select(2, self.process:stdout():gsub('"GET /v2/%S+/blobs/' .. digest, ""))
end

-- Lets `uv.run()` return while it still serves.
function Registry:run_in_background()
  local process = self.process
  for _, handle in ipairs({ process.handle, process.output.stream, process.errors.stream }) do
    handle:unref()
  end
end

function Registry:close()
  self.process:close()
end
Registry.__close = Registry.close

return Registry
